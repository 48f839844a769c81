/* What conversion to GGUF does to a weight, as the rules for its GGUF tensor declare it. */
#ifndef ASSAY_ARCH_CONVERSION_H
#define ASSAY_ARCH_CONVERSION_H

#include "base/str.h"

/* Shapes are outermost first, and a row is a step along the outermost axis of one expert's tensor. */
typedef enum {
    TRANSFORM_SAME,
    TRANSFORM_UNKNOWN,     /* the values are related in a way that the rules don't describe */
    TRANSFORM_INTERLEAVED, /* (heads): in each head of n rows, row 2a + b is the source's a + b n/2 */
    TRANSFORM_PLUS,        /* (number) */
    TRANSFORM_TIMES,       /* (number) */
    TRANSFORM_NEG_EXP,     /* -exp(x) */
    TRANSFORM_STACKED,     /* experts stored singly become a new outermost axis */
    TRANSFORM_FUSED,       /* the rows of each source role in turn */
    TRANSFORM_ROWS,        /* (first, count) */
    TRANSFORM_GROUP_ROWS,  /* (groups, first, count): those rows of each of that many equal groups */
    TRANSFORM_TRANSPOSED,  /* the two innermost axes change places */
    TRANSFORM_UNGROUPED, /* (groups, q, k, v): each group has q, k and v rows; all q come first, then k, then
                            v */
    TRANSFORM_TILED,     /* (first, groups, size): from that row, [groups, n, size] to [n, groups, size] */
    TRANSFORM_COUNT
} transform_kind;

#define MAX_TRANSFORM_ARGUMENTS 4

typedef struct {
    transform_kind kind;
    double arguments[MAX_TRANSFORM_ARGUMENTS];
} transform;

typedef struct conversion conversion;

struct conversion {
    str_list sources;        /* roles in the same layer of the folder; none means the tensor's own role */
    LIST(transform) steps;   /* in order, from the folder's values to the GGUF's */
    const conversion *other; /* applies instead if the folder lacks these sources; may be NULL */
};

#endif
