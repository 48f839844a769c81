#include "base/datum.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"

datum datum_of_count(arena *a, uint64_t count) {
    if (count <= INT64_MAX)
        return datum_of_integer((int64_t)count);
    return (datum){.kind = DATUM_BIG_INTEGER, .string = str_format(a, "%" PRIu64, count)};
}

/* Up to this many members, comparing keys is quicker than making a table of them. */
#define FEW_MEMBERS 16

static size_t position_of(const member *members, size_t count, str key) {
    size_t at = 0;
    while (at < count && !str_equal(members[at].key, key))
        at++;
    return at;
}

datum datum_of_object(arena *a, member *members, size_t count) {
    arena *scratch = count > FEW_MEMBERS ? arena_child(a) : NULL;
    name_map keys = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        str key = members[i].key;
        size_t at = scratch ? map_add(scratch, &keys, key) : position_of(members, distinct, key);
        members[at] = members[i];
        distinct += at == distinct;
    }
    arena_free(scratch);
    return (datum){.kind = DATUM_OBJECT, .members = members, .count = distinct};
}

const datum *datum_member(const datum *object, str key) {
    if (!datum_is(object, DATUM_OBJECT))
        return NULL;
    size_t at = position_of(object->members, object->count, key);
    return at < object->count ? &object->members[at].value : NULL;
}

const datum *datum_get(const datum *object, const char *key) {
    return datum_member(object, str_of(key));
}

const datum *datum_at(const datum *array, size_t index) {
    return index < datum_item_count(array) ? &array->items[index] : NULL;
}

const datum *datum_path(const datum *root, str path) {
    for (str step; root && path.data;) {
        const datum *whole = datum_member(root, path);
        if (whole)
            return whole;
        uint64_t index;
        str_split(&path, '.', &step);
        bool indexes = root->kind == DATUM_ARRAY && str_to_count(step, &index);
        root = indexes ? datum_at(root, (size_t)index) : datum_member(root, step);
    }
    return root;
}

datum datum_with(arena *a, const datum *root, str path, datum value) {
    str step = path, rest = {0};
    if (!datum_member(root, path)) {
        rest = path;
        str_split(&rest, '.', &step);
    }
    if (rest.data)
        value = datum_with(a, datum_path(root, step), rest, value);

    uint64_t index;
    if (str_to_count(step, &index) && index < datum_item_count(root)) {
        datum *items = arena_copy(a, root->items, root->count, sizeof *items);
        items[index] = value;
        return datum_of_array(items, root->count);
    }
    size_t count = datum_member_count(root);
    member *members = NEW_ARRAY(a, member, count + 1);
    for (size_t i = 0; i < count; i++)
        members[i] = root->members[i]; /* NOLINT(clang-analyzer-core.NullDereference): it has `count` */
    members[count] = (member){str_copy(a, step), value};
    return datum_of_object(a, members, count + 1);
}

bool datum_to_integer(const datum *d, int64_t *out) {
    if (datum_is(d, DATUM_INTEGER))
        *out = d->integer;
    else if (datum_is(d, DATUM_REAL) && fabs(d->real) < 0x1p63 && (double)(int64_t)d->real == d->real)
        *out = (int64_t)d->real;
    else
        return false;
    return true;
}

bool datum_to_real(const datum *d, double *out) {
    if (datum_is(d, DATUM_REAL))
        *out = d->real;
    else if (datum_is(d, DATUM_INTEGER))
        *out = (double)d->integer;
    else if (datum_is(d, DATUM_BIG_INTEGER))
        *out = strtod(d->string.data, NULL);
    else
        return false;
    return true;
}

uint64_t datum_count_or(const datum *d, uint64_t fallback) {
    int64_t integer;
    return datum_to_integer(d, &integer) && integer >= 0 ? (uint64_t)integer : fallback;
}

bool datum_bool_or(const datum *d, bool fallback) {
    return datum_is(d, DATUM_BOOL) ? d->boolean : fallback;
}

str datum_string(const datum *d) {
    return datum_is(d, DATUM_STRING) ? d->string : (str){0};
}

static bool items_equal(arena *scratch, const datum *a, const datum *b) {
    for (size_t i = 0; i < a->count; i++)
        if (!datum_equal(scratch, &a->items[i], &b->items[i]))
            return false;
    return true;
}

static bool members_equal(arena *scratch, const datum *a, const datum *b) {
    name_map keys = {0};
    for (size_t i = 0; i < b->count; i++)
        map_add(scratch, &keys, b->members[i].key);
    for (size_t i = 0; i < a->count; i++) {
        size_t at = map_find(&keys, a->members[i].key);
        if (at == NOT_FOUND || !datum_equal(scratch, &a->members[i].value, &b->members[at].value))
            return false;
    }
    return true;
}

bool datum_equal(arena *scratch, const datum *a, const datum *b) {
    double x, y;
    if (!a || !b)
        return a == b;
    if ((a->kind == DATUM_REAL || b->kind == DATUM_REAL) && datum_to_real(a, &x) && datum_to_real(b, &y))
        return x == y || (isnan(x) && isnan(y));
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case DATUM_BOOL: return a->boolean == b->boolean;
    case DATUM_INTEGER: return a->integer == b->integer;
    case DATUM_BIG_INTEGER:
    case DATUM_STRING: return str_equal(a->string, b->string);
    case DATUM_ARRAY: return a->count == b->count && items_equal(scratch, a, b);
    case DATUM_OBJECT: return a->count == b->count && members_equal(scratch, a, b);
    case DATUM_UNREAD_ARRAY: return a->count == b->count;
    default: return true;
    }
}
