#include "format/pytorch/imports.h"

#include "base/builder.h"
#include "format/pytorch/dtypes.h"

/* Enough for a whole pickled model. What can run code is listed apart, so that it can't hide in a crowd. */
#define MOST_SHOWN 200

static const rule rule_pickle = {"pickle", SEVERITY_NOTE};
static const rule rule_pickle_imports = {"pickle-imports", SEVERITY_WARNING};
static const rule rule_pickle_form = {"pickle-form", SEVERITY_WARNING};
static const rule rule_pickle_runs_code = {"pickle-runs-code", SEVERITY_ERROR};

/* With the dtypes and storages, what torch.load allows by default. Whole names only: from protocol 4 on, a
 * name can lead through any module of torch to whatever that module imports. */
static const char *const torch_own[] = {
    "collections.OrderedDict",
    "collections.Counter",
    "builtins.set",
    "builtins.bytearray",
    "builtins.complex",
    "_codecs.encode",
    "torch.Size",
    "torch.device",
    "torch.Tensor",
    "torch.nn.parameter.Parameter",
    "torch.serialization._get_layout",
    "torch._tensor._rebuild_from_type_v2",
    "torch._utils._rebuild_tensor",
    "torch._utils._rebuild_tensor_v2",
    "torch._utils._rebuild_tensor_v3",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_qtensor",
    "torch._utils._rebuild_sparse_tensor",
    "torch._utils._rebuild_meta_tensor_no_storage",
    "torch._utils._rebuild_wrapper_subclass",
    "torch._utils._rebuild_device_tensor_from_numpy",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
    "torch.storage.TypedStorage",
    "torch.per_tensor_affine",
    "torch.per_tensor_symmetric",
    "torch.per_channel_affine",
    "torch.per_channel_symmetric",
    "torch.per_channel_affine_float_qparams",
    NULL,
};

/* The types that it allows and assay doesn't list, as shell patterns. */
static const char *const unlisted_types[] = {"torch.int[1-7]", "torch.uint[1-7]", "torch.quint[24]x[24]",
                                             "torch.QUInt[24]x[24]Storage"};

/* What no checkpoint needs, and attacks use. The list only raises the alarm: being off it proves nothing. */
static const char *const code_runners[] = {
    "os.",
    "posix.",
    "nt.",
    "sys.",
    "subprocess.",
    "commands.",
    "pty.",
    "runpy.",
    "socket.",
    "shutil.",
    "ctypes.",
    "importlib.",
    "marshal.",
    "pickle.",
    "_pickle.",
    "pip.",
    "webbrowser.",
    "urllib.request.",
    "builtins.eval",
    "builtins.exec",
    "builtins.compile",
    "builtins.open",
    "builtins.__import__",
};

static bool is_torchs_own(arena *a, str name) {
    for (size_t i = 0; i < COUNT_OF(unlisted_types); i++)
        if (glob_matches(unlisted_types[i], name))
            return true;
    str kind = name; /* beside each FloatStorage there is a FloatTensor */
    return str_is_any(name, torch_own) || torch_dtype_find(name) ||
           (str_cut_suffix(&kind, "Tensor") && torch_dtype_find(str_format(a, "%.*sStorage", STR_ARG(kind))));
}

static bool runs_code(str name) {
    for (size_t i = 0; i < COUNT_OF(code_runners); i++)
        if (str_starts(name, code_runners[i]))
            return true;
    return false;
}

static const char *listed(arena *a, const str_list *names) {
    builder b = {.arena = a};
    put_some(&b, names->items, names->count, MOST_SHOWN);
    return builder_str(&b).data;
}

void log_imports(const defect_log *log, const str_list *imports, bool is_torchscript) {
    arena *a = log->arena;
    str_list runners = {0}, others = {0};
    for (size_t i = 0; i < imports->count; i++) {
        str name = imports->items[i];
        str_list *list = runs_code(name) ? &runners : &others;
        if (!is_torchs_own(a, name))
            PUSH(a, *list, name);
    }
    if (runners.count > 0)
        log_defect(
            log, &rule_pickle_runs_code,
            "loading this pickle would import %s, which can run code or reach the system. Do not load it",
            listed(a, &runners));
    if (is_torchscript)
        log_defect(
            log, &rule_pickle_imports,
            "it is TorchScript, so loading it compiles code that it carries%s%s. Load it only if you trust "
            "its author",
            others.count > 0 ? ", with " : "", listed(a, &others));
    else if (others.count > 0)
        log_defect(log, &rule_pickle_imports,
                   "loading this pickle would import %s beyond torch's own: %s. torch.load refuses that by "
                   "default; allow it only if you trust the author",
                   plural(a, others.count, "name"), listed(a, &others));
    else if (runners.count == 0)
        log_defect(
            log, &rule_pickle,
            "it is a pickle. assay found only torch's own names in it, which is no proof that loading it "
            "is harmless. Keep weights_only=True, or convert it to safetensors");
}

void log_refused_form(const defect_log *log, bool is_legacy, int64_t protocol) {
    if (!is_legacy && (protocol == 2 || protocol == 3))
        return;
    log_defect(
        log, &rule_pickle_form,
        "it has %s, which torch 2.16 loads only with weights_only=False. Convert it to safetensors, or "
        "save it again with torch.save's defaults",
        is_legacy ? "the layout from before torch 1.6" : "a pickle protocol other than 2 or 3");
}
