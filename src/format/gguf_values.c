#include "format/gguf_values.h"

#include "base/checked.h"
#include "format/damage.h"
#include "format/gguf.h"

const rule rule_gguf_refused = {"gguf-refused", SEVERITY_ERROR};

static const gguf_limit string_limit = {"a string", "byte", 128 * MIB, &rule_bad_header};
static const gguf_limit array_limit = {"an array", "item", 1 << 30, &rule_bad_header}; /* ggml's own */

#define MAX_NESTING 16
#define MAX_ITEMS_BUILT 16000000
#define STRINGS_PER_MARK 1024

typedef enum { UNSIGNED, SIGNED, REAL, BOOLEAN, STRING, ARRAY } value_class;

typedef struct {
    char name[8], array_name[12];
    value_class class;
    uint8_t width; /* 0 if it varies */
} value_type;

#define VALUE_TYPE(name, class, width)                                                                       \
    { name, name "[]", class, width }

/* In the order of their numbers in the file. */
static const value_type value_types[] = {
    VALUE_TYPE("u8", UNSIGNED, 1), VALUE_TYPE("i8", SIGNED, 1),    VALUE_TYPE("u16", UNSIGNED, 2),
    VALUE_TYPE("i16", SIGNED, 2),  VALUE_TYPE("u32", UNSIGNED, 4), VALUE_TYPE("i32", SIGNED, 4),
    VALUE_TYPE("f32", REAL, 4),    VALUE_TYPE("bool", BOOLEAN, 1), VALUE_TYPE("string", STRING, 0),
    VALUE_TYPE("array", ARRAY, 0), VALUE_TYPE("u64", UNSIGNED, 8), VALUE_TYPE("i64", SIGNED, 8),
    VALUE_TYPE("f64", REAL, 8),
};

struct gguf_array {
    const value_type *type;
    uint64_t count, offset, end;
    LIST(uint64_t) marks; /* the offset of every STRINGS_PER_MARK-th item, where widths vary */
};

gguf_parser gguf_parser_make(arena *a, cursor *in, const container *c) {
    return (gguf_parser){
        .in = in, .arena = a, .big_endian = c->big_endian, .count_width = c->version == 1 ? 4 : 8};
}

void gguf_stop(gguf_parser *p, const rule *r, const char *problem) {
    if (!cursor_ok(p->in))
        return;
    p->stopped_by = r;
    p->problem = problem;
    cursor_fail(p->in, CURSOR_STOPPED);
}

uint64_t gguf_refuse_count(gguf_parser *p, const gguf_limit *limit, uint64_t count) {
    arena *a = p->arena;
    gguf_stop(p, limit->rule,
              str_format(a, "%s claims %s, and the limit is %s", limit->holder, plural(a, count, limit->noun),
                         worded(a, put_grouped, limit->most))
                  .data);
    return 0;
}

static inline uint64_t read_length(gguf_parser *p) {
    return gguf_within(p, &string_limit, gguf_count(p));
}

static inline str take_string(gguf_parser *p) {
    return cursor_take(p->in, (size_t)read_length(p));
}

str gguf_string(gguf_parser *p) {
    return str_copy(p->arena, take_string(p));
}

/* A vocabulary is nearly all of a header, so the strings within the window get a loop of their own. */
static uint64_t skip_buffered_strings(cursor *c, uint64_t count) {
    const char *at = c->at, *end = c->end;
    for (; count > 0 && end - at >= 8; count--) {
        uint64_t length = load_le64(at);
        if (length > (uint64_t)(end - at - 8))
            break;
        at += 8 + length;
    }
    c->at = at;
    return count;
}

static void skip_strings(gguf_parser *p, uint64_t count) {
    bool usual_layout = !p->big_endian && p->count_width == 8;
    for (; cursor_ok(p->in); count--) {
        count = usual_layout ? skip_buffered_strings(p->in, count) : count;
        if (count == 0)
            return;
        cursor_skip(p->in, read_length(p));
    }
}

static const value_type *read_type(gguf_parser *p) {
    uint64_t id = gguf_number(p, 4);
    if (id < COUNT_OF(value_types))
        return &value_types[id];
    gguf_stop(p, &rule_bad_header, str_format(p->arena, "there is no value type %" PRIu64, id).data);
    return &value_types[0];
}

/* Stops unless the items could fit in what is left of the file. */
static struct gguf_array read_array_head(gguf_parser *p, unsigned depth) {
    struct gguf_array array = {.type = read_type(p)};
    array.count = gguf_within(p, &array_limit, gguf_count(p));
    array.offset = cursor_offset(p->in);
    p->saw_nested_array |= array.type->class == ARRAY;
    if (depth >= MAX_NESTING)
        gguf_stop(p, &rule_over_limit, "arrays are nested past the limit of 16 levels");
    else if (array.count * (array.type->width ? array.type->width : p->count_width) > cursor_left(p->in))
        cursor_fail(p->in, CURSOR_PAST_END);
    array.count = cursor_ok(p->in) ? array.count : 0;
    return array;
}

static void skip_items(gguf_parser *p, const value_type *type, uint64_t count, unsigned depth) {
    if (type->class == STRING)
        skip_strings(p, count);
    else if (type->class != ARRAY)
        cursor_skip(p->in, count * type->width);
    for (uint64_t i = 0; type->class == ARRAY && i < count && cursor_ok(p->in); i++) {
        struct gguf_array inner = read_array_head(p, depth + 1);
        skip_items(p, inner.type, inner.count, depth + 1);
    }
}

