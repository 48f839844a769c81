/* The values that a fix might have. Any number of them may be wrong: the solver tries each. */
#include "analysis/check/diagnosis.h"
#include "base/checked.h"
#include "base/sort.h"
#include "model/names.h"

#define SMALL_VALUES 512 /* tried one by one, since a formula need not be monotonic */
#define LARGEST_VALUE ((int64_t)1 << 40)
#define MOST_LAYERS_TRIED 130
#define SURPLUS_SAMPLED 8
#define MOST_CANDIDATES 1000

typedef struct {
    arena *arena;
    candidate_list list;
    value extent; /* being solved for */
    int64_t stored;
} proposer;

static void propose(proposer *p, const setting *s, datum instead) {
    if (datum_equal(p->arena, &s->value, &instead))
        return;
    for (size_t i = 0; i < p->list.count; i++)
        if (p->list.items[i].setting == s && datum_equal(p->arena, &p->list.items[i].value, &instead))
            return;
    PUSH(p->arena, p->list, (candidate){s, instead});
}

/* INT64_MAX where the formula has no value, which is mostly by overflow. */
static int64_t extent_with(const proposer *p, const setting *s, int64_t number) {
    int64_t extent;
    return value_to_integer(value_supposing(p->arena, p->extent, s, datum_of_integer(number)), &extent)
               ? extent
               : INT64_MAX;
}

/* Where a division rounds, a run of values fits. People choose the roundest: 384 for an image, not 378. */
static int64_t roundest_from(const proposer *p, const setting *s, int64_t least) {
    for (uint64_t step = 1024; step > 1; step /= 2)
        if (extent_with(p, s, (int64_t)round_up((uint64_t)least, step)) == p->stored)
            return (int64_t)round_up((uint64_t)least, step);
    return least;
}

/* The least value at which the extent has risen, or fallen, to `goal`. */
static int64_t first_reaching(const proposer *p, const setting *s, int64_t goal, bool rises) {
    int64_t low = 0, high = LARGEST_VALUE;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2, extent = extent_with(p, s, middle);
        *((rises ? extent >= goal : extent <= goal) ? &high : &low) = middle;
    }
    return high;
}

static void solve_extent(setting *s, void *context) {
    proposer *p = context;
    if (s->value.kind == DATUM_BOOL || s->value.kind > DATUM_STRING)
        return;
    bool rises = extent_with(p, s, 1) <= extent_with(p, s, LARGEST_VALUE);
    int64_t divisor = rises ? 0 : first_reaching(p, s, p->stored - 1, false) - 1; /* exact, if any is */
    if (!rises && extent_with(p, s, divisor) == p->stored)
        propose(p, s, datum_of_integer(divisor));
    int64_t found = first_reaching(p, s, p->stored, rises);
    for (int64_t small = 0; extent_with(p, s, found) != p->stored && small <= SMALL_VALUES; small++)
        found = SMALL_VALUES - small;
    if (extent_with(p, s, found) == p->stored)
        propose(p, s, datum_of_integer(roundest_from(p, s, found)));

    double ratio, expected; /* such as mlp_ratio, which need not be whole */
    if (s->value.kind == DATUM_REAL && datum_to_real(&s->value, &ratio) &&
        datum_to_real(&p->extent.datum, &expected) && expected > 0 && expected < (double)LARGEST_VALUE)
        propose(p, s, datum_of_real(ratio * (double)p->stored / expected));
}

static void solve_for_size(proposer *p, value size, uint64_t stored) {
    p->extent = size;
    p->stored = (int64_t)stored;
    if (stored < INT64_MAX)
        value_each_setting(size, solve_extent, p);
}

/* One more than the highest number that a stored name has in the place of `number`. */
static int64_t stored_count(const model *m, str name, str number) {
    str before = str_take(name, (size_t)(number.data - name.data));
    uint64_t count = 0, stored;
    EACH (const weight, w, m->weights) {
        str rest = str_drop(w->name, before.size), field;
        if (str_equal(str_take(w->name, before.size), before) && str_split(&rest, '.', &field) &&
            str_to_count(field, &stored) && stored < (uint64_t)LARGEST_VALUE)
            count = MAX_OF(count, stored + 1);
    }
    return (int64_t)count;
}

