#include "store/store.h"

#include "base/pool.h"
#include "base/sort.h"

static int compare_entries(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare_natural(((const store_entry *)a)->name, ((const store_entry *)b)->name);
}

assay_status store_list(store *s, arena *a, const char *folder, store_listing *out, assay_error *err) {
    *out = (store_listing){0};
    TRY(s->methods->list(s, a, folder, out, err));
    size_t visible = 0;
    for (size_t i = 0; i < out->count; i++)
        if (!str_starts(out->items[i].name, "."))
            out->items[visible++] = out->items[i];
    out->count = visible;
    sort_stable(a, out->items, out->count, sizeof *out->items, compare_entries, NULL);
    return ASSAY_OK;
}

bool listing_has(const store_listing *listing, const char *name) {
    str wanted = str_of(name);
    for (size_t i = 0; i < listing->count; i++)
        if (str_equal(listing->items[i].name, wanted))
            return true;
    return false;
}

assay_status store_open(store *s, arena *a, const char *name, const store_file **out, assay_error *err) {
    *out = NULL;
    store_file *file;
    TRY(s->methods->open(s, a, name, &file, err));
    file->name = str_copy(a, str_of(name)).data;
    *out = file;
    return ASSAY_OK;
}

assay_status store_read(const store_file *file, uint64_t offset, size_t size, void *out, assay_error *err) {
    if (offset > file->size || size > file->size - offset)
        return FAIL(err, ASSAY_DAMAGED, "%s: truncated: it ends at byte %" PRIu64, file->name, file->size);
    return size > 0 ? file->store->methods->read(file, offset, size, out, err) : ASSAY_OK;
}

assay_status stream_read(store_stream *stream, const store_file *file, uint64_t offset, size_t size,
                         void *out, assay_error *err) {
    const store_methods *methods = file->store->methods;
    bool is_expected = file == stream->file && stream->end <= file->size && offset < stream->end &&
                       size <= stream->end - offset;
    return is_expected && methods->read_on ? methods->read_on(stream, offset, size, out, err)
                                           : store_read(file, offset, size, out, err);
}

assay_status store_admit(store *s, uint64_t bytes, assay_error *err) {
    while (s->outer)
        s = s->outer;
    return s->methods->admit ? s->methods->admit(s, bytes, err) : ASSAY_OK;
}

str store_recorded_digest(const store_file *file, arena *a) {
    const store_methods *methods = file->store->methods;
    return methods->recorded_digest ? methods->recorded_digest(file, a) : (str){0};
}

void store_cursor(cursor *c, const store_file *file, uint64_t start, uint64_t limit) {
    cursor_open(c, file->store->methods->read_header, file, start, MIN_OF(limit, file->size));
}

assay_status store_read_start(const store_file *file, arena *a, size_t max_bytes, str *out,
                              assay_error *err) {
    size_t size = (size_t)MIN_OF(file->size, max_bytes);
    char *bytes = arena_alloc_unzeroed(a, size + 1, 1);
    bytes[size] = '\0';
    *out = (str){bytes, size};
    return size > 0 ? file->store->methods->read_header(file, 0, size, size, bytes, err) : ASSAY_OK;
}

size_t store_workers(const store *s, uint64_t requested, size_t tasks) {
    return pool_workers(requested > 0 ? requested : s->parallel_reads, tasks);
}

bool name_stays_inside(str name) {
    if (name.size == 0 || name.data[0] == '/' || memchr(name.data, '\0', name.size) ||
        memchr(name.data, '\\', name.size))
        return false;
    for (str step; str_split(&name, '/', &step);)
        if (str_is(step, ".."))
            return false;
    return true;
}

const char *path_join(arena *a, const char *folder, const char *name) {
    bool needs_slash = folder[0] != '\0' && name[0] != '\0' && !str_ends(str_of(folder), "/");
    return str_format(a, "%s%s%s", folder, needs_slash ? "/" : "", name).data;
}
