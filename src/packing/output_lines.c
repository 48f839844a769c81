/* Decodes the packings in which a line is one output's weights, and runs of them share a scale. */
#include "base/json.h"
#include "codec/values.h"
#include "packing/unpacker.h"

#define TILE_LINES 128 /* cuBLAS's tiles of scales */
#define TILE_COLUMNS 4

static bool has_packed_zeros(const packed *p) {
    return p->code == CODE_CENTERED && p->part[PART_ZEROS] && p->part[PART_ZEROS]->type->id == TYPE_I32;
}

/* Other FP8 than E4M3 is rare enough to leave to the decoders of types. */
static const type_info *type_of_codes(const packed *p) {
    if (p->code == CODE_FLOAT8)
        return p->float8 == TYPE_F8_E4M3 ? NULL : &type_table[p->float8];
    return p->order == ORDER_OF_TYPE ? p->part[PART_CODES]->type : NULL;
}

/* ---- Opening ---- */

/* If nothing starts afresh with each output, a matrix is one long line, which spares short rows the cost of
 * starting a run. */
static bool is_one_line(const unpacker *u) {
    const packed *p = u->p;
    bool is_dense = p->order == ORDER_OF_TYPE || p->part[PART_CODES]->bytes * 8 == p->parameters * p->bits;
    bool blocks_follow = p->block_outputs == 1
                             ? p->inputs % p->block_inputs == 0
                             : p->block_outputs >= p->outputs && p->block_inputs >= p->inputs;
    return p->blocks_wrap || (is_dense && blocks_follow && p->order != ORDER_OUTPUT_PAIRS &&
                              !p->scales_tiled && !u->groups && !has_packed_zeros(p));
}

static void measure_lines(unpacker *u) {
    const packed *p = u->p;
    const type_info *type = type_of_codes(p);
    output_state *s = &u->by_output;
    bool joined = is_one_line(u);
    u->lines = joined ? 1 : p->outputs;
    u->columns = joined ? p->outputs * p->inputs : p->inputs;
    s->block_lines = joined ? 1 : p->block_outputs;
    s->block_columns = joined && p->block_outputs > 1 ? u->columns : p->block_inputs;
    s->blocks_down = divide_up(u->lines, s->block_lines);
    s->blocks_across = divide_up(u->columns, s->block_columns);
    s->lines_in_row = p->order == ORDER_OUTPUT_PAIRS ? 2 : 1;
    s->row_bytes = p->part[PART_CODES]->bytes / (p->matrices * u->lines / s->lines_in_row);
    if (type)
        s->unit_codes = type->block_values, s->unit_bytes = type->block_bytes;
    else if (p->order == ORDER_WHOLE_WORDS)
        s->unit_codes = 32 / p->bits, s->unit_bytes = 4;
    else
        s->unit_codes = 8, s->unit_bytes = p->bits * s->lines_in_row;
}

static int8_t number_of_nibble(code_kind kind, int nibble) {
    static const int8_t doubled_e2m1[8] = {0, 1, 2, 3, 4, 6, 8, 12};
    switch (kind) {
    case CODE_CENTERED: return (int8_t)(nibble - 8);
    case CODE_SIGNED: return (int8_t)((nibble ^ 8) - 8);
    case CODE_E2M1: return (int8_t)(nibble < 8 ? doubled_e2m1[nibble] : -doubled_e2m1[nibble - 8]);
    default: return (int8_t)nibble;
    }
}

static assay_status load_whole(unpacker *u, part_role role, size_t count, float *out) {
    return unpacker_floats(u, role, u->p->part[role]->type, (range){0, count}, out);
}

static assay_status load_nested_offset(unpacker *u) {
    const tensor *record = u->p->part[PART_RECORD];
    str text = {.size = record->bytes};
    TRY(unpacker_fetch(u, PART_RECORD, (range){0, record->bytes}, &text.data));
    arena *scratch = arena_child(u->arena);
    double offset = 0;
    bool stated = datum_to_real(datum_get(json_parse(scratch, text), "nested_offset"), &offset);
    arena_free(scratch);
    u->by_output.nested_offset = (float)offset;
    return stated ? ASSAY_OK
                  : FAIL(u->err, ASSAY_DAMAGED, "%s: %s states no nested_offset",
                         record->container->file->name, record->name.data);
}

