#include "format/safetensors.h"

#include "base/checked.h"
#include "base/json.h"
#include "base/unicode.h"
#include "format/damage.h"

#define LENGTH_BYTES 8
#define MAX_HEADER_BYTES 100000000 /* the reference reader's limit */

static const rule rule_trailing_bytes = {"trailing-bytes", SEVERITY_ERROR};
static const rule rule_repeated_entry = {"repeated-entry", SEVERITY_WARNING};

typedef enum { FIELD_DTYPE, FIELD_SHAPE, FIELD_OFFSETS, FIELD_COUNT } field;

typedef struct {
    json_reader json;
    container *container;
    const defect_log *log;
    const type_info *last_type; /* nearly always the next tensor's too */
    shape last_shape;
} header_reader;

/* Text has no zero bytes, so no JSON document or web page passes for the length of a header. */
static bool recognizes(str start) {
    str header = str_drop(start, LENGTH_BYTES);
    str_cut_prefix(&header, BYTE_ORDER_MARK);
    return str_starts(str_trim(header), "{") && load_le64(start.data) <= UINT32_MAX;
}

static const type_info *read_dtype(header_reader *r) {
    json_reader *j = &r->json;
    str name = STR("");
    if (json_peek(j) != '{') {
        name = json_string(j);
    } else { /* the reference reader also takes {"F32": null} */
        for (json_enter(j, '{'); json_member(j); json_skip(j))
            name = str_copy(r->log->arena, j->key);
    }
    if (r->last_type && str_is(name, r->last_type->name))
        return r->last_type;
    const type_info *type = type_by_name(name);
    r->last_type =
        type && type->number != NUMBER_QUANTIZED ? type : type_unknown(r->log->arena, name, NOT_IN_GGUF);
    return r->last_type;
}

static size_t read_counts(json_reader *j, uint64_t *out, size_t capacity, const char *too_many) {
    size_t count = 0;
    for (json_enter(j, '['); json_item(j); count++) {
        if (count == capacity)
            json_fail(j, too_many);
        else if (!json_count(j, &out[count]))
            json_fail(j, "a shape or offset is not an unsigned 64-bit integer");
    }
    return json_ok(j) ? count : 0;
}

static void set_shape(header_reader *r, tensor *t, shape read) {
    if (!shape_equal(read, r->last_shape))
        r->last_shape = shape_copy(r->log->arena, read.dims, read.rank);
    t->shape = r->last_shape;
}

static void set_range(const header_reader *r, tensor *t, uint64_t start, uint64_t end) {
    t->offset = count_add(start, r->container->header_bytes);
    t->bytes = end - start;
}

static void read_field(header_reader *r, field which, tensor *t) {
    static const char two_offsets[] = "data_offsets must be a start and an end that is not before it";
    uint64_t numbers[MAX_RANK];
    if (which == FIELD_DTYPE) {
        t->type = read_dtype(r);
    } else if (which == FIELD_SHAPE) {
        shape read = {numbers,
                      read_counts(&r->json, numbers, MAX_RANK, "a shape past the limit of 64 dimensions")};
        set_shape(r, t, read);
    } else if (which == FIELD_COUNT) {
        json_skip(&r->json);
    } else if (read_counts(&r->json, numbers, 2, two_offsets) == 2 && numbers[0] <= numbers[1]) {
        set_range(r, t, numbers[0], numbers[1]);
    } else {
        json_fail(&r->json, two_offsets);
    }
}

static field field_named(str key) {
    return str_is(key, "dtype")          ? FIELD_DTYPE
           : str_is(key, "shape")        ? FIELD_SHAPE
           : str_is(key, "data_offsets") ? FIELD_OFFSETS
                                         : FIELD_COUNT;
}

