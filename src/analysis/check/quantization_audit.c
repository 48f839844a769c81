#include "analysis/check/quantization_audit.h"

#include "model/dimensions.h"
#include "model/names.h"
#include "packing/scheme.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MAX_REMEDIES 4
#define MAX_NAMES_IN_A_FIX 16

discrepancy *audit_note(audit *au, fault_kind kind, const char *subject, const tensor *t) {
    discrepancy *d = NULL;
    for (size_t i = 0; i < au->found.count && !d; i++)
        if (au->found.items[i]->kind == kind && strcmp(au->found.items[i]->subject, subject) == 0)
            d = au->found.items[i];
    if (!d) {
        d = NEW(au->arena, discrepancy);
        *d = (discrepancy){kind, subject};
        PUSH(au->arena, au->found, d);
    }
    if (t)
        PUSH(au->arena, d->tensors, t->name);
    return d;
}

void audit_suggest(audit *au, discrepancy *d, str key, datum value) {
    bool wanted = d->remedies.count < MAX_REMEDIES;
    for (size_t i = 0; wanted && i < d->remedies.count; i++)
        wanted = !str_equal(d->remedies.items[i].key, key) ||
                 !datum_equal(au->arena, d->remedies.items[i].value, &value);
    if (wanted)
        PUSH(au->arena, d->remedies, (fix){key, datum_keep(au->arena, value)});
}

static const quant_config *config_of(const audit *au) {
    return &au->model->quantization;
}

static bool loader_in(const audit *au, const char *const *names) {
    return str_is_any(config_of(au)->loader, names);
}

static const datum *setting(const audit *au, const char *key) {
    return datum_get(config_of(au)->settings, key);
}

static str key_of(const audit *au, const char *key) {
    return str_format(au->arena, "%s.%s", config_of(au)->where, key);
}

static str module_of(str name) {
    str_cut_suffix(&name, ".weight");
    return name;
}

/* ---- The model as a whole ---- */

/* False for settings under which weights are saved plain, and quantized as they load or not at all. */
static bool calls_for_packing(const audit *au) {
    const quant_config *q = config_of(au);
    if (!q->loader.data || !method_is_known(q) || datum_bool_or(setting(au, "dequantize"), false))
        return false;
    if (loader_in(au, WORDS("compressed-tensors"))) {
        bool quantizes_weights = false;
        for (size_t i = 0; i < q->groups.count; i++)
            quantizes_weights |= q->groups.items[i].bits > 0;
        return quantizes_weights && !str_is(q->format, "dense") &&
               !str_is_any(q->status, WORDS("initialized", "calibration"));
    }
    if (loader_in(au, WORDS("quark")))
        return au->model->weights.strays.count == 0;
    return !loader_in(au, WORDS("modelopt")) || datum_is_set(setting(au, "quant_algo"));
}

static bool loader_takes(const audit *au, const packed *p) {
    const char *const *methods = p->scheme->methods;
    bool also_modelopt = setting(au, "quant_algo") || model_document(au->model, "hf_quant_config.json");
    return !methods || loader_in(au, methods) || loader_in(au, WORDS("auto-round", "quark", "comfy")) ||
           (also_modelopt && str_is_any(STR("modelopt"), methods));
}

static void note_other_method(audit *au, const weight *w) {
    const model *m = au->model;
    bool has_method = config_of(au)->loader.data;
    if (!has_method && !(m->settings_file && strcmp(m->settings_file, "config.json") == 0))
        return; /* a file that stands alone is loaded by tools that look at its tensors */
    discrepancy *d = audit_note(au, has_method ? FAULT_METHOD : FAULT_NO_CONFIG, "", w->data);
    size_t known = d->stored.names.count;
    if (map_add(au->arena, &d->stored, str_of(weight_type_name(w))) < known)
        return;
    const datum *implied = settings_implied(au->arena, w->packed);
    if (has_method)
        audit_suggest(au, d, key_of(au, "quant_method"),
                      datum_of_string(str_of(w->packed->scheme->methods[0])));
    else if (implied)
        audit_suggest(au, d, STR("quantization_config"), *implied);
}

/* ---- Packed weights ---- */

