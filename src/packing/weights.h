/* Weights: what the stored tensors stand for. A packed weight is several tensors (codes, scales, zeros) with
 * one logical shape; any other weight is one tensor. */
#ifndef ASSAY_PACKING_WEIGHTS_H
#define ASSAY_PACKING_WEIGHTS_H

#include "format/container.h"
#include "packing/quant_config.h"

typedef struct packed packed;

typedef struct {
    str name;             /* a packed one is called what it would be unpacked: MODULE.weight */
    shape shape;          /* logical, and laid out as the unpacked tensor would be; see weight_shape_fits */
    const tensor *data;   /* the values, or the codes of a packed weight */
    const packed *packed; /* NULL for a plain one */
} weight;

typedef LIST(const tensor *) tensor_refs;

/* Each tensor is part of one weight, or a companion, or a stray. */
typedef struct {
    const weight *items; /* in the on-disk order of their `data` */
    size_t count;
    name_map names; /* numbered as `items` */
    size_t packed_count;
    tensor_refs companions;    /* scales of activations or of the cache, beside no packed weight */
    tensor_refs strays;        /* a weight's scales or zeros, with no codes for them */
    uint64_t parameters;       /* UNKNOWN_COUNT if any weight's are, or the quantization method is unknown */
    const char *why_uncounted; /* in that case */
    defect_list defects;       /* faults in how weights are packed */
} weight_table;

/* Groups the tensors into weights. It may read a few small tensors that hold a shape. */
assay_status weights_resolve(arena *a, const tensor_table *tensors, const quant_config *config,
                             weight_table *out, assay_error *err);

static inline const weight *weight_find(const weight_table *table, str name) {
    size_t at = map_find(&table->names, name);
    return at == NOT_FOUND ? NULL : &table->items[at];
}

/* The stored tensors of a weight, `data` first, then NULL. */
const tensor *weight_part(const weight *w, size_t index);

uint64_t weight_parameters(const weight *w);   /* UNKNOWN_COUNT if the packing hides them */
uint64_t weight_bytes(const weight *w);        /* of all its parts */
const char *weight_type_name(const weight *w); /* "BF16", "Q4_K", "GPTQ 4-bit" */

/* Whether any of its bytes are cut off or misplaced. */
bool weight_is_damaged(const weight *w);

/* A few packings pad the shape, and some hide it: `shape` is then the padded one, or that of the codes. */
bool weight_shape_is_exact(const weight *w);

/* Whether the unpacked tensor may have this shape. A hidden shape fits any. */
bool weight_shape_fits(const weight *w, shape expected);

#endif