static assay_status open_weight(unpacker *u) {
    output_state *s = &u->by_output;
    measure_lines(u);
    for (int nibble = 0; nibble < 16; nibble++)
        s->nibbles[nibble] = number_of_nibble(u->p->code, nibble);
    s->global_of = UNKNOWN_COUNT;
    s->global = 1;
    if (u->p->code == CODE_TABLE)
        TRY(load_whole(u, PART_TABLE, COUNT_OF(s->table), s->table));
    if (u->p->nested_block == 0)
        return ASSAY_OK;
    TRY(load_whole(u, PART_NESTED_TABLE, COUNT_OF(s->nested_table), s->nested_table));
    return load_nested_offset(u);
}

/* ---- Where a run's pieces are ---- */

static range scaled_by(range r, uint64_t factor) {
    return (range){r.start * factor, r.end * factor};
}

static range code_bytes(const unpacker *u, run r) {
    const output_state *s = &u->by_output;
    uint64_t row = (r.matrix * u->lines + r.line) >> (s->lines_in_row - 1);
    uint64_t end = MIN_OF(s->row_bytes, divide_up(r.column + r.count, s->unit_codes) * s->unit_bytes);
    return (range){row * s->row_bytes + r.column / s->unit_codes * s->unit_bytes, row * s->row_bytes + end};
}

/* The blocks that a run touches, along its line; then as elements of the scales. */
static range blocks_of(const unpacker *u, run r) {
    const output_state *s = &u->by_output;
    return u->groups ? (range){0, s->blocks_across}
                     : (range){r.column / s->block_columns, (r.column + r.count - 1) / s->block_columns + 1};
}

static range elements_of_blocks(const unpacker *u, run r, range blocks) {
    const output_state *s = &u->by_output;
    uint64_t matrix = u->p->scales_shared ? 0 : r.matrix;
    uint64_t first = (matrix * s->blocks_down + r.line / s->block_lines) * s->blocks_across;
    return (range){first + blocks.start, first + blocks.end};
}

static range tile_bytes(const unpacker *u, run r) {
    uint64_t size = TILE_LINES * round_up(u->by_output.blocks_across, TILE_COLUMNS);
    return scaled_by((range){r.line / TILE_LINES, r.line / TILE_LINES + 1}, size);
}

/* Packed zeros are a stream of bits down each column. */
static uint64_t first_bit_of_zeros(const unpacker *u, run r) {
    uint64_t index = r.line / u->by_output.block_lines, bits = u->p->bits, in_word = 32 / bits;
    return u->p->order == ORDER_STREAM ? index * bits : index / in_word * 32 + index % in_word * bits;
}

static range packed_zero_bytes(const unpacker *u, run r) {
    uint64_t bit = first_bit_of_zeros(u, r),
             start = u->p->part[PART_ZEROS]->bytes / u->p->matrices * r.matrix;
    range rows =
        scaled_by((range){bit / 32, divide_up(bit + u->p->bits, 32)}, 4 * u->by_output.blocks_across);
    return (range){start + rows.start, start + rows.end};
}

static range nested_elements(const unpacker *u, range scales) {
    return (range){scales.start / u->p->nested_block, (scales.end - 1) / u->p->nested_block + 1};
}

static range bytes_of(const unpacker *u, part_role role, run r) {
    const packed *p = u->p;
    if (role == PART_CODES)
        return code_bytes(u, r);
    if (role == PART_SCALES && p->scales_tiled)
        return tile_bytes(u, r);
    if (role == PART_ZEROS && has_packed_zeros(p))
        return packed_zero_bytes(u, r);
    range elements = elements_of_blocks(u, r, blocks_of(u, r));
    return scaled_by(role == PART_NESTED_SCALES ? nested_elements(u, elements) : elements,
                     p->part[role]->type->block_bytes);
}

static assay_status prepare(unpacker *u, run first, run last, bool downward) {
    static const part_role roles[] = {PART_CODES, PART_SCALES, PART_ZEROS, PART_OFFSETS, PART_NESTED_SCALES};
    if (downward) { /* the next columns will want the rest of the matrix */
        first = (run){first.matrix, 0, 0, 1};
        last = (run){first.matrix, u->lines - 1, u->columns - 1, 1};
    }
    for (const part_role *role = roles; role < roles + COUNT_OF(roles); role++) {
        if (!u->p->part[*role] || (*role == PART_NESTED_SCALES && u->p->nested_block == 0))
            continue;
        u->read_limits[*role] = bytes_of(u, *role, last).end;
        if (downward)
            TRY(unpacker_hold(u, *role, (range){bytes_of(u, *role, first).start, u->read_limits[*role]}));
    }
    return ASSAY_OK;
}