static datum read_items(gguf_parser *p, const value_type *type, uint64_t count, unsigned depth);

static datum read_value(gguf_parser *p, const value_type *type, unsigned depth) {
    if (type->class == STRING)
        return datum_of_string(gguf_string(p));
    if (type->class == ARRAY) {
        struct gguf_array inner = read_array_head(p, depth + 1);
        return read_items(p, inner.type, inner.count, depth + 1);
    }
    uint64_t bits = gguf_number(p, type->width), sign = (uint64_t)1 << (8u * type->width - 1) % 64;
    switch (type->class) {
    case UNSIGNED: return datum_of_count(p->arena, bits);
    case SIGNED: return datum_of_integer((int64_t)((bits ^ sign) - sign));
    case BOOLEAN: return datum_of_bool(bits != 0);
    default:
        if (type->width == 8)
            return datum_of_real(double_from_bits(bits));
        return (datum){DATUM_REAL, .single_precision = true, .real = (double)float_from_bits((uint32_t)bits)};
    }
}

static datum read_items(gguf_parser *p, const value_type *type, uint64_t count, unsigned depth) {
    if (count > MAX_ITEMS_BUILT - p->items_built) {
        gguf_stop(p, &rule_over_limit, "more items than the limit of 16 million would be held at once");
        return datum_of_array(NULL, 0);
    }
    p->items_built += (size_t)count;
    datum *items = NEW_ARRAY(p->arena, datum, (size_t)count);
    for (uint64_t i = 0; i < count && cursor_ok(p->in); i++)
        items[i] = read_value(p, type, depth);
    return datum_of_array(items, (size_t)count);
}

static const struct gguf_array *leave_unread(gguf_parser *p, struct gguf_array array) {
    uint64_t step = array.type->width ? array.count : STRINGS_PER_MARK;
    for (uint64_t done = 0; done < array.count && cursor_ok(p->in); done += step) {
        PUSH(p->arena, array.marks, cursor_offset(p->in));
        skip_items(p, array.type, MIN_OF(step, array.count - done), 0);
    }
    array.end = cursor_offset(p->in);
    return arena_copy(p->arena, &array, 1, sizeof array);
}

void gguf_array_place(const file_key *unread, uint64_t *start, uint64_t *end) {
    *start = unread->unread->offset;
    *end = unread->unread->end;
}

file_key gguf_key(gguf_parser *p) {
    file_key key = {.name = gguf_string(p)};
    const value_type *type = read_type(p);
    if (type->class != ARRAY) {
        key.type = type->name;
        key.value = read_value(p, type, 0);
        return key;
    }
    struct gguf_array array = read_array_head(p, 0);
    key.type = array.type->array_name;
    if (array.count <= GGUF_SHORT_ARRAY) {
        key.value = read_items(p, array.type, array.count, 0);
    } else {
        key.value = (datum){DATUM_UNREAD_ARRAY, .count = (size_t)array.count};
        key.unread = leave_unread(p, array);
    }
    return key;
}

static assay_status outcome_of_rereading(const gguf_parser *p, const container *c, const file_key *key,
                                         assay_error *err) {
    if (p->in->state == CURSOR_UNREADABLE)
        return err->status;
    if (!cursor_ok(p->in))
        return FAIL(err, ASSAY_DAMAGED, "%s: %s: %s", c->file->name, key->name.data,
                    p->problem ? p->problem : "the file changed while it was being read");
    return ASSAY_OK;
}

assay_status gguf_array_read(arena *a, const container *c, const file_key *key, uint64_t first,
                             uint64_t count, datum *out, assay_error *err) {
    const struct gguf_array *array = key->unread;
    uint64_t total = array ? array->count : datum_item_count(&key->value);
    count = first < total ? MIN_OF(count, total - first) : 0;
    if (!array || count == 0) {
        *out = datum_of_array(datum_at(&key->value, (size_t)first), (size_t)count);
        return ASSAY_OK;
    }
    arena *scratch = arena_child(a);
    cursor in = cursor_make(scratch, err);
    gguf_parser p = gguf_parser_make(a, &in, c);
    uint64_t mark = array->type->width ? 0 : first / STRINGS_PER_MARK;
    store_cursor(&in, c->file, array->marks.items[mark], c->header_bytes);
    skip_items(&p, array->type, first - mark * STRINGS_PER_MARK, 0);
    *out = read_items(&p, array->type, count, 0);
    arena_free(scratch);
    return outcome_of_rereading(&p, c, key, err);
}

assay_status gguf_strings_visit(arena *a, const container *c, const file_key *key, string_visitor visit,
                                void *context, assay_error *err) {
    const struct gguf_array *array = key->unread;
    for (size_t i = 0; i < datum_item_count(&key->value) && key->value.items[i].kind == DATUM_STRING; i++)
        if (!visit(context, i, key->value.items[i].string))
            break;
    if (!array || array->type->class != STRING)
        return ASSAY_OK;
    arena *scratch = arena_child(a);
    cursor in = cursor_make(scratch, err);
    gguf_parser p = gguf_parser_make(a, &in, c);
    store_cursor(&in, c->file, array->offset, c->header_bytes);
    for (uint64_t i = 0; i < array->count; i++) {
        str text = take_string(&p);
        if (!cursor_ok(&in) || !visit(context, i, text))
            break;
    }
    arena_free(scratch);
    return outcome_of_rereading(&p, c, key, err);
}
