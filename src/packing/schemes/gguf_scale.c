/* A GGUF weight X.weight of any type, times X.scale: one number, or one for each expert. */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scale = p->part[PART_GLOBAL_SCALE];
    if (!has_rank(scale, 1) || codes->shape.rank < 2)
        return false;
    set_matrices(p, s, codes->shape.rank - 2, rows_of(codes), columns_of(codes));
    p->type_name = codes->type->name;
    p->order = ORDER_OF_TYPE;
    p->block_outputs = p->outputs;
    p->block_inputs = p->inputs;
    /* Any other length makes it a parameter, as in Gemma 4's router. */
    return elements_of(scale) == 1 || elements_of(scale) == p->matrices;
}

const scheme scheme_gguf_scale = {
    .parts =
        (const part_name[]){{"weight", PART_CODES}, {"scale", PART_GLOBAL_SCALE, .everyday = true}, {NULL}},
    .describe = describe,
};
