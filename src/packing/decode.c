#include "packing/decode.h"

#include "codec/values.h"
#include "packing/unpacker.h"

#define PIECE_VALUES (4 * MIB)
#define SUMMED_VALUES (16 * RUN_VALUES)
#define BAND_VALUES MIB
#define BAND_COLUMNS 256
#define TRANSPOSED_LINES 16 /* at a time: a cache line of each column */

/* A line or a column of these is held whole. The largest in published models is a few hundred thousand. */
#define MAX_HELD_EXTENT (4 * MIB)

static bool has_input_lines(const packed *p) {
    return p->order == ORDER_GPTQ || p->order == ORDER_AWQ;
}

/* Whether the order of the logical shape runs across the stored lines. */
static bool reads_across(const packed *p) {
    return has_input_lines(p) != p->transposed;
}

const char *packed_undecodable(const weight *w) {
    const packed *p = w->packed;
    if (p->undecodable)
        return p->undecodable;
    for (size_t role = 0; role < PART_COUNT; role++) {
        const tensor *t = p->part[role];
        if (t && type_undecodable(t->type))
            return type_undecodable(t->type);
        if (t && t->container->big_endian)
            return "it is packed, and its file is big-endian";
        if (t && role != PART_CODES && t->type->block_values > 1)
            return "its scales or zeros are of a type that is packed itself";
    }
    bool holds_extents = has_input_lines(p) || p->transposed || p->part[PART_GROUP_INDEX];
    if (holds_extents && MAX_OF(p->inputs, p->outputs) > MAX_HELD_EXTENT)
        return "it has more than 4,194,304 inputs or outputs";
    if (!has_input_lines(p) && p->part[PART_GROUP_INDEX] && packed_input_blocks(p) > RUN_VALUES)
        return "its inputs are reordered among more than 4,096 groups";
    return NULL;
}

static assay_status turn_to(unpacker *u, const packed *p, assay_error *err) {
    u->err = err;
    if (u->p == p && u->decoder)
        return ASSAY_OK;
    group_index index;
    unpacker_begin(u, p, err);
    TRY(unpacker_load_groups(u, &index));
    if (index.order == GROUPS_INVALID)
        return FAIL(err, ASSAY_DAMAGED,
                    "%s: %s puts input %" PRIu64 " in group %.0f, and its scales have %" PRIu64,
                    p->part[PART_GROUP_INDEX]->container->file->name, p->part[PART_GROUP_INDEX]->name.data,
                    index.input, index.group, packed_input_blocks(p));
    const line_decoder *decoder = has_input_lines(p) ? &input_lines : &output_lines;
    TRY(decoder->open(u));
    u->decoder = decoder;
    return ASSAY_OK;
}

/* ---- In the stored order ---- */

static run run_at(const unpacker *u, uint64_t position, size_t count) {
    uint64_t line = position / u->columns;
    return (run){line / u->lines, line % u->lines, position % u->columns, count};
}

/* The run after `r`, of at most `most` values. */
static run next_run(const unpacker *u, run r, size_t most) {
    r.column += r.count;
    if (r.column == u->columns)
        r.column = 0, r.line++;
    if (r.line == u->lines)
        r.line = 0, r.matrix++;
    r.count = MIN_OF(most, u->columns - r.column);
    return r;
}

/* Up to RUN_VALUES values. `out` needs room for a vector more. */
static assay_status decode_batch(unpacker *u, uint64_t position, size_t count, float *out) {
    for (run r = run_at(u, position, 0); count > 0; count -= r.count, out += r.count) {
        r = next_run(u, r, count);
        TRY(u->decoder->decode(u, r, out));
    }
    return ASSAY_OK;
}

static assay_status prepare_along(unpacker *u, uint64_t first, uint64_t count) {
    return u->decoder->prepare(u, run_at(u, first, 1), run_at(u, first + count - 1, 1), false);
}

/* `ahead` is how many values will be wanted from `first` on, these included. */
static assay_status decode_along(unpacker *u, uint64_t first, size_t count, uint64_t ahead, float *out) {
    TRY(prepare_along(u, first, ahead));
    for (size_t done = 0, n; (n = MIN_OF(count - done, RUN_VALUES)) > 0; done += n) {
        TRY(decode_batch(u, first + done, n, u->batch));
        memcpy(out + done, u->batch, n * sizeof *out);
    }
    return ASSAY_OK;
}

/* The quick way first, and the careful way for what is left over, or from where the quick way fails. */
static assay_status measure_as_floats(unpacker *u, uint64_t first, size_t count, moments *out) {
    const sum_kernels *sums = ISA_CHOOSE(packed_sums);
    size_t done = 0;
    for (; count - done >= SUMMED_VALUES; done += SUMMED_VALUES) {
        sums->begin(u->sums);
        for (size_t i = 0; i < SUMMED_VALUES; i += RUN_VALUES) {
            TRY(decode_batch(u, first + done + i, RUN_VALUES, u->batch));
            sums->add(u->sums, u->batch, RUN_VALUES);
        }
        if (!sums->end(u->sums, out))
            break;
    }
    for (size_t n; (n = MIN_OF(count - done, RUN_VALUES)) > 0; done += n) {
        TRY(decode_batch(u, first + done, n, u->batch));
        measure_floats(out, u->batch, n);
    }
    return ASSAY_OK;
}

