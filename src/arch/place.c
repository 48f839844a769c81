/* Where the rules meet the weights: shapes, roles, conversions, caches and unchecked regions. */
#include "arch/matcher.h"

static str current_name(const matcher *m) {
    return (str){m->name.data, m->name.size};
}

const weight *stored_weight(matcher *m, str name) {
    size_t outer = m->name.size;
    put_separator(&m->name, ".");
    put(&m->name, name);
    const weight *w = weight_find(&m->model->weights, current_name(m));
    m->name.size = outer;
    return w;
}

/* GGUF drops outer extents of one at will, so there both shapes are padded with ones. */
static weight_verdict compare(const matcher *m, const formula_list *extents, expected_shape expected,
                              shape stored) {
    if (m->kind != DEFINES_GGUF && stored.rank != expected.rank)
        return WEIGHT_DIFFERS;
    weight_verdict verdict = WEIGHT_AGREES;
    for (size_t inner = 0; inner < MAX_OF(stored.rank, expected.rank); inner++) {
        uint64_t have = inner < stored.rank ? stored.dims[stored.rank - 1 - inner] : 1;
        int64_t want = 1;
        if (inner < expected.rank) {
            size_t axis = expected.rank - 1 - inner;
            if (extents->items[m->kind == DEFINES_GGUF ? inner : axis]->kind == FORMULA_ANY)
                continue;
            if (expected.extents[axis].state == VALUE_IMPOSSIBLE ||
                datum_is_quoted_number(&expected.extents[axis].datum))
                return WEIGHT_DIFFERS;
            if (!value_to_integer(expected.extents[axis], &want)) {
                verdict = WEIGHT_UNCHECKED;
                continue;
            }
        }
        if (want < 0 || have != (uint64_t)want)
            return WEIGHT_DIFFERS;
    }
    return verdict;
}

/* A packing that pads or hides the shape can show that it is wrong, and never that it is right. */
static weight_verdict compare_inexact(const weight *w, expected_shape expected) {
    uint64_t dims[MAX_RULE_RANK];
    for (size_t i = 0; i < expected.rank; i++)
        if ((dims[i] = datum_count_or(&expected.extents[i].datum, UNKNOWN_COUNT)) == UNKNOWN_COUNT)
            return WEIGHT_UNCHECKED;
    return weight_shape_fits(w, (shape){dims, expected.rank}) ? WEIGHT_UNCHECKED : WEIGHT_DIFFERS;
}

static expected_shape keep_shape(matcher *m, expected_shape s) {
    return (expected_shape){arena_copy(m->arena, s.extents, MAX_OF(s.rank, 1), sizeof *s.extents), s.rank};
}

static uint64_t counter_value(const matcher *m, const symbol *name) {
    return name->binding ? datum_count_or(&m->bindings.items[name->binding - 1].value.datum, UNKNOWN_COUNT)
                         : UNKNOWN_COUNT;
}

void set_role(matcher *m, str role) {
    size_t star = str_find(role, STR("*"));
    if (star == NOT_FOUND) {
        m->in.role = role;
    } else if (m->options->placements) {
        m->in.role_prefix =
            str_format(m->arena, "%.*s%.*s", STR_ARG(m->in.role_prefix), STR_ARG(str_take(role, star)));
        m->in.role_suffix =
            str_format(m->arena, "%.*s%.*s", STR_ARG(str_drop(role, star + 1)), STR_ARG(m->in.role_suffix));
    }
}

/* A GGUF's names are the roles. */
static str role_in_name(str name) {
    str block;
    if (str_cut_prefix(&name, "blk."))
        str_split(&name, '.', &block);
    str_cut_suffix(&name, ".weight");
    return name;
}

