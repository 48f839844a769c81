/* A model held to the rules of its architecture: what each weight is, what doesn't agree with the settings,
 * and what each layer keeps between tokens. */
#ifndef ASSAY_ARCH_LAYOUT_H
#define ASSAY_ARCH_LAYOUT_H

#include "arch/rulebook.h"
#include "model/model.h"

typedef enum {
    WEIGHT_SURPLUS,   /* the rules have no place for it */
    WEIGHT_UNCHECKED, /* they have, and don't know its shape */
    WEIGHT_AGREES,
    WEIGHT_DIFFERS
} weight_verdict;

/* A shape as the rules give it, outermost first. */
typedef struct {
    const value *extents;
    size_t rank;
} expected_shape;

/* What a weight is. Weights of a folder and of its GGUF belong together if role, bias and layer agree. */
typedef struct {
    str role; /* "attn_q", "ffn_up_exps", "v.attn_q". Absent if the rules give none */
    bool bias;
    uint64_t layer, expert;       /* UNKNOWN_COUNT outside the layers, and unless it is a single expert's */
    const conversion *conversion; /* of a GGUF's tensor. NULL means the same values under the same role */
    expected_shape expected;      /* NULL extents if the rules give none */
} placement;

/* Widths count values, and are UNKNOWN_COUNT if the settings leave them open. */
typedef struct {
    uint64_t layer;
    uint64_t keys, values;         /* for each token, over all heads */
    uint64_t key_head, value_head; /* the size of one head; 0 if the rules don't say */
    uint64_t window;               /* in tokens; 0 if the layer attends to all of them */
    uint64_t latent;               /* 1 if `keys` is a compressed vector that stands for the values too */
    uint64_t shared;               /* 1 if the layer reads an earlier layer's cache, and allocates none */
    uint64_t conv, recurrent;      /* a recurrent layer's state, for each sequence */
} layer_cache;

typedef LIST(layer_cache) cache_list;

/* A layout lists no PROBLEM_SURPLUS: its verdicts tell those. */
typedef enum { PROBLEM_SHAPE, PROBLEM_MISSING, PROBLEM_SURPLUS, PROBLEM_SETTING } problem_kind;

typedef struct {
    problem_kind kind;
    str name;                /* of the weight; for a setting, a sentence that says what is wrong */
    const weight *weight;    /* PROBLEM_SHAPE and PROBLEM_SURPLUS */
    expected_shape expected; /* PROBLEM_SHAPE and PROBLEM_MISSING */
    const rule *rule;        /* PROBLEM_SETTING */
    const setting *setting;  /* for the three rules below */
    uint64_t stored; /* for rule_no_size, whose `expected` is that one size: what the weights have instead */
} problem;

extern const rule rule_key_type, rule_list_length, rule_no_size;

typedef struct {
    const datum *settings; /* to use instead of the model's; may be NULL */
    bool placements;
    bool sampled; /* loops in loops make only their first and last turn, so "surplus" means little */

    /* If given, it sees each problem as that is met. Returning false stops the match. */
    bool (*tolerates)(void *context, const problem *p);
    void *context;
} match_options;

typedef struct {
    bool has_rules;    /* if not, the rest is empty */
    bool by_user;      /* the user's file defines this architecture */
    bool stopped;      /* by `tolerates`, or because the settings call for too much: the rest is incomplete */
    bool abridged;     /* more is missing than `problems` lists */
    uint8_t *verdicts; /* a weight_verdict for each of the model's weights */
    placement *placements; /* likewise, if they were asked for */
    LIST(problem) problems;
    cache_list caches; /* one for each `cache` or `state` statement that applies, weights or not */
    LIST(setting *) settings;
    str_list classes;       /* named by `classes` statements */
    str_list unknown_types; /* of nested configs that there are no rules for */
    uint64_t doubts;        /* conditions and loop ends that could not be decided */
    uint64_t work;          /* statements run */
} layout;

/* The built-in rules, after those of the file at `path`, which may be NULL. A mistake in it
 * is ASSAY_USAGE. */
assay_status rulebook_open(arena *a, const char *path, rulebook **out, assay_error *err);

/* Runs an architecture's rules with every setting unknown, to find the mistakes that parsing can't. */
assay_status rulebook_verify(rulebook *book, definition_kind kind, symbol *name, assay_error *err);

/* Only a model or its settings have rules: not an adapter, a projector or a vocabulary. */
assay_status layout_match(arena *a, rulebook *book, const model *m, const match_options *options, layout *out,
                          assay_error *err);

str model_class(const model *m); /* the first of `architectures`; absent if there is none */
bool class_generates_text(str name);

/* Both steps, with placements. */
assay_status layout_of(arena *a, const model *m, const char *rule_path, layout *out, assay_error *err);

#endif
