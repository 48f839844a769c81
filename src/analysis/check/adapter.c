/* A LoRA against itself and its own settings. */
#include "analysis/check/general.h"
#include "base/pattern.h"
#include "model/names.h"

static const rule rule_lora_half = {"lora-half", SEVERITY_ERROR};
static const rule rule_lora_factors = {"lora-factors", SEVERITY_ERROR};
static const rule rule_lora_rank = {"lora-rank", SEVERITY_ERROR};
static const rule rule_lora_names = {"lora-names", SEVERITY_ERROR};
static const rule rule_lora_untargeted = {"lora-untargeted", SEVERITY_ERROR};
static const rule rule_dora_flag = {"dora-flag", SEVERITY_ERROR};
static const rule rule_adapter_settings = {"adapter-settings", SEVERITY_ERROR};
static const rule rule_adapter_stray = {"adapter-stray", SEVERITY_ERROR};
static const rule rule_adapter_carries = {"adapter-carries", SEVERITY_NOTE};

void add_factor_names(arena *a, str_list *names, const lora_pair *pair) {
    if (pair->a.weight)
        PUSH(a, *names, pair->a.weight->name);
    if (pair->b.weight)
        PUSH(a, *names, pair->b.weight->name);
}

static void check_pairs(checker *ck, const adapter *lora) {
    arena *a = ck->arena;
    str_list halves = {0}, misfits = {0};
    const lora_pair *example = NULL;
    EACH (const lora_pair, pair, lora->pairs) {
        if (pair->state == PAIR_HALF || pair->state == PAIR_MISFIT)
            add_factor_names(a, pair->state == PAIR_HALF ? &halves : &misfits, pair);
        example = !example && pair->state == PAIR_MISFIT ? pair : example;
        if (pair->state != PAIR_UNUSUAL)
            ck->coverage.checked += (size_t) !!pair->a.weight + !!pair->b.weight + !!pair->alpha;
    }
    if (!ck->model->partial)
        check_report_on(ck, &rule_lora_half, halves, "in %s, one of the two factors is missing",
                        plural(a, halves.count, "update"));
    if (example)
        finding_detail(ck,
                       check_report_on(ck, &rule_lora_factors, misfits, "in %s, A and B differ in rank",
                                       plural(a, misfits.count / 2, "update")),
                       "stored", "%s and %s", shape_text(a, example->a.weight->shape),
                       shape_text(a, example->b.weight->shape));
}

/* The pairs whose rank one setting states. */
typedef struct {
    const lora_pair *first_wrong;
    uint64_t rank; /* that they all have; UNKNOWN_COUNT if they differ */
} rank_group;

static void check_ranks(checker *ck, const adapter *lora) {
    arena *a = ck->arena;
    name_map keys = {0};
    LIST(rank_group) groups = {0};
    str_list wrong = {0};
    EACH (const lora_pair, pair, lora->pairs) {
        if (pair->state != PAIR_WHOLE || pair->stated_rank == UNKNOWN_COUNT)
            continue;
        size_t at = map_add(a, &keys, pair->rank_key);
        if (at >= groups.count)
            PUSH(a, groups, (rank_group){NULL, pair->rank});
        rank_group *group = &groups.items[at];
        group->rank = group->rank == pair->rank ? pair->rank : UNKNOWN_COUNT;
        if (pair->rank != pair->stated_rank) {
            group->first_wrong = group->first_wrong ? group->first_wrong : pair;
            add_factor_names(a, &wrong, pair);
        }
    }
    finding *f = check_report_on(ck, &rule_lora_rank, wrong, "%s another rank than the settings state",
                                 wrong.count == 2 ? "1 update has"
                                                  : str_format(a, "%zu updates have", wrong.count / 2).data);
    const rank_group *only = NULL;
    for (size_t i = 0, shown = 0; i < groups.count && shown < 3; i++) {
        const lora_pair *pair = groups.items[i].first_wrong;
        if (!pair)
            continue;
        finding_detail(ck, f, "stored", "rank %" PRIu64 " in %s, where %s is %" PRIu64, pair->rank,
                       pair->module.data, pair->rank_key.data, pair->stated_rank);
        only = shown++ == 0 ? &groups.items[i] : NULL;
    }
    /* diffusers keeps its settings inside the file, where --set doesn't reach. */
    if (only && only->rank != UNKNOWN_COUNT && lora->form != ADAPTER_DIFFUSERS &&
        !only->first_wrong->is_parameter)
        finding_fix(ck, f, only->first_wrong->rank_key, datum_of_count(a, only->rank));
}