static placement place(matcher *m, const weight *w, expected_shape expected) {
    placement p = {.bias = str_ends(w->name, ".bias"),
                   .layer = counter_value(m, m->layer_name),
                   .expert = counter_value(m, m->expert_name),
                   .conversion = m->in.conversion,
                   .expected = keep_shape(m, expected)};
    if (!m->in.role.data && m->kind != DEFINES_GGUF)
        return p;
    str role = m->in.role.data ? m->in.role : role_in_name(w->name);
    p.bias |= str_cut_suffix(&role, ".bias");
    p.role = str_format(m->arena, "%.*s%.*s%.*s", STR_ARG(m->in.role_prefix), STR_ARG(role),
                        STR_ARG(m->in.role_suffix));
    return p;
}

static void record(matcher *m, const weight *w, weight_verdict verdict, expected_shape expected) {
    size_t number = (size_t)(w - m->model->weights.items);
    if (verdict == WEIGHT_DIFFERS && m->in.doubtful)
        verdict = WEIGHT_UNCHECKED;
    if (verdict <= m->out->verdicts[number])
        return;
    m->out->verdicts[number] = (uint8_t)verdict;
    if (m->options->placements)
        m->out->placements[number] = place(m, w, expected);
    if (verdict == WEIGHT_DIFFERS)
        matcher_report(m, (problem){PROBLEM_SHAPE, w->name, w, keep_shape(m, expected)});
}

/* A loop mostly meets its weights at a steady stride, and looking there first spares a hash and two cache
 * misses. */
static const weight *find_weight(matcher *m, statement *s) {
    const weight_table *all = &m->model->weights;
    size_t at = s->last_found + s->stride;
    if (at >= all->count || !str_equal(all->items[at].name, current_name(m)))
        at = map_find(&all->names, current_name(m));
    if (at == NOT_FOUND)
        return NULL;
    s->stride = at - s->last_found;
    s->last_found = at;
    return &all->items[at];
}

static void require_sizes(matcher *m, expected_shape expected, shape stored) {
    const uint64_t *dims = stored.rank == expected.rank ? stored.dims : NULL;
    for (size_t i = 0; i < expected.rank; i++)
        require_size(m, expected.extents[i], dims ? dims[i] : UNKNOWN_COUNT);
}

void expect_weight(matcher *m, statement *s) {
    const formula_list *extents = &s->formulas;
    const weight *w = find_weight(m, s);
    if (!w && m->in.optional && !m->verifying)
        return;
    value values[MAX_RULE_RANK];
    expected_shape expected = {values, extents->count};
    values[0] = UNKNOWN_VALUE;
    for (size_t i = 0; i < expected.rank; i++)
        values[m->kind == DEFINES_GGUF ? expected.rank - 1 - i : i] = evaluate(m, extents->items[i]);
    if (!w) {
        require_sizes(m, expected, (shape){0});
        m->tally.absent++;
        if (m->complete && !m->in.probing)
            matcher_report(m, (problem){PROBLEM_MISSING, str_copy(m->arena, current_name(m)),
                                        .expected = keep_shape(m, expected)});
        return;
    }
    weight_verdict verdict = !w->packed || weight_shape_is_exact(w) ? compare(m, extents, expected, w->shape)
                                                                    : compare_inexact(w, expected);
    if (verdict != WEIGHT_AGREES)
        require_sizes(m, expected, w->shape);
    m->tally.found++;
    m->tally.agreeing += verdict != WEIGHT_DIFFERS;
    if (!m->in.probing)
        record(m, w, verdict, expected);
}

void leave_unchecked(matcher *m, name_map *prefixes) {
    if (!m->in.probing)
        map_add(m->arena, prefixes, str_copy(m->arena, current_name(m)));
}

/* Steps through the dotted prefixes of a name, from the empty one to the whole name. Each is hashed, so it
 * stops at a length that no module's name has. */
static bool next_prefix(str name, str *prefix) {
    if (prefix->size == name.size || prefix->size > MAX_NAME_BYTES)
        return false;
    size_t dot = str_find(str_drop(name, prefix->size + 1), STR("."));
    *prefix = dot == NOT_FOUND ? name : str_take(name, prefix->size + 1 + dot);
    return true;
}

