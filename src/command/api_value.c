/* The public functions on a result's fields. They are read back from its JSON, so that a command still
 * describes its answer once. An assay_value is a datum. */
#include <math.h>

#include "base/json.h"
#include "command/entry.h"

typedef struct {
    datum root;
    arena *arena;
} fields;

typedef struct {
    const assay_result *result;
    arena *arena;
    fields *fields;
} collecting;

/* Out of memory here jumps to the guard of assay_result_write, which is the library's own. */
static bool collect(void *json, const char *bytes, size_t size) {
    put(json, (str){bytes, size});
    return true;
}

static assay_status read_fields(void *context, assay_error *err) {
    collecting *c = context;
    c->arena = arena_create();
    builder json = {.arena = arena_child(c->arena)};
    TRY(assay_result_write(c->result, &(assay_output){ASSAY_JSON, .write = collect, .context = &json}, err));
    const datum *root = json_parse_own(c->arena, builder_str(&json));
    if (!root)
        return FAIL(err, ASSAY_USAGE, "this result has no fields");
    arena_free(json.arena);
    c->fields = arena_copy(c->arena, &(fields){*root, c->arena}, 1, sizeof(fields));
    return ASSAY_OK;
}

assay_status assay_result_fields(assay_value **out, const assay_result *result, assay_error *err) {
    collecting c = {.result = result};
    assay_status status = enter_library(read_fields, &c, NULL, err);
    if (status != ASSAY_OK)
        arena_free(c.arena);
    *out = (assay_value *)c.fields;
    return status;
}

void assay_value_free(assay_value *root) {
    if (root)
        arena_free(((fields *)root)->arena);
}

static const datum *datum_of(const assay_value *value) {
    return (const datum *)value;
}

static const member *member_at(const assay_value *value, size_t index) {
    return index < datum_member_count(datum_of(value)) ? &datum_of(value)->members[index] : NULL;
}

assay_kind assay_value_kind(const assay_value *value) {
    static const assay_kind kinds[] = {
        [DATUM_BOOL] = ASSAY_BOOL,     [DATUM_INTEGER] = ASSAY_NUMBER, [DATUM_BIG_INTEGER] = ASSAY_NUMBER,
        [DATUM_REAL] = ASSAY_NUMBER,   [DATUM_STRING] = ASSAY_STRING,  [DATUM_ARRAY] = ASSAY_ARRAY,
        [DATUM_OBJECT] = ASSAY_OBJECT,
    };
    return value ? kinds[datum_of(value)->kind] : ASSAY_NULL;
}

const assay_value *assay_value_get(const assay_value *value, const char *dotted_path) {
    return (const assay_value *)datum_path(datum_of(value), str_of(dotted_path));
}

size_t assay_value_count(const assay_value *value) {
    return datum_item_count(datum_of(value)) + datum_member_count(datum_of(value));
}

const assay_value *assay_value_at(const assay_value *value, size_t index) {
    const member *m = member_at(value, index);
    return (const assay_value *)(m ? &m->value : datum_at(datum_of(value), index));
}

const char *assay_value_key(const assay_value *value, size_t index) {
    const member *m = member_at(value, index);
    return m ? m->key.data : NULL;
}

const char *assay_value_string(const assay_value *value) {
    return datum_string(datum_of(value)).data;
}

bool assay_value_bool(const assay_value *value) {
    return datum_bool_or(datum_of(value), false);
}

double assay_value_real(const assay_value *value) {
    double real;
    if (datum_to_real(datum_of(value), &real))
        return real;
    str word = datum_string(datum_of(value));
    return str_is(word, "Infinity") ? INFINITY : str_is(word, "-Infinity") ? -INFINITY : NAN;
}

int64_t assay_value_integer(const assay_value *value, int64_t fallback) {
    int64_t integer;
    return datum_to_integer(datum_of(value), &integer) ? integer : fallback;
}
