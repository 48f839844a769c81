#include "packing/output_layout.h"

#include "base/json.h"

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
    switch (kind) {
    case CODE_CENTERED: return (int8_t)(nibble - 8);
    case CODE_SIGNED: return (int8_t)((nibble ^ 8) - 8);
    case CODE_E2M1: return fp4_doubled[nibble];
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

static size_t tile_group_of(const unpacker *u) {
    const packed *p = u->p;
    bool is_integer = p->code != CODE_FLOAT8 && p->code != CODE_TABLE && p->order != ORDER_OF_TYPE;
    const tensor *zeros = p->part[PART_ZEROS];
    bool fits_tile =
        p->code == CODE_UNSIGNED ? p->bits < 8 : !zeros || zeros->type->id == TYPE_I8 || has_packed_zeros(p);
    uint64_t sizes = u->columns | u->by_output.block_columns;
    if (!is_integer || !fits_tile || u->groups || p->order == ORDER_WHOLE_WORDS)
        return 0;
    return sizes % 32 == 0 ? 32 : sizes % 16 == 0 ? 16 : 0;
}

assay_status output_layout_open(unpacker *u) {
    output_state *s = &u->by_output;
    measure_lines(u);
    u->tile_group = tile_group_of(u);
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

assay_status output_layout_prepare(unpacker *u, run first, run last, bool downward) {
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
