#include "base/yaml_read.h"

#include <yaml.h>

#include "base/guard.h"
#include "base/json.h"
#include "base/map.h"

/* A few lines of aliases can stand for any number of values. This bounds their count plus their text. */
#define MAX_REPEATED (4 * MIB)

typedef struct {
    arena *arena, *scratch;
    yaml_parser_t parser;
    yaml_event_t event;
    name_map anchors;
    LIST(datum) anchored; /* numbered as `anchors` */
    size_t repeated;
    const char *problem;
    yaml_mark_t problem_mark;
} reader;

static void fail(reader *r, const char *problem, yaml_mark_t mark) {
    if (r->problem)
        return;
    r->problem = problem;
    r->problem_mark = mark;
}

static void release_reader(void *resource) {
    reader *r = resource;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

/* False at the end of the enclosing collection, and on failure. */
static bool advance(reader *r) {
    yaml_event_delete(&r->event);
    if (!r->problem && !yaml_parser_parse(&r->parser, &r->event)) {
        if (r->parser.error == YAML_MEMORY_ERROR)
            guard_out_of_memory();
        fail(r, r->parser.problem, r->parser.problem_mark);
    }
    yaml_event_type_t type = r->event.type;
    return !r->problem && type != YAML_SEQUENCE_END_EVENT && type != YAML_MAPPING_END_EVENT &&
           type != YAML_STREAM_END_EVENT;
}

static str scalar_text(reader *r) {
    return str_copy(r->arena, (str){(const char *)r->event.data.scalar.value, r->event.data.scalar.length});
}

/* Unquoted numbers are spelt as in JSON. So are booleans and null, but in any case. */
static datum read_scalar(reader *r) {
    static const char *const words[] = {"true", "false", "null"};
    str text = scalar_text(r), spelling = text.size == 0 || str_is(text, "~") ? STR("null") : text;
    if (r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return datum_of_string(text);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        spelling = str_is_caseless(text, words[i]) ? str_of(words[i]) : spelling;
    const datum *typed = json_parse(r->arena, spelling);
    return typed ? *typed : datum_of_string(text);
}

/* Holds a value that an alias repeats to the limits, as if it were written out at `depth`. */
static void admit_repeat(reader *r, const datum *value, unsigned depth) {
    r->repeated +=
        1 + (value->kind == DATUM_STRING || value->kind == DATUM_BIG_INTEGER ? value->string.size : 0);
    if (r->repeated > MAX_REPEATED)
        fail(r, "its aliases repeat more than the limit of 4 MiB", r->event.start_mark);
    if (depth > JSON_MAX_DEPTH)
        fail(r, JSON_TOO_DEEP, r->event.start_mark);
    for (size_t i = 0; i < datum_item_count(value) && !r->problem; i++)
        admit_repeat(r, &value->items[i], depth + 1);
    for (size_t i = 0; i < datum_member_count(value) && !r->problem; i++) {
        r->repeated += value->members[i].key.size;
        admit_repeat(r, &value->members[i].value, depth + 1);
    }
}

static datum read_alias(reader *r, unsigned depth) {
    size_t at = map_find(&r->anchors, str_of((const char *)r->event.data.alias.anchor));
    if (at >= r->anchored.count) {
        fail(r, "an alias has no anchor before it", r->event.start_mark);
        return (datum){0};
    }
    admit_repeat(r, &r->anchored.items[at], depth);
    return r->anchored.items[at];
}

static datum read_node(reader *r, unsigned depth);

static datum read_sequence(reader *r, unsigned depth) {
    LIST(datum) items = {0};
    while (advance(r))
        PUSH(r->arena, items, read_node(r, depth + 1));
    return datum_of_array(items.items, items.count);
}

static void add_members(reader *r, member_list *to, const member *members, size_t count) {
    for (size_t i = 0; i < count; i++)
        PUSH(r->arena, *to, members[i]);
}

/* The value of `<<`. A later member overrides an earlier one, and of several mappings the first
 * should win. */
static void merge(reader *r, member_list *into, const datum *value, yaml_mark_t mark) {
    bool is_list = value->kind == DATUM_ARRAY;
    for (size_t i = is_list ? value->count : 1; i-- > 0;) {
        const datum *mapping = is_list ? &value->items[i] : value;
        if (mapping->kind == DATUM_OBJECT)
            add_members(r, into, mapping->members, mapping->count);
        else
            fail(r, "<< takes a mapping, or a list of them", mark);
    }
}

static datum read_mapping(reader *r, unsigned depth) {
    member_list members = {0}, merged = {0};
    while (advance(r)) {
        str key = r->event.type == YAML_SCALAR_EVENT ? scalar_text(r) : STR("");
        bool merges = str_is(key, "<<") && r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        yaml_mark_t mark = r->event.start_mark;
        read_node(r, depth + 1);
        if (!advance(r))
            break;
        datum value = read_node(r, depth + 1);
        if (merges)
            merge(r, &merged, &value, mark);
        else
            PUSH(r->arena, members, (member){key, value});
    }
    if (merged.count > 0) {
        add_members(r, &merged, members.items, members.count);
        members = merged;
    }
    return datum_of_object(r->arena, members.items, members.count);
}

/* The event that holds a name is gone by the end of its node. Absent if there is none. */
static str keep_anchor(reader *r, const yaml_char_t *name) {
    return name ? str_copy(r->scratch, str_of((const char *)name)) : (str){0};
}

static datum anchor_as(reader *r, str name, datum value) {
    if (!name.data)
        return value;
    size_t at = map_add(r->scratch, &r->anchors, name);
    if (at >= r->anchored.count)
        PUSH(r->scratch, r->anchored, value);
    else
        r->anchored.items[at] = value;
    return value;
}

static datum read_node(reader *r, unsigned depth) {
    if (depth > JSON_MAX_DEPTH)
        fail(r, JSON_TOO_DEEP, r->event.start_mark);
    str name;
    switch (r->problem ? YAML_NO_EVENT : r->event.type) {
    case YAML_ALIAS_EVENT: return read_alias(r, depth);
    case YAML_SCALAR_EVENT: return anchor_as(r, keep_anchor(r, r->event.data.scalar.anchor), read_scalar(r));
    case YAML_SEQUENCE_START_EVENT:
        name = keep_anchor(r, r->event.data.sequence_start.anchor);
        return anchor_as(r, name, read_sequence(r, depth));
    case YAML_MAPPING_START_EVENT:
        name = keep_anchor(r, r->event.data.mapping_start.anchor);
        return anchor_as(r, name, read_mapping(r, depth));
    default: return (datum){0};
    }
}

/* libyaml places a fault of encoding by its byte alone. */
static str describe_problem(const reader *r) {
    if (r->parser.error == YAML_READER_ERROR)
        return str_format(r->arena, "byte %zu: %s. Save it as UTF-8", r->parser.problem_offset, r->problem);
    return str_format(r->arena, "line %zu, column %zu: %s", r->problem_mark.line + 1,
                      r->problem_mark.column + 1, r->problem);
}

const datum *yaml_parse(arena *a, str text, str *problem) {
    arena *scratch = arena_child(a);
    reader *r = NEW(scratch, reader);
    *r = (reader){.arena = a, .scratch = scratch};
    if (!yaml_parser_initialize(&r->parser))
        guard_out_of_memory();
    arena_defer(scratch, release_reader, r);
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)text.data, text.size);

    while (advance(r) &&
           (r->event.type == YAML_STREAM_START_EVENT || r->event.type == YAML_DOCUMENT_START_EVENT))
        continue;
    datum root = read_node(r, 0);
    const datum *result = r->problem ? NULL : datum_keep(a, root);
    if (r->problem)
        *problem = describe_problem(r);
    arena_free(scratch);
    return result;
}
