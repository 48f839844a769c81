/* What a scheme is, and what it has to work with. To add one, write a file in schemes/ and list it in
 * scheme.c. */
#ifndef ASSAY_PACKING_SCHEME_H
#define ASSAY_PACKING_SCHEME_H

#include "base/checked.h"
#include "packing/packed.h"

/* The end of a tensor's name: a whole segment or more ("qweight"), what is joined to a parameter's name
 * ("_blocks"), or "" for that name itself. */
typedef struct {
    const char *suffix;
    part_role role;
    bool everyday; /* plain models use it too, so it proves nothing alone */
} part_name;

/* The module that is being looked at, and what lasts from one to the next. */
typedef struct {
    arena *arena;
    const quant_config *config;
    str module; /* "model.layers.0.mlp.up_proj" */
    defect_list *defects;
    assay_status status; /* of reading records */
    assay_error *err;

    name_map record_kinds;
    str_list records;
    const container *indexed; /* the file whose keys are in `file_keys` */
    name_map file_keys;
} survey;

struct scheme {
    const char *const *methods; /* the quant_methods that load it, then NULL. NULL if it needs no config */
    const part_name *parts;     /* ends with a NULL suffix */
    bool replaces_conv1d;       /* with a linear layer, whose weight is the transpose */

    /* `p->part` is filled in, and has codes. False if these tensors are not of this scheme. */
    bool (*describe)(packed *p, survey *s);
};

extern const scheme scheme_awq, scheme_bitsandbytes, scheme_comfy, scheme_compressed_tensors, scheme_exl2,
    scheme_exl3, scheme_gguf_scale, scheme_gpt_oss, scheme_gptq, scheme_hqq, scheme_mlx, scheme_modelopt,
    scheme_quark, scheme_scaled, scheme_sparse, scheme_torchao;

/* In the order in which they are tried on a module, then NULL. */
extern const scheme *const schemes[];

/* False for a method whose tensors might be anything. */
bool method_is_known(const quant_config *config);

/* Type names, indexed by bits. */
#define NAMES_BY_BITS(name)                                                                                  \
    {                                                                                                        \
        name, name " 1-bit", name " 2-bit", name " 3-bit", name " 4-bit", name " 5-bit", name " 6-bit",      \
            name " 7-bit", name " 8-bit"                                                                     \
    }
#define MAX_CODE_BITS 8

static inline bool method_is(const survey *s, const char *method) {
    return str_is(s->config->loader, method);
}

static inline bool has_type(const tensor *t, type_id id) {
    return t && t->type->id == id;
}

static inline bool has_rank(const tensor *t, size_t rank) {
    return t && t->shape.rank == rank;
}

/* The last two extents: 1 for one that it lacks. */
static inline uint64_t columns_of(const tensor *t) {
    return t->shape.rank > 0 ? t->shape.dims[t->shape.rank - 1] : 1;
}

static inline uint64_t rows_of(const tensor *t) {
    return t->shape.rank > 1 ? t->shape.dims[t->shape.rank - 2] : 1;
}

static inline uint64_t elements_of(const tensor *t) {
    return shape_elements(t->shape);
}

/* Not empty, and small enough that counts of its bits can't overflow. Schemes see no other tensors. */
static inline bool shape_is_packable(shape s) {
    uint64_t elements = shape_elements(s);
    return elements > 0 && elements <= (uint64_t)1 << 50;
}

bool is_float8(const tensor *t);

/* The codes hold matrices of this size, one for each element of their first `leading` extents. */
void set_matrices(packed *p, survey *s, size_t leading, uint64_t outputs, uint64_t inputs);
void set_transposed(packed *p, survey *s);

/* These say why it can't be decoded; the first reason stands. A misfit is also a defect. All return true,
 * so that a scheme can end with one. */
bool set_undecodable(packed *p, const char *reason);
bool set_unknown(packed *p);
bool set_missing(packed *p, const char *part);
PRINTF_LIKE(4, 5) bool set_misfit(packed *p, survey *s, const tensor *part, const char *format, ...);

/* A misfit unless the part, if there is one, has these last extents for each matrix. */
void expect_extents(packed *p, survey *s, part_role role, uint64_t rows, uint64_t columns);
void expect_elements(packed *p, survey *s, part_role role, uint64_t count);

/* The size of `count` blocks that cover `extent`: `stated` if that fits, else the even share, else 0. */
uint64_t block_size(uint64_t extent, uint64_t count, uint64_t stated);

/* Sets the blocks from the shape of the scales, which are laid out as the matrices are. */
void fit_scales(packed *p, survey *s);

/* E2M1 codes, two to a byte, with a scale of that type for each `group` of them: 16 in NVFP4, 32 in MXFP4.
 * MXFP6 has the same names, and is told by its longer rows. */
void set_fp4(packed *p, survey *s, type_id scale_type, uint64_t group);

/* The bytes of the weight's record, NUL-terminated; absent if it has none that can be read. */
str read_record(const packed *p, survey *s);

/* A record of integers. False unless it is a shape of at least two extents. */
bool read_shape_record(const packed *p, survey *s, shape *out);

/* A shape, as one matrix. The second takes it from JSON, and is false if that is no shape. */
void set_shape(packed *p, shape stated);
bool set_stated_shape(packed *p, survey *s, const datum *extents);

/* A code to a byte, with scales if there are any: see schemes/scaled.c. */
void describe_scaled(packed *p, survey *s);

#endif