/* The modules directly under each open-ended name of which the rules know a part. */
static name_map described_modules(matcher *m) {
    name_map modules = {0};
    for (size_t i = 0; i < m->model->weights.count && m->open_ended.names.count > 0; i++) {
        str name = m->model->weights.items[i].name, parent = {name.data, 0}, child = parent;
        for (; m->out->verdicts[i] != WEIGHT_SURPLUS && next_prefix(name, &child); parent = child)
            if (map_find(&m->open_ended, parent) != NOT_FOUND)
                map_add(m->arena, &modules, child);
    }
    return modules;
}

static bool is_unchecked(const matcher *m, const name_map *described, str name) {
    str parent = {name.data, 0};
    for (str child = parent; next_prefix(name, &child); parent = child)
        if (map_find(&m->unchecked, parent) != NOT_FOUND ||
            (map_find(&m->open_ended, parent) != NOT_FOUND && map_find(described, child) == NOT_FOUND))
            return true;
    return map_find(&m->unchecked, name) != NOT_FOUND;
}

void mark_unchecked(matcher *m) {
    name_map described = described_modules(m);
    for (size_t i = 0; i < m->model->weights.count; i++)
        if (m->out->verdicts[i] == WEIGHT_SURPLUS &&
            is_unchecked(m, &described, m->model->weights.items[i].name))
            m->out->verdicts[i] = WEIGHT_UNCHECKED;
}

const conversion *evaluate_conversion(matcher *m, const conversion_rule *c) {
    if (!c || !(m->options->placements || m->verifying))
        return NULL;
    conversion *result = NEW(m->arena, conversion);
    *result = (conversion){.sources = c->sources, .other = evaluate_conversion(m, c->other)};
    for (size_t i = 0; i < c->steps.count; i++) {
        transform step = {c->steps.items[i].kind};
        for (size_t j = 0; j < c->steps.items[i].arguments.count; j++) {
            value v = evaluate(m, c->steps.items[i].arguments.items[j]);
            if (v.state != VALUE_KNOWN || !datum_to_real(&v.datum, &step.arguments[j]))
                step.kind = TRANSFORM_UNKNOWN;
        }
        PUSH(m->arena, result->steps, step);
    }
    return result;
}

static uint64_t *cache_field(layer_cache *c, const statement *s, str name) {
    const struct {
        statement_kind kind;
        const char *name;
        uint64_t *field;
    } fields[] = {
        {STATEMENT_CACHE, "keys", &c->keys},           {STATEMENT_CACHE, "values", &c->values},
        {STATEMENT_CACHE, "key_head", &c->key_head},   {STATEMENT_CACHE, "value_head", &c->value_head},
        {STATEMENT_CACHE, "window", &c->window},       {STATEMENT_CACHE, "latent", &c->latent},
        {STATEMENT_CACHE, "shared", &c->shared},       {STATEMENT_STATE, "conv", &c->conv},
        {STATEMENT_STATE, "recurrent", &c->recurrent},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].kind == s->kind && str_is(name, fields[i].name))
            return fields[i].field;
    return NULL;
}

void record_cache(matcher *m, const statement *s) {
    if (m->in.probing)
        return;
    layer_cache c = {.layer = counter_value(m, m->layer_name)};
    for (size_t i = 0; i < s->arguments.count; i++) {
        const named_formula *given = &s->arguments.items[i];
        uint64_t *field = cache_field(&c, s, given->name->text);
        value v = evaluate(m, given->formula);
        if (!field)
            rulebook_mistake(m->book, s->at, "there is no field %s here", given->name->text.data);
        else if (v.state != VALUE_KNOWN || m->in.doubtful)
            *field = UNKNOWN_COUNT;
        else
            *field = v.datum.kind <= DATUM_BOOL ? datum_is_true(&v.datum)
                                                : datum_count_or(&v.datum, UNKNOWN_COUNT);
    }
    PUSH(m->arena, m->out->caches, c);
}
