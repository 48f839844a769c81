/* What the decoders share. A packed weight is decoded in the order in which it is stored: matrices of lines
 * of columns. A line is one output's weights, or in GPTQ and AWQ one input's. */
#ifndef ASSAY_PACKING_UNPACKER_H
#define ASSAY_PACKING_UNPACKER_H

#include "base/checked.h"
#include "codec/tile.h"
#include "packing/buffer.h"
#include "packing/census.h"
#include "packing/download.h"
#include "packing/kernels.h"
#include "packing/packed.h"

#define RUN_VALUES 4096 /* as floats, they and their sources fit the fastest cache */
#define RUN_SLACK 640   /* for the rest of the blocks at a run's ends, and a vector more */

/* Part of one line. */
typedef struct {
    uint64_t matrix, line, column;
    size_t count;
} run;

typedef struct {
    uint64_t start, end;
} range;

typedef struct {
    /* Once for each weight. It sets `lines` and `columns`. */
    assay_status (*open)(unpacker *u);

    /* Before runs from `first` to `last` are decoded in order, or with `downward`, the same columns of each
     * line. */
    assay_status (*prepare)(unpacker *u, run first, run last, bool downward);
    assay_status (*decode)(unpacker *u, run r, float *out);

    /* Adds a run to a tile, if `open` has set `tile_group`. */
    assay_status (*add_to_tile)(unpacker *u, run r, code_tile *tile);
} line_decoder;

extern const line_decoder output_lines, input_lines;

typedef struct {
    uint64_t block_lines, block_columns, blocks_down, blocks_across;
    uint64_t row_bytes, lines_in_row; /* of the stored codes */
    size_t unit_codes, unit_bytes;    /* the least that can be unpacked alone */
    int8_t nibbles[16];               /* the number for each; in E2M1, doubled */
    float table[16], nested_table[256], nested_offset;
    float global;
    uint64_t global_of; /* which matrix */
} output_state;

typedef struct {
    uint64_t row_bytes; /* of the stored codes */
    range groups;       /* those that `scales` and `zeros` have */
    const char *scales;
    const int8_t *zeros;
    range strip; /* the bytes of each row of codes that are in `strip_bytes` */
} input_state;

struct unpacker {
    arena *arena;
    const code_kernels *codes;
    const value_kernels *values;
    assay_error *err;
    window windows[PART_COUNT];
    download *downloads[PART_COUNT];
    uint64_t read_limits[PART_COUNT]; /* in each part, how far it is worth reading ahead */

    const packed *p;             /* the weight that all the rest is about; NULL if none */
    const line_decoder *decoder; /* NULL until it has opened the weight */
    uint64_t lines, columns;
    size_t tile_group;      /* 0 unless it can be measured on its codes, which is quicker: see codec/tile.h */
    const uint32_t *groups; /* of each input; NULL if the groups are runs */

    output_state by_output;
    input_state by_input;

    struct {
        uint64_t matrix;
        range columns;
    } band; /* what `band_values` holds, transposed */

    running_sums *sums;
    buffer group_numbers, group_scales, group_zeros, strip_bytes, band_values;
    float *numbers, *scales, *zeros, *offsets, *batch; /* RUN_VALUES + RUN_SLACK each, aligned */
};

/* Forgets the last weight. */
void unpacker_begin(unpacker *u, const packed *p, assay_error *err);

/* Sets `groups`, if the weight has an index that reorders its inputs. */
assay_status unpacker_load_groups(unpacker *u, group_index *out);

/* Some bytes of a part. They stay valid until more of that part is fetched. */
assay_status unpacker_fetch(unpacker *u, part_role role, range bytes, const char **out);

/* Reads at once some bytes that other threads will need too, so that fetches within them cost nothing. */
assay_status unpacker_hold(unpacker *u, part_role role, range bytes);

/* Some elements of a part, whose type is `type`. */
assay_status unpacker_floats(unpacker *u, part_role role, const type_info *type, range elements, float *out);

/* A field of a stream of bits that runs down rows of 32-bit words. `words` is in the row where it begins. */
static inline word_field field_in(const char *words, size_t row_bytes, uint64_t first_bit, unsigned bits) {
    unsigned shift = first_bit % 32;
    return (word_field){words, shift + bits > 32 ? words + row_bytes : NULL, shift, bits};
}

#endif
