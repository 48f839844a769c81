#include "analysis/check/quantization_claims.h"

#include "analysis/check/checker.h"
#include "analysis/check/quantization_names.h"

typedef struct {
    claim claim;
    name_list names;
    bool takes_linear; /* its targets include that class */
} target_group;

struct claims {
    arena *arena;
    const quant_config *config;
    name_matcher matcher;
    name_list excluded;
    name_list limited_to; /* if it has entries, the only modules that are quantized */
    claim general;
    LIST(target_group) targets;
    LIST(target_group) dynamic; /* GPTQModel's overrides; the first that matches wins */

    builder kind;
    name_map kinds; /* of modules that have been answered */
    LIST(const claim *) answers;
};

static bool loader_is(const claims *c, const char *name) {
    return str_is(c->config->loader, name);
}

/* `base`, under what the object at `path` states. */
static claim overlaid(claim base, const datum *object, str path, bool of_one_module) {
    claim result = base;
    const quant_group *g = &result.group;
    result.group = quant_group_read(object, base.group);
    const char *implies_bits = datum_get(object, "quant_algo")                           ? "quant_algo"
                               : datum_bool_or(datum_get(object, "load_in_4bit"), false) ? "load_in_4bit"
                               : datum_bool_or(datum_get(object, "load_in_8bit"), false) ? "load_in_8bit"
                                                                                         : NULL;
    const char *implies_size =
        g->group_size == WHOLE_EXTENT && datum_get(object, "strategy") ? "strategy" : NULL;
    if (g->bits_key || implies_bits)
        result.bits = (setting_place){path, object, g->bits_key ? g->bits_key : implies_bits, of_one_module};
    if (g->group_key || implies_size)
        result.size =
            (setting_place){path, object, g->group_key ? g->group_key : implies_size, of_one_module};
    if (g->block_key)
        result.block = (setting_place){path, object, g->block_key, of_one_module};
    return result;
}

static void add_names(claims *c, name_list *list, const datum *one_or_many) {
    if (datum_is(one_or_many, DATUM_STRING))
        name_list_add(&c->matcher, list, one_or_many->string);
    for (size_t i = 0; i < datum_item_count(one_or_many); i++)
        add_names(c, list, &one_or_many->items[i]);
}

static void read_targets(claims *c) {
    const datum *entries = datum_get(c->config->settings, "config_groups");
    for (size_t i = 0; i < c->config->groups.count; i++) {
        const quant_group *g = &c->config->groups.items[i];
        if (!g->name.data)
            continue;
        target_group t = {.claim.in_group = datum_member(entries, g->name)};
        t.claim.kind = datum_is_set(g->source) ? CLAIM_QUANTIZED : CLAIM_UNSURE;
        t.claim.group_path = str_format(c->arena, "%s.config_groups.%s", c->config->where, g->name.data);
        t.claim =
            overlaid(t.claim, g->source, str_format(c->arena, "%s.weights", t.claim.group_path.data), false);
        add_names(c, &t.names, g->targets);
        t.takes_linear = map_find(&t.names.names, STR("Linear")) != NOT_FOUND;
        PUSH(c->arena, c->targets, t);
    }
}

static void read_dynamic(claims *c) {
    const datum *dynamic = datum_get(c->config->settings, "dynamic");
    for (size_t i = 0; i < datum_member_count(dynamic); i++) {
        const member *entry = &dynamic->members[i];
        str expression = entry->key;
        target_group t = {.claim = {CLAIM_PLAIN, entry->key}};
        if (!str_cut_prefix(&expression, "-:")) {
            str_cut_prefix(&expression, "+:");
            str path = str_format(c->arena, "%s.dynamic.%s", c->config->where, entry->key.data);
            t.claim = overlaid(c->general, &entry->value, path, true);
        }
        name_list_add_regex(&c->matcher, &t.names, entry->key, expression);
        PUSH(c->arena, c->dynamic, t);
    }
}

claims *claims_read(arena *a, const quant_config *config) {
    claims *c = NEW(a, claims);
    *c = (claims){a, config, .matcher = {a, .bare.arena = a, .variant.arena = a}, .kind.arena = a};
    c->matcher.whole_names_only = loader_is(c, "compressed-tensors");
    c->matcher.tells_experts_apart = config->module_names.names.count > 0;
    for (size_t i = 0; i < config->exclusions.count; i++)
        name_list_add(&c->matcher, &c->excluded, config->exclusions.items[i]);
    read_targets(c);

    /* ModelOpt's groups only imitate those of compressed-tensors: its loaders go by quant_algo. */
    claim first = loader_is(c, "modelopt") && c->targets.count == 1 ? c->targets.items[0].claim : (claim){0};
    c->general = overlaid(first, config->settings, str_of(config->where), false);
    c->general.kind = CLAIM_QUANTIZED;
    read_dynamic(c);
    add_names(c, &c->limited_to, datum_get(config->settings, "modules_in_block_to_quantize"));
    return c;
}

