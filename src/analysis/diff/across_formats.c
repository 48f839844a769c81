/* A folder and a GGUF pair through their architecture rules. A tensor of the GGUF is, for each expert in
 * turn, each of its source roles in turn. */
#include "analysis/diff/converted.h"
#include "analysis/diff/pairing.h"
#include "base/checked.h"
#include "base/sort.h"

#define MAX_SOURCES 8

/* The folder's weights of one role in one layer: one, or one for each expert in order. */
typedef LIST(size_t) holders;

typedef struct {
    pairing *pairing;
    size_t folder, gguf; /* which of the two models each is */
    const placement *places[2];
    name_map keys;
    LIST(holders) held; /* numbered as `keys` */
} crossing;

typedef struct {
    const conversion *conversion;
    const holders *roles[MAX_SOURCES];
    size_t count;
} sources;

/* A tensor of the GGUF, as far as its sources have filled it. */
typedef struct {
    size_t target;
    const conversion *conversion;
    uint64_t experts, values;
} filling;

typedef enum { FITS, MISFITS, UNDESCRIBED } outcome;

static int compare_experts(const void *a, const void *b, const void *places) {
    const placement *all = places;
    return compare_counts(all[*(const size_t *)a].expert, all[*(const size_t *)b].expert);
}

static void index_folder(crossing *c) {
    arena *a = c->pairing->arena;
    const placement *places = c->places[c->folder];
    for (size_t i = 0; i < c->pairing->models[c->folder]->weights.count; i++) {
        if (!places[i].role.data)
            continue;
        size_t at = map_add(a, &c->keys, placement_key(a, places[i].role, &places[i]));
        if (at >= c->held.count)
            PUSH(a, c->held, (holders){0});
        PUSH(a, c->held.items[at], i);
    }
    for (size_t i = 0; i < c->held.count; i++)
        sort_stable(a, c->held.items[i].items, c->held.items[i].count, sizeof(size_t), compare_experts,
                    places);
}

/* The first of a tensor's conversions whose roles the folder has; a count of 0 if there is none. */
static sources find_sources(const crossing *c, const placement *place) {
    const conversion *way = place->conversion;
    do {
        bool named = way && way->sources.count > 0;
        size_t wanted = named ? way->sources.count : 1;
        sources found = {.conversion = way};
        while (found.count < MIN_OF(wanted, MAX_SOURCES)) {
            str role = named ? way->sources.items[found.count] : place->role;
            size_t at = map_find(&c->keys, placement_key(c->pairing->arena, role, place));
            if (at >= c->held.count)
                break;
            found.roles[found.count++] = &c->held.items[at];
        }
        if (found.count == wanted)
            return found;
    } while (way && (way = way->other));
    return (sources){0};
}

static size_t join(const crossing *c, size_t source, size_t target) {
    return c->folder == 0 ? pairing_join(c->pairing, source, target)
                          : pairing_join(c->pairing, target, source);
}

/* A matrix of as many values in rows of another length is another shape. */
static bool rows_line_up(shape source, shape target) {
    return source.rank != 2 || target.rank != 2 || source.dims[1] == target.dims[1] || source.dims[1] == 1;
}

/* Adds one expert's share of a role; or, where `experts` is 1, the whole of it. */
static outcome add_share(const crossing *c, filling *f, const holders *role, uint64_t expert) {
    pairing *p = c->pairing;
    size_t index = role->items[role->count > 1 ? expert : 0];
    const placement *place = &c->places[c->folder][index];
    const weight *source = &p->models[c->folder]->weights.items[index],
                 *target = &p->models[c->gguf]->weights.items[f->target];
    bool single = place->expert != UNKNOWN_COUNT;
    bool stacked = !single && str_contains(place->role, "_exps") && source->shape.rank > 1;
    converted order = converted_order(f->conversion, source->shape, stacked, target->shape);
    if (order.count == 0 || !weight_shape_is_exact(source) || (role->count > 1 && !single))
        return UNDESCRIBED;
    if ((single && place->expert != expert) ||
        (!order.reordered && !rows_line_up(source->shape, target->shape)))
        return MISFITS;
    for (strided *part = order.parts; part < order.parts + order.count; part++) {
        if (!single && f->experts > 1) {
            if (part->axes[0].size != f->experts)
                return MISFITS;
            part->first += expert * part->axes[0].stride;
            part->axes[0].size = 1;
        }
        strided *simple = NEW(p->arena, strided);
        *simple = strided_simplified(part);
        PUSH(p->arena, p->stretches,
             (stretch){join(c, index, f->target), source, target, simple, f->values, f->conversion});
        f->values = count_add(f->values, strided_count(part));
    }
    return p->stretches.count <= MAX_TENSORS ? FITS : UNDESCRIBED;
}