/* ---- PEFT ---- */

/* Why PEFT would not find a place for it; NULL if it would. */
static const char *naming_fault(str name) {
    static const char *const wrappers[] = {"_orig_mod.", "_fsdp_wrapped_module.",
                                           "_checkpoint_wrapped_module."};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (str_contains(name, wrappers[i]))
            return "carry a segment left by torch.compile or FSDP";
    return str_starts(name, PEFT_PREFIX) ? NULL : "don't begin with " PEFT_PREFIX;
}

static bool check_names(checker *ck, const adapter *lora) {
    str_list lost = {0};
    const char *fault = NULL;
    EACH (const lora_pair, pair, lora->pairs) {
        const char *own = naming_fault((pair->a.weight ? pair->a.weight : pair->b.weight)->name);
        fault = fault ? fault : own;
        if (own)
            add_factor_names(ck->arena, &lost, pair);
    }
    return !check_report_on(ck, &rule_lora_names, lost,
                            "the names of %s %s, so PEFT leaves them out and answers as the base does",
                            plural(ck->arena, lost.count, "tensor"), fault ? fault : "");
}

typedef struct {
    pattern *regex;   /* if target_modules is a string */
    name_map endings; /* if it is a list */
    const datum *layers;
} targets;

static bool is_targeted_layer(const datum *layers, uint64_t layer) {
    for (size_t i = 0; i < datum_item_count(layers); i++)
        if (datum_count_or(&layers->items[i], UNKNOWN_COUNT) == layer)
            return true;
    return datum_item_count(layers) == 0 && datum_count_or(layers, layer) == layer;
}

static bool is_targeted(const targets *t, str module) {
    if (module.size > LONGEST_MODULE_NAME)
        return true;
    if (t->regex)
        return pattern_matches(t->regex, module) || pattern_gave_up(t->regex);
    for (str rest = module, field; rest.data; str_split(&rest, '.', &field))
        if (map_find(&t->endings, rest) != NOT_FOUND)
            return rest.size == module.size || is_targeted_layer(t->layers, name_layer(module));
    return false;
}

/* Outside the layers PEFT adds targets of its own, such as a tied head. */
static void check_targets(checker *ck, const adapter *lora, const datum *config) {
    arena *a = ck->arena;
    const datum *stated = datum_get(config, "target_modules");
    targets t = {0};
    if (!datum_is_set(datum_get(config, "layers_pattern")))
        t.layers = datum_get(config, "layers_to_transform");
    if (datum_is(stated, DATUM_STRING) && !str_is_caseless(stated->string, "all-linear"))
        t.regex = pattern_compile(a, stated->string, PATTERN_WHOLE);
    for (size_t i = 0; i < datum_item_count(stated); i++)
        map_add(a, &t.endings, datum_string(&stated->items[i]));
    if (!t.regex && t.endings.names.count == 0)
        return;
    str_list left_out = {0};
    EACH (const lora_pair, pair, lora->pairs) {
        if (pair->is_parameter || name_layer(pair->module) == UNKNOWN_COUNT || is_targeted(&t, pair->module))
            continue;
        add_factor_names(a, &left_out, pair);
    }
    finding *f = check_report_on(ck, &rule_lora_untargeted, left_out,
                                 "%s are for modules that target_modules%s leaves out, so PEFT drops them",
                                 plural(a, left_out.count, "tensor"),
                                 datum_is_set(t.layers) ? " with layers_to_transform" : "");
    if (!f || t.regex || datum_is_set(t.layers))
        return;
    for (size_t i = 0; i < lora->pairs.count; i++)
        if (!lora->pairs.items[i].is_parameter && !is_targeted(&t, lora->pairs.items[i].module))
            map_add(a, &t.endings, str_after_last(lora->pairs.items[i].module, '.'));
    datum *all = NEW_ARRAY(a, datum, t.endings.names.count);
    for (size_t i = 0; i < t.endings.names.count; i++)
        all[i] = datum_of_string(str_copy(a, t.endings.names.items[i]));
    finding_fix(ck, f, STR("target_modules"), datum_of_array(all, t.endings.names.count));
}

