#include "analysis/summary.h"

#include "base/checked.h"
#include "base/sort.h"
#include "model/names.h"
#include "model/vocabulary.h"

/* Tokenizers with no limit write about 1e30. */
#define LONGEST_REAL_LENGTH 1000000000000

static str setting_text(const model *m, const char *key) {
    return datum_string(datum_get(m->settings, key));
}

static void add_names(arena *a, str_list *names, const datum *one_or_many) {
    if (datum_string(one_or_many).size > 0)
        PUSH(a, *names, one_or_many->string);
    for (size_t i = 0; i < datum_item_count(one_or_many); i++)
        add_names(a, names, &one_or_many->items[i]);
}

static void identify_gguf(arena *a, const model *m, summary *s) {
    s->name = setting_text(m, "general.name");
    s->gguf_version = m->files.items[0]->version;
    uint64_t file_type = datum_count_or(datum_get(m->settings, "general.file_type"), UNKNOWN_COUNT);
    s->file_type = file_type_name(file_type);
    if (!s->file_type && file_type != UNKNOWN_COUNT)
        s->file_type = str_format(a, "file type %" PRIu64, file_type).data;
    for (size_t i = 0; i < 16; i++) {
        const datum *url = datum_member(m->settings, str_format(a, "general.base_model.%zu.repo_url", i));
        add_names(a, &s->base_models,
                  url ? url : datum_member(m->settings, str_format(a, "general.base_model.%zu.name", i)));
    }
    s->adapter_type = setting_text(m, "adapter.type");
    s->adapter_alpha = datum_get(m->settings, "adapter.lora.alpha");
    s->tokenizer = setting_text(m, "tokenizer.ggml.model");
    s->pre_tokenizer = setting_text(m, "tokenizer.ggml.pre");
}

static void identify_adapter(arena *a, const model *m, summary *s) {
    const datum *mlx = datum_get(m->settings, "lora_parameters");
    add_names(a, &s->base_models, datum_get(m->settings, mlx ? "model" : "base_model_name_or_path"));
    s->adapter_type = setting_text(m, mlx ? "fine_tune_type" : "peft_type");
    s->adapter_rank = mlx ? datum_get(mlx, "rank") : datum_get(m->settings, "r");
    s->adapter_alpha = datum_get(m->settings, "lora_alpha");
}

static void identify_folder(arena *a, const model *m, summary *s) {
    if (m->settings_file)
        s->name = str_of(m->folder[0] != '\0' ? m->folder : m->store->name);
    add_names(a, &s->classes, datum_get(m->settings, "architectures"));
    const datum *dtype = text_setting(m->settings, "dtype");
    s->dtype = datum_string(dtype ? dtype : text_setting(m->settings, "torch_dtype"));
    if (m->kind == KIND_ADAPTER)
        identify_adapter(a, m, s);
    if (s->base_models.count == 0)
        add_names(a, &s->base_models, datum_get(model_document(m, "README.md"), "base_model"));
    str loaded_from = setting_text(m, "_name_or_path");
    bool is_repository =
        str_contains(loaded_from, "/") && !str_starts(loaded_from, "/") && !str_starts(loaded_from, ".");
    if (s->base_models.count == 0 && is_repository && !str_equal(loaded_from, s->name))
        PUSH(a, s->base_models, loaded_from);

    const datum *tokenizer = model_document(m, "tokenizer_config.json");
    s->tokenizer = datum_string(datum_get(tokenizer, "tokenizer_class"));
    s->tokenizer = s->tokenizer.data ? s->tokenizer : str_of(vocabulary_file(m));
    uint64_t length = datum_count_or(datum_get(tokenizer, "model_max_length"), UNKNOWN_COUNT);
    s->tokenizer_length = length <= LONGEST_REAL_LENGTH ? length : UNKNOWN_COUNT;
}