static outcome add_stretches(const crossing *c, const sources *s, size_t target) {
    shape wanted = c->pairing->models[c->gguf]->weights.items[target].shape;
    bool fuses_stacks = s->count > 1 && wanted.rank == 3 && s->roles[0]->count == 1;
    filling f = {target, s->conversion, .experts = fuses_stacks ? wanted.dims[0] : s->roles[0]->count};
    for (uint64_t expert = 0; expert < f.experts; expert++) {
        for (size_t i = 0; i < s->count; i++) {
            outcome share =
                s->roles[i]->count == s->roles[0]->count ? add_share(c, &f, s->roles[i], expert) : MISFITS;
            if (share != FITS)
                return share;
        }
    }
    return f.values == shape_elements(wanted) ? FITS : MISFITS;
}

static void pair_tensor(const crossing *c, const sources *s, size_t target) {
    pairing *p = c->pairing;
    size_t before = p->stretches.count;
    outcome result = add_stretches(c, s, target);
    if (result == FITS)
        return;
    p->stretches.count = before;
    for (size_t i = 0; i < s->count; i++) {
        for (size_t j = 0; j < s->roles[i]->count; j++) {
            size_t at = join(c, s->roles[i]->items[j], target);
            if (result == MISFITS)
                p->pairs.items[at].reshaped = true;
            else
                p->pairs.items[at].incomparable = "the rules don't describe how conversion changes it";
        }
    }
}

static bool is_undescribed(const placement *place) {
    const conversion *c = place->conversion;
    return !place->role.data || (c && c->steps.count > 0 && c->steps.items[0].kind == TRANSFORM_UNKNOWN);
}

/* A leftover is absent from the other model only if the rules of both would have named it. */
static void set_aside_unknown(pairing *p, const layout layouts[2]) {
    bool has_rules = layouts[0].has_rules && layouts[1].has_rules, other_has_unknown[2] = {false, false};
    p->why_unknown = has_rules
                         ? "the rules name no counterpart in the other format"
                         : "a folder and a GGUF pair through architecture rules, and one of them has none";
    for (size_t side = 0; side < 2 && has_rules; side++)
        for (size_t i = 0; i < p->models[side]->weights.count; i++)
            other_has_unknown[1 - side] |= !p->taken[side][i] && !layouts[side].placements[i].role.data;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < p->models[side]->weights.count; i++) {
            if (p->taken[side][i] ||
                (has_rules && !other_has_unknown[side] && !is_undescribed(&layouts[side].placements[i])))
                continue;
            p->taken[side][i] = true;
            PUSH(p->arena, p->unknown[side], p->models[side]->weights.items[i].name);
        }
    }
}

void pair_across_formats(pairing *p, const layout layouts[2]) {
    crossing c = {p, .folder = p->source_is_b, .gguf = !p->source_is_b,
                  .places = {layouts[0].placements, layouts[1].placements}};
    if (layouts[0].has_rules && layouts[1].has_rules) {
        index_folder(&c);
        for (size_t i = 0; i < p->models[c.gguf]->weights.count; i++) {
            sources s = c.places[c.gguf][i].role.data ? find_sources(&c, &c.places[c.gguf][i]) : (sources){0};
            if (s.count > 0)
                pair_tensor(&c, &s, i);
        }
    }
    set_aside_unknown(p, layouts);
}
