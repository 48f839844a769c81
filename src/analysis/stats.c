#include "analysis/stats.h"

#include <math.h>

#include "base/checked.h"
#include "base/sort.h"
#include "model/names.h"

#define CHART_WIDTH 32
#define HUGE_WEIGHT 65504 /* the largest F16 */

/* Each bar is as tall as its share of the tallest, and a bin that has anything at all shows. */
static const char *chart_of(arena *a, histogram h) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    enum { TALLEST = COUNT_OF(bars) - 1 };
    builder chart = {.arena = a};
    uint64_t most = 1;
    histogram_coarsen(&h, CHART_WIDTH);
    for (size_t i = 0; i < h.used; i++)
        most = MAX_OF(most, h.counts[i]);
    for (size_t column = 0; column < CHART_WIDTH && h.used > 0; column++) {
        uint64_t count = h.counts[column * h.used / CHART_WIDTH];
        put_c(&chart, bars[(size_t)ceil((double)count / (double)most * TALLEST)]);
    }
    return builder_str(&chart).data;
}

static const char *non_finite_values(arena *a, const moments *m) {
    builder b = {.arena = a};
    if (m->nan > 0)
        put_format(&b, "%s NaN", worded(a, put_grouped, m->nan));
    if (m->inf > 0) {
        put_separator(&b, ", ");
        put_format(&b, "%s infinite", worded(a, put_grouped, m->inf));
    }
    return builder_str(&b).data;
}

static const char *odd_range(const moments *m) {
    if (m->min == m->max)
        return m->max == 0 ? "all zeros" : "all values equal";
    return moments_max_abs(m) > HUGE_WEIGHT ? "too large for F16" : NULL;
}

/* Biases, norms, masks and counters are often constant or huge on purpose; a matrix of weights is not. */
static bool is_weight_matrix(const model *m, const weight *w) {
    size_t long_axes = 0;
    for (size_t i = 0; i < w->shape.rank; i++)
        long_axes += w->shape.dims[i] > 1;
    return long_axes >= 2 && m->kind != KIND_IMATRIX &&
           (w->packed || w->data->type->number != NUMBER_INTEGER);
}

static const char *suspicion(arena *a, const model *m, const measured *item) {
    const moments *values = &item->moments;
    if (values->finite < moments_count(values))
        return non_finite_values(a, values);
    const char *oddity = values->finite > 0 ? odd_range(values) : NULL;
    return oddity && is_weight_matrix(m, item->weight) ? oddity : NULL;
}

static void fill_measures(arena *a, stats_row *row, const moments *m, const histogram *h) {
    row->zeros = m->zeros;
    row->nan = m->nan;
    row->inf = m->inf;
    row->l2 = (maybe_real){moments_l2(m), m->finite > 0 || row->count == 0};
    if (m->finite == 0)
        return;
    row->mean = (maybe_real){moments_mean(m), true};
    row->std = (maybe_real){moments_std(m), true};
    row->min = (maybe_real){m->min + 0.0, true}; /* never -0, which only some instruction sets would find */
    row->max = (maybe_real){m->max + 0.0, true};
    row->mean_abs = (maybe_real){moments_mean_abs(m), true};
    row->max_abs = (maybe_real){moments_max_abs(m), true};
    if (h) {
        row->bin_start = histogram_start(h);
        row->bin_width = histogram_width(h);
        row->bins = (shape){h->counts, h->used};
        row->chart = chart_of(a, *h);
    }
}

static stats_row unmeasured_row(str name, const char *type, uint64_t count) {
    return (stats_row){
        name,       type,       count, UNKNOWN_COUNT, UNKNOWN_COUNT, UNKNOWN_COUNT, .layer = UNKNOWN_COUNT,
        .note = "", .chart = ""};
}

static void write_note(arena *a, stats_row *row) {
    if (row->suspect)
        row->note = str_format(a, "! %s", row->suspect).data;
    if (row->not_decoded)
        row->note =
            str_format(a, "%s%snot decoded: %s", row->note, row->suspect ? "; " : "", row->not_decoded).data;
}

