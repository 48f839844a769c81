/* Weights that are there under other names. An edit of the names is guessed from one missing weight and its
 * nearest stored one, and believed only if the rules then place most of what it renames. */
#include "analysis/check/diagnosis.h"
#include "model/names.h"

#define MOST_EDITS 4

static const rule rule_misnamed = {"misnamed-tensors", SEVERITY_ERROR};

static const struct {
    const char *segment, *left_by;
} wrappers[] = {
    {"_orig_mod.", "torch.compile"},   {"module.", "DistributedDataParallel or DeepSpeed"},
    {"_fsdp_wrapped_module.", "FSDP"}, {"_checkpoint_wrapped_module.", "activation checkpointing"},
    {"_forward_module.", "Lightning"},
};

/* Whole segments, each with its dot. */
typedef struct {
    str from, to;
    bool at_start;
    unsigned unwraps; /* if not 0, it is instead the removal of these wrappers' segments: a bit for each */
} edit;

typedef struct {
    edit edit;
    const model *model;
    layout layout;
    size_t gain;
} renaming;

static size_t find_segments(str name, str segments) {
    for (size_t at = 0; at + segments.size <= name.size; at++)
        if ((at == 0 || name.data[at - 1] == '.') &&
            memcmp(name.data + at, segments.data, segments.size) == 0)
            return at;
    return NOT_FOUND;
}

/* The wrappers' bits. The name without their segments goes to `rest`, if that is given. */
static unsigned wrappers_in(str name, builder *rest) {
    unsigned found = 0;
    while (name.size > 0) {
        const char *dot = memchr(name.data, '.', name.size);
        str segment = dot ? str_take(name, (size_t)(dot - name.data) + 1) : name;
        unsigned wrapper = 0;
        for (size_t i = 0; i < COUNT_OF(wrappers); i++)
            wrapper |=
                (unsigned)(segment.data[0] == wrappers[i].segment[0] && str_is(segment, wrappers[i].segment))
                << i;
        if (rest && !wrapper)
            put(rest, segment);
        found |= wrapper;
        name = str_drop(name, segment.size);
    }
    return found;
}

/* Absent if the edit doesn't apply. */
static str edited(builder *scratch, const edit *e, str name) {
    scratch->size = 0;
    if (e->unwraps)
        return wrappers_in(name, scratch) ? str_copy(scratch->arena, builder_str(scratch)) : (str){0};
    size_t at = find_segments(name, e->from);
    if (at == NOT_FOUND || (at > 0 && e->at_start))
        return (str){0};
    put(scratch, str_take(name, at));
    put(scratch, e->to);
    put(scratch, str_drop(name, at + e->from.size));
    return str_copy(scratch->arena, builder_str(scratch));
}

static bool is_placed(const layout *l, size_t number) {
    return l->verdicts[number] >= WEIGHT_AGREES;
}

static const model *renamed_model(const diagnosis *d, const edit *e, size_t *renamed) {
    const weight_table *old = &d->model->weights;
    model *m = arena_copy(d->arena, d->model, 1, sizeof *m);
    weight *items = arena_copy(d->arena, old->items, old->count, sizeof *items);
    builder scratch = {.arena = d->arena};
    m->weights.items = items;
    m->weights.names = (name_map){0};
    map_reserve(d->arena, &m->weights.names, old->count);
    for (size_t i = 0; i < old->count; i++) {
        str name = is_placed(&d->layout, i) ? (str){0} : edited(&scratch, e, items[i].name);
        *renamed += name.data != NULL;
        items[i].name = name.data ? name : items[i].name;
        if (map_add(d->arena, &m->weights.names, items[i].name) != i)
            return NULL; /* two would have one name */
    }
    return m;
}

static void consider(diagnosis *d, edit e, renaming *best) {
    size_t renamed = 0, placed = 0, agreeing = 0;
    renaming r = {e, renamed_model(d, &e, &renamed)};
    if (!r.model || renamed == 0 ||
        !run_trial(d, d->arena, r.model, &(match_options){d->settings}, &r.layout))
        return;
    for (size_t i = 0; i < d->model->weights.count; i++) {
        placed += is_placed(&d->layout, i);
        r.gain += is_placed(&r.layout, i);
        agreeing += r.layout.verdicts[i] == WEIGHT_AGREES && !is_placed(&d->layout, i);
    }
    r.gain -= MIN_OF(r.gain, placed);
    if (r.gain > best->gain && agreeing > 0 && (e.unwraps || 2 * r.gain >= renamed))
        *best = r;
}

/* What differs between two names, in whole segments. It is never nothing in the middle, which could be
 * anywhere. */
