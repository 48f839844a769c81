/* The small tensors in which some schemes keep a shape or settings. */
#include "base/bytes.h"
#include "packing/scheme.h"

#define MAX_RECORD_BYTES (64 * KIB)

/* The same for one module in every layer and expert. A number that ends the module's name is kept: it is a
 * place in a sequence, as in mlp.0 and mlp.2, whose shapes are each other's transpose. */
static str kind_of_record(const packed *p, survey *s) {
    builder b = {.arena = s->arena};
    str leaf = str_after_last(s->module, '.');
    for (size_t i = 0; i < s->module.size - leaf.size; i++)
        if (!is_digit(s->module.data[i]))
            put_char(&b, s->module.data[i]);
    put(&b, leaf);
    put_shape(&b, p->part[PART_CODES]->shape);
    put_shape(&b, p->part[PART_RECORD]->shape);
    return builder_str(&b);
}

static str fetch(const tensor *t, survey *s) {
    char *bytes = arena_alloc(s->arena, (size_t)t->bytes + 1, 1);
    s->status = store_read(t->container->file, t->offset, (size_t)t->bytes, bytes, s->err);
    return s->status == ASSAY_OK ? (str){bytes, (size_t)t->bytes} : (str){0};
}

str read_record(const packed *p, survey *s) {
    const tensor *t = p->part[PART_RECORD];
    if (!t || t->unreadable || t->strides || t->bytes > MAX_RECORD_BYTES || s->status != ASSAY_OK)
        return (str){0};
    if (t->container->file->store->efficient_read_bytes == 0)
        return fetch(t, s);

    /* Where each read is a round trip, one record speaks for all of its kind. */
    size_t at = map_add(s->arena, &s->record_kinds, kind_of_record(p, s));
    if (at == s->records.count)
        PUSH(s->arena, s->records, fetch(t, s));
    return s->records.items[at];
}

bool read_shape_record(const packed *p, survey *s, shape *out) {
    const tensor *t = p->part[PART_RECORD];
    size_t width = has_type(t, TYPE_I64) ? 8 : has_type(t, TYPE_I32) ? 4 : 0;
    str bytes = width > 0 ? read_record(p, s) : (str){0};
    size_t rank = width > 0 ? bytes.size / width : 0;
    if (rank < 2 || rank > MAX_RANK)
        return false;
    uint64_t *dims = NEW_ARRAY(s->arena, uint64_t, rank);
    for (size_t i = 0; i < rank; i++)
        dims[i] = width == 8 ? load_le64(bytes.data + 8 * i) : load_le32(bytes.data + 4 * i);
    *out = (shape){dims, rank};
    return shape_is_packable(*out);
}

bool set_stated_shape(packed *p, survey *s, const datum *extents) {
    size_t rank = MIN_OF(datum_item_count(extents), MAX_RANK);
    uint64_t *dims = NEW_ARRAY(s->arena, uint64_t, rank);
    for (size_t i = 0; i < rank; i++)
        dims[i] = datum_count_or(&extents->items[i], 0);
    shape stated = {dims, rank};
    if (rank == 0 || !shape_is_packable(stated))
        return false;
    set_shape(p, stated);
    return true;
}
