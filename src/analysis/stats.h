/* The norms and the health of a model's weights. */
#ifndef ASSAY_ANALYSIS_STATS_H
#define ASSAY_ANALYSIS_STATS_H

#include "analysis/grouping.h"
#include "analysis/measure.h"

typedef struct {
    const char *match;
    group_by group;
    bool histogram, roles;
    uint64_t threads;
} stats_options;

/* One weight, one group, or the total. `count` is of all values, and the measures are of the finite ones. */
typedef struct {
    str name;
    const char *type;
    uint64_t count, zeros, nan, inf;
    maybe_real l2, mean, std, min, max, mean_abs, max_abs;
    uint64_t layer; /* with `roles`; UNKNOWN_COUNT outside the layers */
    str role;
    const char *suspect;     /* what looks wrong; NULL if nothing does */
    const char *not_decoded; /* why there are no measures; in a group, how many weights they leave out */
    const char *note;        /* either of those two, for people */

    /* With a histogram: how many values lie in each bin, and a line of text that draws them. */
    double bin_start, bin_width;
    shape bins;
    const char *chart;
} stats_row;

typedef struct {
    const model *model;
    const measured *weights;
    const grouping *roles;   /* NULL unless they were asked for */
    const stats_row *groups; /* NULL if each weight is a row */
    size_t row_count;
    stats_row total; /* a tied weight counts once */
    size_t shown, suspect, not_decoded,
        out_of_reach; /* weights; the last are those whose bytes are damaged */
} weight_stats;

assay_status measure_model(arena *a, const model *m, const stats_options *options, weight_stats *out,
                           assay_error *err);

/* A row is twice the size of what it is made from, and there may be a million, so they are not kept. */
stats_row stats_row_at(arena *a, const weight_stats *s, size_t index);

#endif
