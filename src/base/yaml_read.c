#include "base/yaml_read.h"

#include <yaml.h>

#include "base/guard.h"
#include "base/json.h"

typedef struct {
    arena *arena;
    yaml_parser_t parser;
    yaml_event_t event;
    const char *problem;
} reader;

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
        r->problem = r->parser.problem;
    }
    yaml_event_type_t type = r->event.type;
    return !r->problem && type != YAML_SEQUENCE_END_EVENT && type != YAML_MAPPING_END_EVENT &&
           type != YAML_STREAM_END_EVENT;
}

static str scalar_text(reader *r) {
    return str_copy(r->arena, (str){(const char *)r->event.data.scalar.value, r->event.data.scalar.length});
}

/* Unquoted numbers, booleans and null are spelt as in JSON. */
static datum read_scalar(reader *r) {
    str text = scalar_text(r);
    if (r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return datum_of_string(text);
    const datum *typed = json_parse(r->arena, text.size == 0 || str_is(text, "~") ? STR("null") : text);
    return typed ? *typed : datum_of_string(text);
}

static datum read_node(reader *r, unsigned depth) {
    if (depth > JSON_MAX_DEPTH) {
        r->problem = "nested more than 128 deep";
    } else if (r->event.type == YAML_SCALAR_EVENT) {
        return read_scalar(r);
    } else if (r->event.type == YAML_SEQUENCE_START_EVENT) {
        LIST(datum) items = {0};
        while (advance(r))
            PUSH(r->arena, items, read_node(r, depth + 1));
        return datum_of_array(items.items, items.count);
    } else if (r->event.type == YAML_MAPPING_START_EVENT) {
        member_list members = {0};
        while (advance(r)) {
            str key = r->event.type == YAML_SCALAR_EVENT ? scalar_text(r) : STR("");
            read_node(r, depth + 1);
            if (advance(r))
                PUSH(r->arena, members, (member){key, read_node(r, depth + 1)});
        }
        return datum_of_object(r->arena, members.items, members.count);
    }
    return (datum){0};
}

const datum *yaml_parse(arena *a, str text, str *problem) {
    arena *scratch = arena_child(a);
    reader *r = NEW(scratch, reader);
    r->arena = a;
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
        *problem = str_format(a, "line %zu, column %zu: %s", r->parser.problem_mark.line + 1,
                              r->parser.problem_mark.column + 1, r->problem);
    arena_free(scratch);
    return result;
}