/* ---- Decoding ---- */

static void unpack_whole_words(int8_t *out, const char *words, size_t count, unsigned bits) {
    for (size_t i = 0; i < count; words += 4)
        for (unsigned shift = 0; shift + bits <= 32; shift += bits)
            out[i++] = (int8_t)((int)(load_le32(words) >> shift & ((1u << bits) - 1)) - (1 << (bits - 1)));
}

static void unpack_integers(unpacker *u, run r, const char *stored, size_t count) {
    const packed *p = u->p;
    int8_t *out = (int8_t *)u->numbers;
    if (p->order == ORDER_OUTPUT_PAIRS)
        u->codes->nibble_of_each(out, stored, count, r.line % 2, u->by_output.nibbles);
    else if (p->order == ORDER_WHOLE_WORDS)
        unpack_whole_words(out, stored, count, p->bits);
    else if (p->bits == 4)
        u->codes->nibbles(out, stored, count, p->order == ORDER_HIGH_FIRST, u->by_output.nibbles);
    else
        u->codes->stream(out, stored, count, p->bits, p->code == CODE_CENTERED ? -(1 << (p->bits - 1)) : 0,
                         false);
}

static assay_status load_numbers(unpacker *u, run r, row_run *out) {
    const packed *p = u->p;
    const type_info *type = type_of_codes(p);
    const char *stored, *numbers = (const char *)u->numbers;
    TRY(unpacker_fetch(u, PART_CODES, code_bytes(u, r), &stored));
    size_t skipped = r.column % u->by_output.unit_codes, count = skipped + r.count;
    if (type) {
        decode_floats(type, stored, round_up(count, type->block_values), u->numbers);
        *out = (row_run){u->numbers + skipped, NUMBERS_F32};
    } else if (p->code == CODE_FLOAT8) {
        u->codes->e4m3((uint16_t *)u->numbers, stored, count);
        *out = (row_run){numbers + 2 * skipped, NUMBERS_E4M3};
    } else {
        bool as_stored = p->bits == 8 && p->code != CODE_CENTERED;
        if (!as_stored)
            unpack_integers(u, r, stored, count);
        *out = (row_run){(as_stored ? stored : numbers) + skipped,
                         p->code == CODE_TABLE      ? NUMBERS_IN_TABLE
                         : p->code == CODE_UNSIGNED ? NUMBERS_U8
                                                    : NUMBERS_I8,
                         u->by_output.table};
    }
    return ASSAY_OK;
}

/* Within a tile, the lines 32 apart are side by side. */
static assay_status load_tiled_scales(unpacker *u, run r, range blocks) {
    const char *tiles;
    TRY(unpacker_fetch(u, PART_SCALES, tile_bytes(u, r), &tiles));
    const char *line = tiles + r.line % 32 * 16 + r.line % TILE_LINES / 32 * TILE_COLUMNS;
    char bytes[RUN_VALUES / 16 + 3 * TILE_COLUMNS], *end = bytes;
    for (uint64_t tile = blocks.start / TILE_COLUMNS; tile * TILE_COLUMNS < blocks.end;
         tile++, end += TILE_COLUMNS)
        memcpy(end, line + tile * TILE_LINES * TILE_COLUMNS, TILE_COLUMNS);
    decode_floats(&type_table[u->p->scale_type], bytes + blocks.start % TILE_COLUMNS,
                  blocks.end - blocks.start, u->scales);
    return ASSAY_OK;
}

/* Each scale is itself a code, with a table, blocks and an offset. */
static assay_status load_nested_scales(unpacker *u, range elements) {
    const output_state *s = &u->by_output;
    range outer = nested_elements(u, elements);
    const char *codes;
    TRY(unpacker_fetch(u, PART_SCALES, elements, &codes));
    TRY(unpacker_floats(u, PART_NESTED_SCALES, u->p->part[PART_NESTED_SCALES]->type, outer, u->zeros));
    float *scale = u->scales;
    for (uint64_t i = elements.start, block = outer.start; i < elements.end; block++)
        for (uint64_t end = MIN_OF(elements.end, count_mul(block + 1, u->p->nested_block)); i < end; i++)
            *scale++ = s->nested_table[(uint8_t)*codes++] * u->zeros[block - outer.start] + s->nested_offset;
    return ASSAY_OK;
}