static assay_status measure_in_tiles(unpacker *u, uint64_t first, size_t count, moments *out) {
    code_tile tile;
    tile.group = u->tile_group;
    tile.kind = u->p->part[PART_OFFSETS] ? TILE_OFFSETS : u->p->part[PART_ZEROS] ? TILE_ZEROS : TILE_SCALED;
    for (run r = run_at(u, first, 0); count > 0; count -= tile.count) {
        for (tile.count = 0; tile.count < MIN_OF(count, TILE_VALUES);) {
            r = next_run(u, r, MIN_OF(count, TILE_VALUES) - tile.count);
            TRY(u->decoder->add_to_tile(u, r, &tile));
        }
        measure_codes(out, &tile);
    }
    return ASSAY_OK;
}

uint64_t packed_piece_count(const weight *w) {
    return divide_up(w->packed->parameters, PIECE_VALUES);
}

size_t packed_piece_values(const weight *w, uint64_t piece) {
    return (size_t)MIN_OF(PIECE_VALUES, w->packed->parameters - piece * PIECE_VALUES);
}

assay_status packed_read_piece(unpacker *u, const weight *w, uint64_t piece, size_t skip, size_t count,
                               float *out, assay_error *err) {
    TRY(turn_to(u, w->packed, err));
    return decode_along(u, piece * PIECE_VALUES + skip, count, packed_piece_values(w, piece) - skip, out);
}

assay_status packed_measure(unpacker *u, const weight *w, uint64_t piece, moments *out, assay_error *err) {
    uint64_t first = piece * PIECE_VALUES, count = packed_piece_values(w, piece);
    TRY(turn_to(u, w->packed, err));
    TRY(prepare_along(u, first, count));
    return (u->tile_group > 0 ? measure_in_tiles : measure_as_floats)(u, first, count, out);
}

/* ---- Across it. A band of stored columns is decoded and turned, and serves the reads that fall in
 * it. ---- */

static void transpose(float *out, size_t out_stride, const float *in, size_t lines, size_t width) {
    for (size_t column = 0; column < width; column++, out += out_stride)
        for (size_t line = 0; line < lines; line++)
            out[line] = in[line * width + column];
}

/* The last extent of the logical shape. */
static uint64_t height_of(const packed *p) {
    return p->shape.dims[p->shape.rank - 1];
}

static size_t band_columns(const packed *p) {
    return (size_t)MIN_OF(BAND_COLUMNS, divide_up(BAND_VALUES, height_of(p)));
}

uint64_t packed_band_values(const weight *w) {
    return reads_across(w->packed) ? band_columns(w->packed) * height_of(w->packed) : 0;
}

static assay_status load_band(unpacker *u, uint64_t matrix, uint64_t column, uint64_t height) {
    uint64_t breadth = u->p->outputs * u->p->inputs / height, first = matrix * height * breadth + column;
    size_t width = MIN_OF(breadth - column, band_columns(u->p));
    float *band = buffer_room(u->arena, &u->band_values, width * height * sizeof *band);
    u->band.columns = (range){0};
    TRY(u->decoder->prepare(u, run_at(u, first, width), run_at(u, first + (height - 1) * breadth, width),
                            true));
    for (uint64_t line = 0, n; (n = MIN_OF(height - line, TRANSPOSED_LINES)) > 0; line += n) {
        for (size_t i = 0; i < n; i++)
            TRY(decode_batch(u, first + (line + i) * breadth, width, u->batch + i * width));
        transpose(band + line, height, u->batch, n, width);
    }
    u->band.matrix = matrix;
    u->band.columns = (range){column, column + width};
    return ASSAY_OK;
}

static assay_status decode_across(unpacker *u, uint64_t first, size_t count, float *out) {
    const packed *p = u->p;
    uint64_t height = height_of(p), size = p->outputs * p->inputs;
    for (size_t n; count > 0; count -= n, first += n, out += n) {
        uint64_t matrix = first / size, within = first % size, column = within / height;
        if (u->band.matrix != matrix || column < u->band.columns.start || column >= u->band.columns.end)
            TRY(load_band(u, matrix, column, height));
        n = MIN_OF(count, u->band.columns.end * height - within);
        memcpy(out, (const float *)u->band_values.bytes + (within - u->band.columns.start * height),
               n * sizeof *out);
    }
    return ASSAY_OK;
}

assay_status packed_read(unpacker *u, const weight *w, uint64_t first, size_t count, float *out,
                         assay_error *err) {
    if (count == 0)
        return ASSAY_OK;
    TRY(turn_to(u, w->packed, err));
    return reads_across(w->packed) ? decode_across(u, first, count, out)
                                   : decode_along(u, first, count, count, out);
}