/* A name wins over a pattern, and a pattern over a class. */
static claim by_targets(claims *c, str module) {
    const target_group *by_pattern = NULL, *by_class = NULL;
    bool perhaps = false;
    EACH (const target_group, t, c->targets) {
        match found = name_list_match(&c->matcher, &t->names, module);
        if (found.kind == MATCH_YES && found.by_name)
            return t->claim;
        perhaps |= found.kind == MATCH_PERHAPS || (by_pattern && found.kind == MATCH_YES);
        by_pattern = found.kind == MATCH_YES ? t : by_pattern;
        by_class = t->takes_linear && !by_class ? t : by_class;
    }
    if (perhaps || c->targets.count == 0)
        return (claim){CLAIM_UNSURE};
    return by_pattern ? by_pattern->claim : by_class ? by_class->claim : (claim){CLAIM_PLAIN};
}

/* The entry for this module, or for one that it is inside. */
static claim by_own_settings(claims *c, str module) {
    const quant_config *q = c->config;
    bool lists_all = datum_get(q->settings, "quantized_layers");
    const datum *own = quant_config_of_module(q, module);
    for (size_t dot; !own && lists_all && (dot = str_find_last(module, '.')) != NOT_FOUND;)
        own = quant_config_of_module(q, module = str_take(module, dot));
    if (!own)
        return lists_all && loader_is(c, "modelopt") ? (claim){CLAIM_UNSURE} : c->general;
    const char *list = q->per_module == q->settings ? "" : lists_all ? ".quantized_layers" : ".extra_config";
    str path = str_format(c->arena, "%s%s.%.*s", q->where, list, STR_ARG(module));
    claim result = overlaid(lists_all ? (claim){CLAIM_QUANTIZED} : c->general, own, path, true);
    if (!datum_bool_or(own, true) || result.group.bits >= 16)
        return (claim){CLAIM_PLAIN, str_copy(c->arena, module)};
    return result;
}

static claim answer(claims *c, str module) {
    if (c->matcher.exhausted || module.size > LONGEST_MODULE_NAME)
        return (claim){CLAIM_UNSURE};
    match excluded = name_list_match(&c->matcher, &c->excluded, module);
    if (excluded.kind == MATCH_YES)
        return (claim){CLAIM_PLAIN, excluded.entry};
    claim found = loader_is(c, "compressed-tensors") ? by_targets(c, module) : by_own_settings(c, module);
    for (size_t i = 0; i < c->dynamic.count; i++) {
        match_kind kind = name_list_match(&c->matcher, &c->dynamic.items[i].names, module).kind;
        if (kind != MATCH_NO)
            return kind == MATCH_YES ? c->dynamic.items[i].claim : (claim){CLAIM_UNSURE};
    }
    bool is_limited = c->limited_to.names.names.count > 0;
    if (excluded.kind == MATCH_PERHAPS ||
        (is_limited && name_list_match(&c->matcher, &c->limited_to, module).kind != MATCH_YES))
        found.kind = CLAIM_UNSURE;
    return found;
}

/* Nearly all of a large model's modules are experts, and nearly all configs treat those of a layer alike. */
static str kind_of_module(claims *c, str module) {
    size_t at = c->matcher.tells_experts_apart ? NOT_FOUND : str_find(module, STR(".experts."));
    if (at == NOT_FOUND)
        return module;
    str rest = str_drop(module, at + strlen(".experts."));
    c->kind.size = 0;
    put(&c->kind, str_take(module, module.size - rest.size));
    while (rest.size > 0 && is_digit(rest.data[0]))
        rest = str_drop(rest, 1);
    put(&c->kind, rest);
    return builder_str(&c->kind);
}

const claim *claim_for(claims *c, str module) {
    str kind = kind_of_module(c, module);
    size_t at = map_find(&c->kinds, kind);
    if (at != NOT_FOUND)
        return c->answers.items[at];
    map_add(c->arena, &c->kinds, str_copy(c->arena, kind));
    claim found = answer(c, str_copy(c->arena, module));
    PUSH(c->arena, c->answers, arena_copy(c->arena, &found, 1, sizeof found));
    return c->answers.items[c->answers.count - 1];
}

bool claims_gave_up(const claims *c) {
    return c->matcher.exhausted;
}