static assay_status apply_global(unpacker *u, uint64_t matrix, size_t count) {
    const packed *p = u->p;
    const tensor *global = p->part[PART_GLOBAL_SCALE];
    output_state *s = &u->by_output;
    if (global && s->global_of != matrix) {
        uint64_t at = shape_elements(global->shape) > 1 ? matrix : 0;
        u->read_limits[PART_GLOBAL_SCALE] = global->bytes;
        TRY(unpacker_floats(u, PART_GLOBAL_SCALE, global->type, (range){at, at + 1}, &s->global));
        s->global_of = matrix;
    }
    float factor = (p->code == CODE_E2M1 ? 0.5f : 1) * (p->global_divides ? 1 : s->global);
    float divisor = p->global_divides ? s->global : p->scale_divisor > 0 ? p->scale_divisor : 1;
    if (factor != 1 || divisor != 1)
        u->values->multiply(u->scales, count, factor, divisor);
    return ASSAY_OK;
}

static assay_status load_scales(unpacker *u, run r, range blocks, range elements) {
    const packed *p = u->p;
    if (!p->part[PART_SCALES])
        u->scales[0] = 1;
    else if (p->scales_tiled)
        TRY(load_tiled_scales(u, r, blocks));
    else if (p->nested_block > 0)
        TRY(load_nested_scales(u, elements));
    else
        TRY(unpacker_floats(u, PART_SCALES, &type_table[p->scale_type], elements, u->scales));
    return apply_global(u, r.matrix, blocks.end - blocks.start);
}

static assay_status load_zeros(unpacker *u, run r, range blocks, range elements) {
    const packed *p = u->p;
    if (!has_packed_zeros(p))
        return unpacker_floats(u, PART_ZEROS, p->part[PART_ZEROS]->type, elements, u->zeros);
    const char *words;
    TRY(unpacker_fetch(u, PART_ZEROS, packed_zero_bytes(u, r), &words));
    word_field field =
        field_in(words + 4 * blocks.start, 4 * u->by_output.blocks_across, first_bit_of_zeros(u, r), p->bits);
    u->values->field(u->zeros, &field, blocks.end - blocks.start, -(1 << (p->bits - 1)));
    return ASSAY_OK;
}

/* Where inputs were reordered, each is given the scale and zero of its group. */
static void spread_groups(unpacker *u, run r, row_run *row) {
    size_t size = RUN_VALUES * sizeof(float), count = u->by_output.blocks_across;
    float *scales = unpacker_room(u, &u->group_scales, size),
          *zeros = unpacker_room(u, &u->group_zeros, size);
    u->values->gather(scales, row->scales, count, u->groups + r.column, r.count);
    row->scales = scales;
    row->group = 1;
    if (row->zeros) {
        u->values->gather(zeros, row->zeros, count, u->groups + r.column, r.count);
        row->zeros = zeros;
    }
}

static assay_status decode(unpacker *u, run r, float *out) {
    const packed *p = u->p;
    range blocks = blocks_of(u, r), elements = elements_of_blocks(u, r, blocks);
    row_run row;
    TRY(load_numbers(u, r, &row));
    TRY(load_scales(u, r, blocks, elements));
    row.count = r.count;
    row.scales = u->scales;
    row.group = u->by_output.block_columns;
    row.first_group = row.group - (r.column - blocks.start * row.group);
    if (p->part[PART_ZEROS] || p->part[PART_OFFSETS]) {
        row.zeros = p->part[PART_ZEROS] ? u->zeros : u->nothing;
        row.offsets = p->part[PART_OFFSETS] ? u->offsets : u->nothing;
    }
    if (p->part[PART_ZEROS])
        TRY(load_zeros(u, r, blocks, elements));
    if (p->part[PART_OFFSETS])
        TRY(unpacker_floats(u, PART_OFFSETS, p->part[PART_OFFSETS]->type, elements, u->offsets));
    if (u->groups)
        spread_groups(u, r, &row);
    u->values->row(out, &row);
    return ASSAY_OK;
}

const line_decoder output_lines = {open_weight, prepare, decode};