static void audit_packed(audit *au, const weight *w) {
    const packed *p = w->packed;
    if (!loader_takes(au, p)) {
        note_other_method(au, w);
        return;
    }
    const claim *c = au->claims ? claim_for(au->claims, module_of(w->name)) : NULL;
    /* Loaders rename and stack experts, and some targets are classes that a checkpoint doesn't show. */
    bool surely_untargeted = !name_is_expert(w->name) && !str_contains(w->name, "embed");
    bool said_plain = c && c->kind == CLAIM_PLAIN && (c->excluded_by.data || surely_untargeted);
    if (said_plain && p->missing && p->code == CODE_FLOAT8)
        return; /* a plain cast */
    if (p->missing && !au->model->partial) {
        audit_note(au, FAULT_MISSING_PART, p->missing, w->data);
    } else if (said_plain && !setting(au, "quantized_layers")) {
        discrepancy *d = audit_note(au, FAULT_EXCLUDED, "", w->data);
        if (c->excluded_by.data)
            map_add(au->arena, &d->stored, c->excluded_by);
    } else if (c && c->kind != CLAIM_PLAIN) {
        audit_settings(au, w, c);
    }
}

/* ---- Plain weights among packed ones ---- */

/* The same module in any layer and of any expert. A number that ends it is its place in a sequence. */
static str family_of(builder *b, str module) {
    str leaf = str_after_last(module, '.');
    b->size = 0;
    for (str rest = str_take(module, module.size - leaf.size), segment; str_split(&rest, '.', &segment);) {
        uint64_t number;
        put(b, str_to_count(segment, &number) ? STR("*") : segment);
        put_char(b, '.');
    }
    put(b, leaf);
    return builder_str(b);
}

/* "model.layers.", or all of a family that is in no layer. */
static str stack_of(str family) {
    return str_take(family, str_find(family, STR("*")));
}

/* With their stacks. */
static name_map packed_families(audit *au) {
    const weight_table *weights = &au->model->weights;
    builder b = {.arena = au->arena};
    name_map families = {0};
    for (size_t i = 0; i < weights->count; i++) {
        if (!weights->items[i].packed)
            continue;
        str family = family_of(&b, module_of(weights->items[i].name));
        if (map_find(&families, family) != NOT_FOUND)
            continue;
        family = str_copy(au->arena, family);
        map_add(au->arena, &families, family);
        map_add(au->arena, &families, stack_of(family));
    }
    return families;
}

/* Layers for predicting further tokens, which loaders leave out unless asked. */
static bool is_beyond_the_model(const audit *au, str name) {
    uint64_t layers = datum_count_or(text_setting(au->model->settings, "num_hidden_layers"), UNKNOWN_COUNT);
    return str_contains(name, "mtp") || (name_layer(name) != UNKNOWN_COUNT && name_layer(name) >= layers);
}

/* A checkpoint doesn't say which modules are linear layers, but these are in any language model. A stack of
 * layers with nothing packed, such as a vision tower, is left alone. */
static bool is_surely_linear(const audit *au, const name_map *families, str family) {
    str leaf = str_after_last(family, '.');
    if (str_is(leaf, "lm_head"))
        return loader_in(au, WORDS("compressed-tensors")) &&
               !datum_bool_or(text_setting(au->model->settings, "tie_word_embeddings"), true);
    return !loader_in(au, WORDS("mxfp4")) && map_find(families, stack_of(family)) != NOT_FOUND &&
           str_is_any(leaf, WORDS("q_proj", "k_proj", "v_proj", "o_proj", "qkv_proj", "gate_proj", "up_proj",
                                  "down_proj", "gate_up_proj"));
}

/* Where a loader looks for scales to tell what is quantized, or a tool skips what it can't divide, a plain
 * module needs no mention. */
static bool must_be_excluded(const audit *au, const weight *w) {
    if (loader_in(au, WORDS("mlx")) || (loader_in(au, WORDS("modelopt")) && !config_of(au)->exclusions_key))
        return false;
    if (loader_in(au, WORDS("gptq", "auto-round")) &&
        (rows_of(w->data) % 32 != 0 || columns_of(w->data) % 32 != 0))
        return false;
    return !is_beyond_the_model(au, w->name) &&
           claim_for(au->claims, module_of(w->name))->kind == CLAIM_QUANTIZED;
}