static void measure_files(const model *m, summary *s) {
    for (size_t i = 0; i < m->files.count; i++) {
        const container *c = m->files.items[i];
        s->file_bytes = count_add(s->file_bytes, c->file->size);
        s->header_bytes = count_add(s->header_bytes, MIN_OF(c->header_bytes, c->file->size));
        s->missing_bytes =
            count_add(s->missing_bytes, c->expected_bytes - MIN_OF(c->expected_bytes, c->file->size));
    }
    s->files = m->files.count;
    s->files_expected = m->files_expected;
}

static int most_bytes_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return compare_counts(((const type_share *)b)->bytes, ((const type_share *)a)->bytes);
}

/* Also totals the experts' parameters, so that a long list of weights is walked once. */
static type_mix mix_types(arena *a, const weight_table *weights, bool has_experts, uint64_t *in_experts) {
    type_mix mix = {0};
    name_map names = {0};
    const char *last_name = NULL;
    double total = 0;
    for (size_t i = 0, at = 0; i < weights->count; i++) {
        const weight *w = &weights->items[i];
        if (!tensor_has_parameters(w->data))
            continue;
        const char *name = weight_type_name(w);
        at = name == last_name ? at : map_add(a, &names, str_of(name));
        last_name = name;
        if (at >= mix.count)
            PUSH(a, mix, (type_share){.name = str_of(name)});
        type_share *share = &mix.items[at];
        uint64_t parameters = weight_parameters(w), bytes = weight_bytes(w);
        share->count++;
        share->parameters = count_add(share->parameters, parameters);
        share->bytes = count_add(share->bytes, bytes);
        total += (double)bytes;
        if (has_experts && name_is_expert(w->name))
            *in_experts = count_add(*in_experts, parameters);
    }
    for (size_t i = 0; i < mix.count; i++)
        mix.items[i].share = total > 0 ? (double)mix.items[i].bytes / total : 0;
    sort_stable(a, mix.items, mix.count, sizeof *mix.items, most_bytes_first, NULL);
    return mix;
}

static void measure_weights(arena *a, const model *m, summary *s) {
    uint64_t experts = datum_count_or(s->dimensions.experts, 0),
             used = datum_count_or(s->dimensions.experts_used, 0);
    uint64_t counted = m->weights.parameters, in_experts = 0;
    s->tensor_count = m->tensors.count;
    s->tensor_bytes = model_tensor_bytes(m);
    s->types = mix_types(a, &m->weights, used > 0 && used <= experts, &in_experts);
    s->parameters = m->partial || !m->format ? UNKNOWN_COUNT : counted;
    double bytes = 0;
    for (size_t i = 0; i < s->types.count; i++)
        bytes += (double)s->types.items[i].bytes;
    if (counted > 0 && counted != UNKNOWN_COUNT)
        s->bits_per_weight = (maybe_real){8 * bytes / (double)counted, true};
    if (in_experts > 0 && s->parameters != UNKNOWN_COUNT)
        s->active_parameters = s->parameters - in_experts + in_experts / experts * used;
}

summary summarize_headers(arena *a, const model *m) {
    summary s = {
        .model = m,
        .format = m->format ? m->format->name : NULL,
        .kind = model_kind_name(m->kind),
        .architecture = model_architecture(m),
        .gguf_version = UNKNOWN_COUNT,
        .active_parameters = UNKNOWN_COUNT,
        .dimensions = dimensions_read(a, m),
        .towers = towers_read(a, m),
        .tokenizer_length = UNKNOWN_COUNT,
    };
    model_is_gguf(m) ? identify_gguf(a, m, &s) : identify_folder(a, m, &s);
    if (s.name.size == 0 && m->set)
        s.name = m->set->stem;
    measure_files(m, &s);
    measure_weights(a, m, &s);
    return s;
}

assay_status summarize(arena *a, const model *m, summary *out, assay_error *err) {
    *out = summarize_headers(a, m);
    TRY(special_tokens_read(a, m, &out->special_tokens, err));
    return templates_read(a, m, &out->templates, err);
}