stats_row stats_row_at(arena *a, const weight_stats *s, size_t index) {
    if (s->groups)
        return s->groups[index];
    const measured *item = &s->weights[index];
    const weight *w = item->weight;
    stats_row row = unmeasured_row(w->name, weight_type_name(w),
                                   item->undecodable ? weight_parameters(w) : moments_count(&item->moments));
    if (s->roles) {
        row.layer = name_layer(w->name);
        row.role = group_of(s->roles, w->name, row.type);
    }
    row.suspect = suspicion(a, s->model, item);
    row.not_decoded = item->undecodable;
    if (!item->undecodable)
        fill_measures(a, &row, &item->moments, item->histogram);
    write_note(a, &row);
    return row;
}

/* Several weights as one. */
typedef struct {
    const char *type;
    moments moments;
    histogram *histogram;
    size_t decoded, not_decoded, suspect;
} tally;

static void tally_add(arena *a, tally *t, const measured *item, bool suspect) {
    const char *type = weight_type_name(item->weight);
    t->type = !t->type || t->type == type || strcmp(t->type, type) == 0 ? type : "mixed";
    t->decoded += !item->undecodable;
    t->not_decoded += item->undecodable != NULL;
    t->suspect += suspect;
    moments_merge(&t->moments, &item->moments);
    if (item->histogram) {
        t->histogram = t->histogram ? t->histogram : NEW(a, histogram);
        histogram_merge(t->histogram, item->histogram);
    }
}

static stats_row tally_row(arena *a, str name, const tally *t) {
    stats_row row = unmeasured_row(name, t->type, moments_count(&t->moments));
    row.suspect = t->suspect > 0 ? plural(a, t->suspect, "suspect tensor") : NULL;
    row.not_decoded = t->not_decoded > 0 ? plural(a, t->not_decoded, "tensor") : NULL;
    if (t->decoded > 0)
        fill_measures(a, &row, &t->moments, t->histogram);
    write_note(a, &row);
    return row;
}

static int compare_names(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare_natural(((const stats_row *)a)->name, ((const stats_row *)b)->name);
}

static assay_status group_rows(arena *a, group_by by, weight_stats *s, assay_error *err) {
    const grouping *g;
    name_map names = {0};
    LIST(tally) tallies = {0};
    TRY(grouping_make(a, s->model, by, &g, err));
    for (const measured *item = s->weights; item && item < s->weights + s->shown; item++) {
        size_t at = map_add(a, &names, group_of(g, item->weight->name, weight_type_name(item->weight)));
        if (at >= tallies.count)
            PUSH(a, tallies, (tally){0});
        tally_add(a, &tallies.items[at], item, suspicion(a, s->model, item) != NULL);
    }
    stats_row *rows = NEW_ARRAY(a, stats_row, tallies.count);
    for (size_t i = 0; i < tallies.count; i++)
        rows[i] = tally_row(a, names.names.items[i], &tallies.items[i]);
    if (by == GROUP_LAYER) /* shards interleave their layers */
        sort_stable(a, rows, tallies.count, sizeof *rows, compare_names, NULL);
    s->groups = rows;
    s->row_count = tallies.count;
    return ASSAY_OK;
}

static bool repeats_another(const weight *w, const stats_options *options) {
    const char *original = w->data->alias_of;
    return original && (!options->match || glob_matches(options->match, str_of(original)));
}

assay_status measure_model(arena *a, const model *m, const stats_options *options, weight_stats *out,
                           assay_error *err) {
    measured *items = arena_alloc_unzeroed(a, m->weights.count, sizeof *items);
    size_t count = 0;
    EACH (const weight, w, m->weights)
        if (!options->match || glob_matches(options->match, w->name))
            items[count++] = (measured){w, options->histogram ? NEW(a, histogram) : NULL};
    TRY(measure_weights(a, items, count, &(measure_options){.threads = options->threads}, err));

    tally total = {0};
    *out = (weight_stats){m, items, .row_count = count, .shown = count};
    for (size_t i = 0; i < count; i++) {
        const char *suspect = suspicion(a, m, &items[i]);
        out->suspect += suspect != NULL;
        out->not_decoded += items[i].undecodable != NULL;
        out->out_of_reach += items[i].undecodable && weight_is_damaged(items[i].weight);
        if (!repeats_another(items[i].weight, options))
            tally_add(a, &total, &items[i], suspect != NULL);
    }
    out->total = tally_row(a, STR("total"), &total);
    if (options->group != GROUP_NONE)
        return group_rows(a, options->group, out, err);
    return options->roles ? grouping_make(a, m, GROUP_ROLE, &out->roles, err) : ASSAY_OK;
}
