/* Which values of one model stand for which of another. */
#ifndef ASSAY_ANALYSIS_DIFF_PAIRING_H
#define ASSAY_ANALYSIS_DIFF_PAIRING_H

#include "analysis/diff/strided.h"
#include "arch/layout.h"

/* A weight of A and its counterpart. Across formats that may be a part of a tensor of B, or several. */
typedef struct {
    const weight *a, *b;
    bool reshaped;
    const char *incomparable; /* why the relation between their values is not known; NULL if it is */
} pair;

/* Values that should be equal: `order` of `source` with `steps` applied to each, and a run of `target`.
 * Across formats the source is the folder's. */
typedef struct {
    size_t pair;
    const weight *source, *target;
    const strided *order; /* NULL for all of it, as it is */
    uint64_t target_first;
    const conversion *steps; /* NULL between like formats */
} stretch;

static inline strided stretch_order(const stretch *s) {
    return s->order ? *s->order : strided_run(0, shape_elements(s->source->shape));
}

typedef struct {
    arena *arena;
    const model *models[2];
    const char *arch_file;
    bool across_formats, source_is_b;
    size_t *pair_of; /* for each weight of A: its pair's position plus one, or 0 */
    bool *taken[2];  /* for each weight of each model: whether it is accounted for */
    LIST(pair) pairs;
    LIST(stretch) stretches;
    str_list unknown[2];     /* weights that have no counterpart only because the rules don't name one */
    const char *why_unknown; /* if there are any */
} pairing;

assay_status pair_models(arena *a, const model *first, const model *second, const char *arch_file,
                         pairing *out, assay_error *err);

/* ---- For the two ways of pairing ---- */

/* The pair of weight `in_a`, made with weight `in_b` if it has none yet. Both are then taken. */
size_t pairing_join(pairing *p, size_t in_a, size_t in_b);

/* What a placement says a weight is, without its expert: "attn_q.bias 3". Absent if it has no role. */
str placement_key(arena *a, str role, const placement *place);

void pair_across_formats(pairing *p, const layout layouts[2]);

#endif
