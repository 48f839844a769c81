#include "analysis/digests.h"

#include "analysis/hashing.h"
#include "base/sort.h"
#include "packing/reader.h"

static void put_netstring(builder *b, str field) {
    put_count(b, field.size);
    put_char(b, ':');
    put(b, field);
    put_char(b, ',');
}

static int by_name(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare((*(const tensor_digest *const *)a)->name, (*(const tensor_digest *const *)b)->name);
}

static assay_status digest_of_digests(arena *a, hash_algorithm algorithm, digests *d, assay_error *err) {
    const tensor_digest **sorted = NEW_ARRAY(a, const tensor_digest *, d->tensors.count);
    for (size_t i = 0; i < d->tensors.count; i++)
        sorted[i] = &d->tensors.items[i];
    sort_stable(a, sorted, d->tensors.count, sizeof *sorted, by_name, NULL);
    hasher *h;
    TRY(hasher_make(a, algorithm, &h, err));
    hasher_begin(h, 0);
    builder record = {.arena = a}, dims = {.arena = a};
    for (size_t i = 0; i < d->tensors.count; i++) {
        const tensor *t = sorted[i]->tensor;
        record.size = dims.size = 0;
        for (size_t axis = 0; axis < t->shape.rank; axis++) {
            put_separator(&dims, ",");
            put_count(&dims, t->shape.dims[axis]);
        }
        put_netstring(&record, t->name);
        put_netstring(&record, str_of(t->type->name));
        put_netstring(&record, builder_str(&dims));
        put_netstring(&record, sorted[i]->digest);
        hasher_add(h, record.data, record.size);
    }
    d->model = hasher_end(h, NEW_ARRAY(a, char, MAX_DIGEST_DIGITS + 1));
    return ASSAY_OK;
}

/* Tied weights are one stretch of the file under two names, and come one after the other. */
static bool has_same_bytes(const tensor *a, const tensor *b) {
    return a->container == b->container && a->offset == b->offset && a->bytes == b->bytes && !a->strides &&
           !b->strides;
}

assay_status digest_model(arena *a, const model *m, const digest_options *options, digests *out,
                          assay_error *err) {
    *out = (digests){0};
    hash_item *items = arena_alloc_unzeroed(a, m->tensors.count, sizeof *items);
    size_t count = 0;
    size_t *item_of_row = NEW_ARRAY(a, size_t, m->tensors.count);
    for (size_t i = 0; i < m->tensors.count; i++) {
        const tensor *t = m->tensors.items[i];
        if (options->match && !glob_matches(options->match, t->name))
            continue;
        tensor_digest row = {t->name, .unreadable = tensor_unreadable(t), .tensor = t};
        if (row.unreadable)
            out->unreadable_count++;
        else if (count == 0 || !has_same_bytes(items[count - 1].tensor, t))
            items[count++] = (hash_item){t, MIN_OF(t->bytes, options->most_bytes), options->algorithm};
        item_of_row[out->tensors.count] = count - 1;
        PUSH(a, out->tensors, row);
    }
    TRY(hash_items(a, m->store, items, count, options->threads, err));
    for (size_t i = 0; i < out->tensors.count; i++)
        if (!out->tensors.items[i].unreadable)
            out->tensors.items[i].digest = items[item_of_row[i]].digest;
    bool is_whole = !m->partial && out->unreadable_count == 0 && out->tensors.count == m->tensors.count;
    return is_whole && m->tensors.count > 0 ? digest_of_digests(a, options->algorithm, out, err) : ASSAY_OK;
}
