/* Decodes GPTQ and AWQ, where a line is one input's weights, and each has a scale and a zero of its own. */
#include "codec/values.h"
#include "packing/unpacker.h"

#define STRIP_BYTES (4 * MIB)
#define LARGEST_DOWNLOAD (512 * MIB)

static bool is_awq(const unpacker *u) {
    return u->p->order == ORDER_AWQ;
}

static uint64_t row_bytes(const tensor *t) {
    return t->bytes / (t->shape.rank > 1 ? t->shape.dims[t->shape.rank - 2] : 1);
}

static uint64_t group_of(const unpacker *u, uint64_t input) {
    return u->groups ? u->groups[input] : input / u->p->block_inputs;
}

static assay_status open_weight(unpacker *u) {
    u->lines = u->p->inputs;
    u->columns = u->p->outputs;
    u->by_input = (input_state){.row_bytes = row_bytes(u->p->part[PART_CODES])};
    return ASSAY_OK;
}

static assay_status load_zeros(unpacker *u, range groups) {
    const packed *p = u->p;
    uint64_t width = row_bytes(p->part[PART_ZEROS]), count = groups.end - groups.start;
    const char *stored;
    TRY(unpacker_fetch(u, PART_ZEROS, (range){groups.start * width, groups.end * width}, &stored));
    int8_t *zeros = buffer_room(u->arena, &u->group_zeros, count * p->outputs);
    u->by_input.zeros = zeros;
    for (uint64_t i = 0; i < count; i++, stored += width, zeros += p->outputs) {
        if (is_awq(u))
            u->codes->awq_nibbles(zeros, stored, p->outputs, NULL);
        else
            u->codes->stream(zeros, stored, p->outputs, p->bits, p->zeros_less_one, true);
    }
    return ASSAY_OK;
}

static assay_status hold_whole(unpacker *u, part_role role) {
    return unpacker_hold(u, role, (range){0, u->p->part[role]->bytes});
}

static assay_status load_groups(unpacker *u, range groups) {
    if (groups.start >= u->by_input.groups.start && groups.end <= u->by_input.groups.end)
        return ASSAY_OK;
    u->by_input.groups = (range){0};
    if (groups.end - groups.start == packed_input_blocks(u->p)) {
        TRY(hold_whole(u, PART_SCALES));
        TRY(hold_whole(u, PART_ZEROS));
    }
    range elements = {groups.start * u->columns, groups.end * u->columns};
    if (u->p->scale_type == TYPE_F16) {
        TRY(unpacker_fetch(u, PART_SCALES, (range){2 * elements.start, 2 * elements.end},
                           &u->by_input.scales));
    } else {
        float *scales =
            buffer_room(u->arena, &u->group_scales, (elements.end - elements.start) * sizeof *scales);
        u->by_input.scales = (const char *)scales;
        TRY(unpacker_floats(u, PART_SCALES, &type_table[u->p->scale_type], elements, scales));
    }
    TRY(load_zeros(u, groups));
    u->by_input.groups = groups;
    return ASSAY_OK;
}

/* The rows of the stored codes that hold a line, and the bytes of each that hold some columns. */
static range rows_holding(const unpacker *u, uint64_t line) {
    uint64_t bits = is_awq(u) ? 32 : u->p->bits;
    return (range){line * bits / 32, divide_up((line + 1) * bits, 32)};
}

static range bytes_holding(const unpacker *u, uint64_t first, uint64_t end) {
    return is_awq(u) ? (range){first / 8 * 4, divide_up(end, 8) * 4} : (range){first * 4, end * 4};
}

static bool strip_holds(const unpacker *u, range bytes) {
    return bytes.start >= u->by_input.strip.start && bytes.end <= u->by_input.strip.end;
}

/* Some outputs' codes are a few bytes of every row. A disk gives a strip of them row by row; from a server,
 * the whole matrix in one request is far quicker. */
static assay_status load_strip(unpacker *u, range wanted) {
    const tensor *t = u->p->part[PART_CODES];
    const store_file *file = t->container->file;
    if (t->bytes <= (file->store->efficient_read_bytes > 0 ? LARGEST_DOWNLOAD : STRIP_BYTES))
        return hold_whole(u, PART_CODES);
    uint64_t stride = u->by_input.row_bytes, rows = t->bytes / stride;
    range strip = {wanted.start, MIN_OF(stride, MAX_OF(wanted.end, wanted.start + STRIP_BYTES / rows))};
    size_t width = strip.end - strip.start;
    u->by_input.strip = (range){0};
    char *bytes = buffer_room(u->arena, &u->strip_bytes, rows * width);
    for (uint64_t row = 0; row < rows; row++)
        TRY(store_read(file, t->offset + row * stride + strip.start, width, bytes + row * width, u->err));
    u->by_input.strip = strip;
    return ASSAY_OK;
}

static assay_status prepare(unpacker *u, run first, run last, bool downward) {
    range groups = {group_of(u, first.line), group_of(u, last.line) + 1};
    if (u->groups) /* inputs that were reordered are of any group, and soon need them all */
        groups = (range){0, packed_input_blocks(u->p)};
    TRY(load_groups(u, groups));
    u->read_limits[PART_CODES] = rows_holding(u, last.line).end * u->by_input.row_bytes;
    range wanted = bytes_holding(u, first.column, last.column + last.count);
    return downward && !strip_holds(u, wanted) ? load_strip(u, wanted) : ASSAY_OK;
}

static assay_status fetch_codes(unpacker *u, run r, const char **out, size_t *stride) {
    range rows = rows_holding(u, r.line), bytes = bytes_holding(u, r.column, r.column + r.count);
    if (strip_holds(u, bytes)) {
        *stride = u->by_input.strip.end - u->by_input.strip.start;
        *out = u->strip_bytes.bytes + rows.start * *stride + (bytes.start - u->by_input.strip.start);
        return ASSAY_OK;
    }
    /* Whole rows, because the next lines are in them too. */
    *stride = u->by_input.row_bytes;
    TRY(unpacker_fetch(u, PART_CODES, (range){rows.start * *stride, rows.end * *stride}, out));
    *out += bytes.start;
    return ASSAY_OK;
}

static assay_status decode(unpacker *u, run r, float *out) {
    const char *stored;
    size_t stride;
    TRY(fetch_codes(u, r, &stored, &stride));
    uint64_t at = (group_of(u, r.line) - u->by_input.groups.start) * u->columns + r.column;
    column_run c = {
        .count = r.count, .zeros = u->by_input.zeros + at, .half_scales = u->p->scale_type == TYPE_F16};
    c.scales = u->by_input.scales + at * (c.half_scales ? 2 : 4);
    if (is_awq(u)) {
        u->codes->awq_nibbles((int8_t *)u->numbers, stored, r.column % 8 + r.count, c.zeros - r.column % 8);
        c.codes = (const int8_t *)u->numbers + r.column % 8;
    } else {
        c.field = field_in(stored, stride, r.line * u->p->bits, u->p->bits);
    }
    u->values->column(out, &c);
    return ASSAY_OK;
}

const line_decoder input_lines = {open_weight, prepare, decode};