static void audit_plain(audit *au) {
    const weight_table *weights = &au->model->weights;
    bool has_marker = false;
    for (size_t i = 0; i < weights->companions.count; i++)
        has_marker |= str_ends(weights->companions.items[i]->name, "scaled_fp8");
    name_map families = packed_families(au);
    builder b = {.arena = au->arena};
    EACH (const weight, w, *weights) {
        if (w->packed || w->shape.rank < 2 || w->data->type->number != NUMBER_FLOAT)
            continue;
        str module = module_of(w->name), family = family_of(&b, module);
        bool like_packed = map_find(&families, family) != NOT_FOUND;
        bool is_matrix = w->shape.rank == 2 && module.size < w->name.size;
        if (is_float8(w->data) && (like_packed || (has_marker && is_matrix && weights->packed_count == 0)))
            audit_note(au, FAULT_MISSING_PART, has_marker ? "scale_weight" : "weight_scale", w->data);
        else if (au->claims && (like_packed || (is_matrix && is_surely_linear(au, &families, family))) &&
                 must_be_excluded(au, w))
            audit_note(au, FAULT_NOT_EXCLUDED, "", w->data);
    }
}

/* ---- Remedies by the list of exclusions ---- */

static const char *exclusions_key(const audit *au) {
    if (config_of(au)->exclusions_key)
        return config_of(au)->exclusions_key;
    return loader_in(au, WORDS("compressed-tensors"))    ? "ignore"
           : loader_in(au, WORDS("bitsandbytes"))        ? "llm_int8_skip_modules"
           : loader_in(au, WORDS("awq", "fp8", "mxfp4")) ? "modules_to_not_convert"
                                                         : NULL;
}

static void suggest_exclusions(audit *au, discrepancy *d) {
    const str_list *old = &config_of(au)->exclusions;
    const char *key = exclusions_key(au);
    bool adds = d->kind == FAULT_NOT_EXCLUDED;
    if (!key || old->count + (adds ? d->tensors.count : 0) > MAX_NAMES_IN_A_FIX)
        return;
    LIST(datum) names = {0};
    for (size_t i = 0; i < old->count; i++)
        if (map_find(&d->stored, old->items[i]) == NOT_FOUND)
            PUSH(au->arena, names, datum_of_string(old->items[i]));
    /* transformers leaves the head out only as long as it is given no list. */
    if (adds && old->count == 0 && strcmp(key, "ignore") != 0)
        PUSH(au->arena, names, datum_of_string(STR("lm_head")));
    for (size_t i = 0; adds && i < d->tensors.count; i++)
        PUSH(au->arena, names, datum_of_string(str_copy(au->arena, module_of(d->tensors.items[i]))));
    audit_suggest(au, d, key_of(au, key), datum_of_array(names.items, names.count));
}

static bool has_fault(const audit *au, fault_kind kind) {
    for (size_t i = 0; i < au->found.count; i++)
        if (au->found.items[i]->kind == kind)
            return true;
    return false;
}

/* What is absent proves something only in a whole set of files. */
static void audit_absences(audit *au) {
    const weight_table *weights = &au->model->weights;
    bool expects_packing = calls_for_packing(au);
    if (weights->packed_count == 0 && expects_packing) {
        discrepancy *d = audit_note(au, FAULT_UNUSED_CONFIG, "", NULL);
        audit_suggest(au, d, str_of(config_of(au)->where), (datum){DATUM_NULL});
        return;
    }
    if (has_fault(au, FAULT_METHOD) || (weights->packed_count == 0 && config_of(au)->loader.data))
        return;
    audit_plain(au);
    bool explained = has_fault(au, FAULT_NOT_EXCLUDED) || has_fault(au, FAULT_NO_CONFIG);
    for (size_t i = 0; i < weights->strays.count && !explained; i++)
        audit_note(au, FAULT_STRAY, "", weights->strays.items[i]);
}

audit audit_quantization(arena *a, const model *m) {
    audit au = {a, m};
    if (loader_in(&au, WORDS("gptq", "awq", "auto-round", "compressed-tensors", "modelopt", "fp8",
                             "fbgemm_fp8", "mxfp4", "bitsandbytes", "mlx")))
        au.claims = claims_read(a, &m->quantization);
    for (size_t i = 0; i < m->weights.count; i++)
        if (m->weights.items[i].packed)
            audit_packed(&au, &m->weights.items[i]);
    if (!m->partial)
        audit_absences(&au);
    for (size_t i = 0; i < au.found.count; i++)
        if (au.found.items[i]->kind == FAULT_NOT_EXCLUDED || au.found.items[i]->kind == FAULT_EXCLUDED)
            suggest_exclusions(&au, au.found.items[i]);
    return au;
}