/* A loop should end where the stored names do, or before a last layer that is for prediction. */
static void propose_counts(proposer *p, const diagnosis *d, const problem *target) {
    str number;
    for (size_t position = 0; (number = name_number(target->name, position)).data && position < 4;
         position++) {
        int64_t count = stored_count(d->model, target->name, number),
                beyond; /* how far the key is from the loop's end */
        for (size_t i = 0; i < d->layout.settings.count; i++) {
            const setting *s = d->layout.settings.items[i];
            if (!s->counts || !datum_to_integer(&s->value, &beyond) ||
                __builtin_sub_overflow(beyond, s->bound, &beyond) || beyond >= LARGEST_VALUE)
                continue;
            for (int64_t end = count; end >= MAX_OF(count - 1, 1); end--)
                propose(p, s, datum_of_integer(beyond + end));
        }
    }
}

/* Either the list or the count that it should match is wrong. */
static void propose_lengths(proposer *p, const diagnosis *d, const setting *list) {
    if (list->bound > 0 && (uint64_t)list->bound < datum_item_count(&list->value))
        propose(p, list, datum_of_array(list->value.items, (size_t)list->bound));
    for (size_t i = 0; i < d->layout.settings.count; i++)
        if (d->layout.settings.items[i]->counts && d->layout.settings.items[i]->bound == list->bound)
            propose(p, d->layout.settings.items[i], datum_of_count(p->arena, list->value.count));
}

/* A number that steers either picks layers, or is a size whose absence turns a module off. */
static void propose_choices(proposer *p, const diagnosis *d, const setting *s, int64_t layers) {
    int64_t now = 0;
    if (s->value.kind != DATUM_NULL && !datum_to_integer(&s->value, &now))
        return;
    for (int64_t number = 0; number <= (now <= 2 * layers && s->value.kind != DATUM_NULL ? layers : 0);
         number++)
        if (number > 0 || !s->counts)
            propose(p, s, datum_of_integer(number));
    if (s->stated && !s->counts && !model_is_gguf(d->model))
        propose(p, s, (datum){0});
    for (size_t i = 0, sampled = 0; now == 0 && i < d->problems.count && sampled < SURPLUS_SAMPLED; i++) {
        if (d->problems.items[i]->kind != PROBLEM_SURPLUS)
            continue;
        sampled++;
        shape stored = d->problems.items[i]->weight->shape;
        for (size_t axis = 0; axis < stored.rank; axis++)
            propose(p, s, datum_of_count(p->arena, stored.dims[axis]));
    }
}

/* How far a choice of layers is from the stated one; 0 for any other candidate. */
static uint64_t distance_of(const candidate *c) {
    uint64_t now = datum_count_or(&c->setting->value, 0), instead = datum_count_or(&c->value, now);
    return instead > MOST_LAYERS_TRIED ? 0 : MAX_OF(now, instead) - MIN_OF(now, instead);
}

static int nearest_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return compare_counts(distance_of(a), distance_of(b));
}

candidate_list propose_fixes(const diagnosis *d, const problem *target, bool wide) {
    proposer p = {d->arena};
    size_t axis;
    uint64_t stored;
    if (target->kind == PROBLEM_SETTING) {
        if (target->rule == &rule_list_length && !wide)
            propose_lengths(&p, d, target->setting);
        if (target->rule == &rule_no_size && !wide)
            solve_for_size(&p, target->expected.extents[0], target->stored);
        return p.list;
    }
    if (!wide && target->kind != PROBLEM_SHAPE)
        propose_counts(&p, d, target);
    else if (!wide && first_difference(target, &axis, &stored))
        solve_for_size(&p, target->expected.extents[axis], stored);

    str layer = name_number(target->name, 0);
    int64_t layers =
        wide && layer.data ? MIN_OF(stored_count(d->model, target->name, layer), MOST_LAYERS_TRIED) : 0;
    for (size_t i = 0; i < d->layout.settings.count && p.list.count < MOST_CANDIDATES; i++) {
        const setting *s = d->layout.settings.items[i];
        if (!wide && s->value.kind == DATUM_BOOL)
            propose(&p, s, datum_of_bool(!s->value.boolean));
        else if (wide && s->steers)
            propose_choices(&p, d, s, layers);
    }
    if (wide) /* the solver's work may run out, and no one key should use it up */
        sort_stable(d->arena, p.list.items, p.list.count, sizeof *p.list.items, nearest_first, NULL);
    return p.list;
}