static edit edit_between(str stored, str expected) {
    size_t head = 0, tail = 0, shorter = MIN_OF(stored.size, expected.size);
    for (size_t n = 1; n <= shorter && stored.data[stored.size - n] == expected.data[expected.size - n]; n++)
        if ((n == stored.size || stored.data[stored.size - n - 1] == '.') &&
            (n == expected.size || expected.data[expected.size - n - 1] == '.'))
            tail = n;
    for (size_t n = 0; n + tail < shorter && stored.data[n] == expected.data[n]; n++)
        if (stored.data[n] == '.' && n + 1 + tail < stored.size)
            head = n + 1;
    if (tail == 0 || stored.size > LONGEST_MODULE_NAME)
        return (edit){0};
    return (edit){{stored.data + head, stored.size - head - tail},
                  {expected.data + head, expected.size - head - tail},
                  head == 0};
}

static edit nearest_edit(const diagnosis *d, str missing) {
    edit best = {0};
    for (size_t i = 0; i < d->model->weights.count; i++) {
        edit e =
            is_placed(&d->layout, i) ? (edit){0} : edit_between(d->model->weights.items[i].name, missing);
        if (e.from.data &&
            (!best.from.data || e.to.size < best.to.size ||
             (e.to.size == best.to.size && e.from.size < best.from.size)) &&
            !name_number(e.from, 0).data && !name_number(e.to, 0).data)
            best = e;
    }
    return best;
}

static const problem *middle_missing(const diagnosis *d) {
    size_t skipped = count_problems(&d->problems, PROBLEM_MISSING) / 2;
    for (size_t i = 0; i < d->problems.count; i++)
        if (d->problems.items[i]->kind == PROBLEM_MISSING && skipped-- == 0)
            return d->problems.items[i];
    return NULL;
}

static renaming best_renaming(diagnosis *d, renaming_reach reach) {
    renaming best = {0};
    const problem *missing = middle_missing(d);
    edit unwrapping = {0};
    for (size_t i = 0; missing && i < d->model->weights.count; i++)
        if (!is_placed(&d->layout, i))
            unwrapping.unwraps |= wrappers_in(d->model->weights.items[i].name, NULL);
    if (unwrapping.unwraps)
        consider(d, unwrapping, &best);
    if (!missing || best.gain > 0 || reach == RENAMED_BY_WRAPPER)
        return best;
    edit e = nearest_edit(d, missing->name);
    size_t dot = str_find(e.from, STR("."));
    if (e.at_start && dot != NOT_FOUND &&
        (dot + 1 < e.from.size || e.to.size > 0)) /* it may be another layout */
        consider(d, (edit){str_take(e.from, dot + 1), STR(""), true}, &best);
    if (e.from.data && (reach == RENAMED_ANYWHERE || e.at_start))
        consider(d, e, &best);
    return best;
}

static void describe_edit(checker *ck, finding *f, const edit *e) {
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (e->unwraps >> i & 1)
            finding_detail(ck, f, "stray", "\"%s\", left by %s", wrappers[i].segment, wrappers[i].left_by);
    if (e->unwraps)
        return;
    if (e->to.size == 0)
        finding_detail(ck, f, "stray", "\"%.*s\"%s", STR_ARG(e->from), e->at_start ? " at the start" : "");
    else if (e->from.size == 0)
        finding_detail(ck, f, "lacking", "\"%.*s\" at the start: a part of the model was saved by itself",
                       STR_ARG(e->to));
    else
        finding_detail(ck, f, "renamed", "\"%.*s\" stands for \"%.*s\"", STR_ARG(e->from), STR_ARG(e->to));
}

void diagnose_names(diagnosis *d, renaming_reach reach) {
    const weight *before = d->model->weights.items;
    edit edits[MOST_EDITS];
    size_t count = 0;
    for (renaming r; count < MOST_EDITS && (r = best_renaming(d, reach)).gain > 0;) {
        edits[count++] = r.edit;
        d->model = r.model;
        diagnosis_adopt(d, r.layout);
    }
    if (count == 0)
        return;
    finding *f = check_report(d->ck, &rule_misnamed, "%s", "");
    for (size_t i = 0; i < d->model->weights.count; i++) {
        const weight *now = &d->model->weights.items[i];
        if (now->name.data == before[i].name.data)
            continue;
        if (f->tensors.count == 0) {
            finding_detail(d->ck, f, "stored", "%.*s", STR_ARG(before[i].name));
            finding_detail(d->ck, f, "expected", "%.*s", STR_ARG(now->name));
        }
        finding_touches_weight(d->ck, f, now);
    }
    f->message = str_format(d->arena, "%s under names that the loader doesn't look for; renamed, they match",
                            plural(d->arena, f->tensors.count, "tensor"));
    for (size_t i = 0; i < count; i++)
        describe_edit(d->ck, f, &edits[i]);
}
