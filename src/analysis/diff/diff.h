/* What differs between two models: settings, tensors and values. */
#ifndef ASSAY_ANALYSIS_DIFF_DIFF_H
#define ASSAY_ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/compare.h"
#include "analysis/settings_diff.h"

typedef struct {
    const char *match;     /* on either model's names; may be NULL */
    const char *arch_file; /* rules beside the built-in ones; may be NULL */
    bool headers;          /* leave the values out */
    bool single;           /* A is one shard by choice */
    uint64_t threads;
} diff_options;

typedef enum {
    PAIR_IDENTICAL,
    PAIR_CHANGED,
    PAIR_RESHAPED,
    PAIR_INCOMPARABLE,
    PAIR_UNREAD, /* because only headers were asked for */
    PAIR_STATES
} pair_state;

typedef struct {
    str name, name_b;
    str role; /* these two are left to the caller, since text has no use for them */
    uint64_t layer;
    const char *type_a, *type_b;
    shape shape_a, shape_b;
    pair_state state;
    const char *status;     /* the state, in a word */
    const datum *identical; /* NULL where that is not known */
    maybe_real max_abs, rmse, relative, cosine;
    uint64_t non_finite;
    const char *note; /* why it has no measures; may be NULL */
    bool retyped;
} diff_row;

typedef struct {
    uint64_t layer;
    maybe_real relative;
} layer_change;

typedef struct {
    const model *first;
    bool across_formats;
    setting_changes settings; /* those that bear on what the model computes */
    setting_changes bookkeeping;
    str_list only_in[2];
    str_list unpaired[2]; /* the rules name no counterpart, so they may or may not be in the other */
    const char *why_unpaired;
    str_list unread;   /* what could not be read, and so may differ: "config.json of A" */
    LIST(size_t) rows; /* in the order of A: the position of each in the next two */
    const pair *pairs;
    const comparison *results; /* NULL if no values were read */
    size_t in_state[PAIR_STATES], retyped;
    maybe_real relative; /* of all the values that were decoded */
    LIST(layer_change) layers;
    bool differs;
    bool incomplete; /* values are cut off, files are unread, or nothing at all could be compared */
} diff;

assay_status diff_models(arena *a, const model *first, const model *second, const diff_options *options,
                         diff *out, assay_error *err);

/* There may be a million rows, so they are not kept. */
diff_row diff_row_at(const diff *d, size_t index);

/* "62 of 291 tensors changed, all o_proj and down_proj in layers 10-40". */
str diff_verdict(arena *a, const diff *d);

#endif
