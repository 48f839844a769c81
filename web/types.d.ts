// The fields that the page reads, of the JSON that each command prints.

/** A number that is not finite comes as a string, and one that is not known as null. */
type Real = number | string | null;
type Count = number | null;
type Tone = "good" | "note" | "warning" | "error";

interface Answer<Data> {
  text: string;
  data: Data;
}

interface Placed {
  name: string;
  layer?: Count;
  role?: string | null;
}

interface Tensor extends Placed {
  type: string;
  shape: number[];
  bytes: number;
  offset: number;
  file: string;
  alias_of?: string | null;
}

interface Info {
  source: string;
  location: string;
  name: string | null;
  format: string | null;
  kind: string;
  architecture: string | null;
  classes: string[];
  base_models: string[];
  parameters: Count;
  active_parameters: Count;
  tensor_count: number;
  tensor_bytes: number;
  bits_per_weight: Count;
  dtype: string | null;
  file_type: string | null;
  files: number;
  files_expected: number;
  file_bytes: number;
  tokenizer: string | null;
  pre_tokenizer: string | null;
  adapter_type: string | null;
  adapter_rank: Count;
  adapter_alpha: Real;
  dimensions: Record<
    | "context"
    | "blocks"
    | "encoder_blocks"
    | "width"
    | "feed_forward"
    | "heads"
    | "kv_heads"
    | "head_size"
    | "experts"
    | "experts_used"
    | "expert_width"
    | "vocabulary"
    | "sliding_window"
    | "rope_base"
    | "rope_factor",
    Count
  > &
    Record<"rope_type" | "activation" | "layer_kinds", string | null> & { tied: boolean | null };
  quantization?: { method: string | null; format: string | null; bits: Count; group_size: Count };
  towers: { kind: string; blocks: Count; width: Count }[];
  special_tokens: { role: string; id: Count; text: string | null }[];
  chat_templates: { name: string; tools: boolean }[];
  components?: Info[];
}

interface Finding {
  severity: Tone;
  rule: string;
  message: string;
  component?: string;
  tensors: string[];
  details: { label: string; text: string }[];
  fixes: { key: string; value: unknown; command: string }[];
}

interface Check {
  verdict: string;
  findings: Finding[];
  coverage: { checked: number; total: number; rules: string | null; skipped: string[]; deep: boolean };
}

interface Statistics
  extends Placed,
    Record<"l2" | "mean" | "std" | "mean_abs" | "max_abs" | "min" | "max", Real> {
  type: string;
  count: number;
  zeros: number;
  nan: number;
  inf: number;
  suspect: string | null;
  not_decoded: string | null;
  bin_start?: number;
  bin_width?: number;
  bins?: number[];
}

interface Update extends Placed, Record<"scale" | "l2" | "rms", Real> {
  rank: number;
  relative?: Real;
  unmeasured: string | null;
}

interface Stats {
  tensors: Statistics[];
  total: Statistics;
  updates?: Update[];
}

interface Pair extends Placed, Record<"relative" | "rmse" | "max_abs" | "cosine", Real> {
  status: string;
  non_finite: Count;
  note: string | null;
  type_a: string;
  type_b: string;
}

interface Fit
  extends Record<
    "context" | "weights_bytes" | "cache_bytes" | "total_bytes" | "memory_bytes" | "longest_context",
    Count
  > {
  working_bytes: Count;
  cache_type: string;
  fits: boolean | null;
  unknown: string[];
  cache: { kind: string; layers: number; tokens: Count; bytes: Count }[];
  curve: { context: number; working_bytes: Count; total_bytes: Count }[];
  llama_cpp?: { flags: string; layers: number; gpu_layers: number; gpu_bytes: Count; cpu_bytes: Count };
}

interface Found {
  source: string;
  name: string;
  architecture: string | null;
  parameters: Count;
  quantization: string | null;
  bytes: Count;
  verdict: string | null;
}

interface Commands {
  session: { named: { source: string; folder: boolean }[] };
  scan: { models: Found[] };
  info: Info;
  check: Check;
  tensors: { tensors: Tensor[]; total: { bytes: number } };
  meta: { metadata: Record<string, unknown>; metadata_types: Record<string, string> };
  stats: Stats;
  dump: {
    shape: number[];
    pool: { rows: number; columns: number; non_finite: number[] } & Record<
      "mean" | "rms" | "max_abs",
      Real[]
    >;
  };
  diff: {
    other: string;
    summary: string;
    unpaired_a: string[];
    unpaired_b: string[];
    differs: boolean;
    tensors: Pair[];
    settings: { key: string; a: unknown; b: unknown }[];
    only_in_a: string[];
    only_in_b: string[];
  };
  fit: Fit;
}