/* An entry is an object or, for the reference reader, an array of the same three fields in order. */
static void read_any_entry(header_reader *r, tensor *t) {
    json_reader *j = &r->json;
    unsigned seen[FIELD_COUNT + 1] = {0};
    bool positional = json_peek(j) == '[';
    json_enter(j, positional ? '[' : '{');
    for (unsigned position = 0; positional ? json_item(j) : json_member(j); position++) {
        field which = positional ? (field)MIN_OF(position, FIELD_COUNT) : field_named(j->key);
        seen[which]++;
        read_field(r, which, t);
    }
    if ((positional && seen[FIELD_COUNT] > 0) || seen[FIELD_DTYPE] != 1 || seen[FIELD_SHAPE] != 1 ||
        seen[FIELD_OFFSETS] != 1)
        json_fail(j, "a tensor needs dtype, shape and data_offsets, once each");
}

/* Nearly every entry is spelt as the reference writer spells it, in the type of the one before. Matching
 * that text is three times as quick as parsing it. False, with nothing read, for any other entry. */
static bool match_usual_entry(header_reader *r, tensor *t) {
    cursor *in = r->json.in;
    str rest = {in->at, cursor_buffered(in)};
    uint64_t dims[MAX_RANK], start, end;
    size_t rank = 0;
    if (!r->last_type || r->last_type->origin != ORIGIN_STANDARD || !str_cut_prefix(&rest, "{\"dtype\":\""))
        return false;
    for (const char *letter = r->last_type->name; *letter != '\0'; letter++, rest = str_drop(rest, 1))
        if (*rest.data != *letter)
            return false;
    if (!str_cut_prefix(&rest, "\",\"shape\":["))
        return false;
    do {
        if (rank == MAX_RANK || !json_cut_count(&rest, &dims[rank++]))
            return false;
    } while (str_cut_prefix(&rest, ","));
    if (!str_cut_prefix(&rest, "],\"data_offsets\":[") || !json_cut_count(&rest, &start) ||
        !str_cut_prefix(&rest, ",") || !json_cut_count(&rest, &end) || !str_cut_prefix(&rest, "]}") ||
        start > end)
        return false;
    in->at = rest.data;
    t->type = r->last_type;
    set_shape(r, t, (shape){dims, rank});
    set_range(r, t, start, end);
    return true;
}

static void read_entry(header_reader *r, reader_scratch *scratch) {
    PUSH(scratch->arena, scratch->tensors,
         (tensor){.name = str_copy(r->log->arena, r->json.key), .container = r->container});
    tensor *t = &scratch->tensors.items[scratch->tensors.count - 1];
    if (!match_usual_entry(r, t))
        read_any_entry(r, t);
}

static void read_metadata(header_reader *r) {
    arena *a = r->log->arena;
    datum metadata = json_value(&r->json, a);
    bool all_strings = metadata.kind == DATUM_OBJECT || metadata.kind == DATUM_NULL;
    for (size_t i = 0; i < datum_member_count(&metadata); i++) {
        const member *m = &metadata.members[i];
        all_strings &= m->value.kind == DATUM_STRING;
        PUSH(a, r->container->keys, (file_key){.name = m->key, .value = m->value});
    }
    if (!all_strings && json_ok(&r->json))
        log_defect(r->log, &rule_bad_header,
                   "__metadata__ holds something other than strings, which safetensors refuses");
}

static bool read_header(container *out, reader_scratch *scratch, const defect_log *log) {
    header_reader r = {.json = json_begin(&scratch->cursor, JSON_STRICT), .container = out, .log = log};
    json_reader *j = &r.json;
    bool has_metadata = false;
    for (json_enter(j, '{'); json_member(j);) {
        if (!str_is(j->key, "__metadata__")) {
            read_entry(&r, scratch);
        } else if (has_metadata) {
            json_fail(j, "__metadata__ appears twice");
        } else {
            has_metadata = true;
            read_metadata(&r);
        }
    }
    json_end(j);
    if (!j->problem)
        return json_ok(j);
    log_defect(log, &rule_bad_header, "the safetensors header is broken at %s",
               json_problem(j, log->arena).data);
    return false;
}

