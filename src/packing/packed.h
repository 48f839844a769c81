/* How one weight is packed, in terms that every scheme shares:
 *
 *     weight[o, i] = (number(code[o, i]) - zero) x scale x global + offset
 *
 * with a scale, zero and offset for each block of `block_outputs` x `block_inputs` weights. A scheme fills
 * this in from the header; the decoder and the checks work from it, and not from the scheme. */
#ifndef ASSAY_PACKING_PACKED_H
#define ASSAY_PACKING_PACKED_H

#include "packing/weights.h"

typedef enum {
    PART_CODES,
    PART_SCALES,
    PART_ZEROS,
    PART_OFFSETS,
    PART_GROUP_INDEX,   /* the block of each input, where blocks are not runs */
    PART_GLOBAL_SCALE,  /* one for the weight, or for each of its matrices */
    PART_TABLE,         /* the number for each code */
    PART_NESTED_SCALES, /* with the next, for scales that are codes themselves */
    PART_NESTED_TABLE,
    PART_RECORD, /* a shape or settings, stored as data */
    PART_COUNT,
    PART_OTHER = PART_COUNT /* belongs to the weight, and doesn't change its values */
} part_role;

typedef enum {
    ORDER_STREAM,       /* for each output, a little-endian stream of bits */
    ORDER_HIGH_FIRST,   /* the same, with each byte's nibbles swapped */
    ORDER_WHOLE_WORDS,  /* the same, except that no code straddles two 32-bit words */
    ORDER_OUTPUT_PAIRS, /* a byte holds one input of two outputs */
    ORDER_GPTQ,         /* [words of inputs, outputs], and scales [groups, outputs] */
    ORDER_AWQ,          /* [inputs, words of outputs], and scales [groups, outputs] */
    ORDER_OF_TYPE       /* the codes are a tensor that can be decoded alone */
} code_order;

typedef enum {
    CODE_UNSIGNED,
    CODE_CENTERED, /* less 2^(bits - 1) */
    CODE_SIGNED,   /* two's complement */
    CODE_E2M1,
    CODE_FLOAT8, /* of `float8` */
    CODE_TABLE
} code_kind;

typedef enum { SHAPE_HIDDEN, SHAPE_EXACT } shape_padding; /* or the multiple that it is padded to */

typedef struct scheme scheme;

struct packed {
    const scheme *scheme;
    const char *type_name;
    const tensor *part[PART_COUNT]; /* NULL where there is none */
    const tensor **stored;          /* all of its tensors, the codes first, then NULL */

    shape shape;
    unsigned padding;    /* a shape_padding */
    uint64_t parameters; /* UNKNOWN_COUNT if hidden */

    uint64_t matrices, outputs, inputs;
    bool transposed; /* unpacked, each matrix is [inputs, outputs] */
    unsigned bits;   /* 0 if unknown */
    code_order order;
    code_kind code;
    type_id float8;

    uint64_t block_outputs, block_inputs; /* 0 if unknown */
    uint64_t nested_block;                /* scales to a nested scale */
    type_id scale_type;                   /* what the scales hold, which U8 doesn't say */
    bool scales_shared;                   /* by all the matrices */
    bool scales_tiled;                    /* shuffled into tiles of 128 x 4 */
    bool blocks_wrap;                     /* from the end of one output to the next */
    bool global_divides;
    bool zeros_less_one; /* as GPTQ first stored them */
    float scale_divisor; /* 0 for none */

    const char *missing;     /* the name of a part that it needs and lacks: "scales" */
    const char *undecodable; /* why; NULL if it can be decoded */
};

/* The blocks across the outputs, and across the inputs. */
uint64_t packed_output_blocks(const packed *p);
uint64_t packed_input_blocks(const packed *p);

#endif