static void check_dora(checker *ck, const adapter *lora, const datum *config) {
    str_list magnitudes = {0};
    for (size_t i = 0; i < lora->pairs.count; i++)
        if (lora->pairs.items[i].magnitude)
            PUSH(ck->arena, magnitudes, lora->pairs.items[i].magnitude->name);
    bool stated = datum_bool_or(datum_get(config, "use_dora"), false);
    if (stated == (magnitudes.count > 0))
        return;
    finding *f =
        stated ? check_report(ck, &rule_dora_flag, "use_dora is on, and no magnitude vector was saved")
               : check_report_on(ck, &rule_dora_flag, magnitudes,
                                 "use_dora is off, so PEFT drops the magnitude vectors that were trained");
    finding_fix(ck, f, STR("use_dora"), datum_of_bool(!stated));
}

static void check_peft(checker *ck, const adapter *lora) {
    const model *m = ck->model;
    if (!m->settings_file && set_family_of(m->set) == FAMILY_ADAPTER)
        check_report(
            ck, &rule_adapter_settings,
            "there is no adapter_config.json beside it: PEFT can't load it, and its scale is unknown");
    if (!m->settings)
        return;
    check_setting_types(ck, model_document(m, "adapter_config.json"));
    if (check_names(ck, lora))
        check_targets(ck, lora, m->settings);
    check_dora(ck, lora, m->settings);
    str_list whole = {0};
    for (size_t i = 0; i < lora->carried.count; i++)
        if (lora->carried.items[i].weight->shape.rank >= 2 && name_is_table(lora->carried.items[i].name))
            PUSH(ck->arena, whole, lora->carried.items[i].weight->name);
    check_report_on(
        ck, &rule_adapter_carries, whole,
        "it carries a whole embedding or head, which PEFT loads and servers such as vLLM may refuse");
}

/* ---- llama.cpp ---- */

static void require_key(checker *ck, const char *key, const char *value) {
    if (str_is(datum_string(datum_get(ck->model->settings, key)), value))
        return;
    finding *f = check_report(ck, &rule_adapter_settings, "llama.cpp loads no adapter with another %s", key);
    f->fix_lead = "it wants";
    finding_fix(ck, f, str_of(key), datum_of_string(str_of(value)));
}

static void check_gguf(checker *ck, const adapter *lora) {
    report_companion(ck, "a LoRA", "give it to llama.cpp with --lora");
    require_key(ck, "general.type", "adapter");
    require_key(ck, "adapter.type", "lora");
    str_list strays = {0};
    for (size_t i = 0; i < lora->carried.count; i++)
        if (!str_ends(lora->carried.items[i].name, "_norm.weight"))
            PUSH(ck->arena, strays, lora->carried.items[i].weight->name);
    check_report_on(ck, &rule_adapter_stray, strays,
                    "llama.cpp refuses an adapter with tensors that are neither lora_a nor lora_b");
}

assay_status check_adapter(checker *ck, assay_error *err) {
    (void)err;
    const model *m = ck->model, *base = check_base(ck);
    if (m->tensors.count == 0 || check_has(ck, "empty-tensors"))
        return ASSAY_OK;
    adapter lora = adapter_read(ck->arena, m);
    str type = datum_string(datum_get(m->settings, "peft_type"));
    if (lora.form == ADAPTER_GGUF)
        check_gguf(ck, &lora);
    if (lora.pairs.count == 0 || (type.data && !str_is(type, "LORA"))) {
        check_skip(ck, "There are no rules for %s adapters.", type.data ? type.data : "such");
        return ASSAY_OK;
    }
    ck->coverage.rules = str_format(ck->arena, "the rules for a LoRA (%s)", adapter_form_name(lora.form));
    check_pairs(ck, &lora);
    check_ranks(ck, &lora);
    if (lora.form == ADAPTER_PEFT)
        check_peft(ck, &lora);
    if (base)
        check_adapter_fit(ck, &lora, base);
    else
        check_skip(ck, "Not fitted to a base: --against.");
    return ASSAY_OK;
}