static void check_size(tensor *t, const defect_log *log) {
    uint64_t needed = type_bytes(t->type, t->shape);
    if (t->type->origin == ORIGIN_UNKNOWN) {
        log_tensor_defect(log, &rule_unknown_type, t->name,
                          "%s has the dtype \"%s\", which safetensors 0.8 does not know", t->name.data,
                          t->type->name);
    } else if (needed != t->bytes || needed == UNKNOWN_COUNT) {
        t->unreadable = "its byte range does not fit its shape and type";
        log_tensor_defect(
            log, &rule_tensor_size, t->name, "%s has %s, but %s %s needs %s", t->name.data,
            plural(log->arena, t->bytes, "byte"), t->type->name, shape_text(log->arena, t->shape),
            needed == UNKNOWN_COUNT ? "an impossible number" : worded(log->arena, put_grouped, needed));
    }
}

/* Whether the tensors follow one another exactly, in their present order. With a log, it says where not. */
static bool check_tiling(container *c, const tensor_list *tensors, const defect_log *log) {
    bool tiled = true;
    c->expected_bytes = c->header_bytes;
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = &tensors->items[i];
        uint64_t reached = c->expected_bytes;
        tiled &= t->offset == reached;
        if (t->offset != reached && log)
            log_tensor_defect(log, &rule_tensor_layout, t->name,
                              "%s starts at byte %" PRIu64 ", %s at %" PRIu64, t->name.data, t->offset,
                              t->offset > reached ? "after a gap that begins" : "inside a tensor that ends",
                              reached);
        c->expected_bytes = MAX_OF(reached, count_add(t->offset, t->bytes));
    }
    return tiled;
}

/* For the reference reader the last entry of a name wins. */
static void drop_repeated_entries(reader_scratch *scratch, const defect_log *log) {
    arena *temporary = arena_child(scratch->arena);
    name_map names = {0};
    tensor_list *tensors = &scratch->tensors;
    map_reserve(temporary, &names, tensors->count);
    for (size_t i = 0; i < tensors->count; i++) {
        tensor t = tensors->items[i];
        size_t distinct = names.names.count, at = map_add(temporary, &names, t.name);
        if (at < distinct)
            log_tensor_defect(log, &rule_repeated_entry, t.name,
                              "the header lists %s twice, and the last entry wins", t.name.data);
        tensors->items[at] = t;
    }
    tensors->count = names.names.count;
    arena_free(temporary);
}

static void check_layout(container *c, reader_scratch *scratch, const defect_log *log) {
    tensor_list *tensors = &scratch->tensors;
    if (!check_tiling(c, tensors, NULL)) {
        drop_repeated_entries(scratch, log);
        sort_by_offset(scratch);
        check_tiling(c, tensors, log);
        mark_overlaps(tensors);
    }
    for (size_t i = 0; i < tensors->count; i++)
        check_size(&tensors->items[i], log);
    if (c->file->size < c->expected_bytes)
        note_truncation(c, tensors, log);
    else if (c->file->size > c->expected_bytes)
        log_defect(
            log, &rule_trailing_bytes,
            "all tensors are there, but %s after the last one make strict readers refuse the file. Cut it "
            "to %" PRIu64 " bytes; fetching it again will not help",
            plural(log->arena, c->file->size - c->expected_bytes, "byte"), c->expected_bytes);
}

static bool read_safetensors(container *out, reader_scratch *scratch, const defect_log *log) {
    cursor *in = &scratch->cursor;
    uint64_t length = cursor_le(in, LENGTH_BYTES);
    out->header_bytes = LENGTH_BYTES + length;
    if (length > MAX_HEADER_BYTES) {
        log_defect(log, &rule_over_limit, "its header claims %s, and the limit of safetensors is 100,000,000",
                   plural(log->arena, length, "byte"));
        return false;
    }
    if (out->header_bytes > out->file->size) {
        log_defect(
            log, &rule_truncated, "truncated: it ends after %s, inside a header of %s. Fetch this file again",
            plural(log->arena, out->file->size, "byte"), worded(log->arena, put_grouped, out->header_bytes));
        return false;
    }
    cursor_narrow(in, length);
    if (!read_header(out, scratch, log))
        return false;
    check_layout(out, scratch, log);
    return true;
}

const file_format safetensors_format = {"safetensors", recognizes, read_safetensors};
