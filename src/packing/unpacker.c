#include "packing/unpacker.h"

#include "codec/values.h"

static void release_downloads(void *resource) {
    unpacker *u = resource;
    for (size_t role = 0; role < PART_COUNT; role++)
        download_release(&u->downloads[role]);
}

unpacker *unpacker_make(arena *a) {
    unpacker *u = NEW(a, unpacker);
    *u = (unpacker){.arena = a, .codes = ISA_CHOOSE(packed_codes), .values = ISA_CHOOSE(packed_values)};
    for (size_t role = 0; role < PART_COUNT; role++)
        u->windows[role].arena = a;
    arena_defer(a, release_downloads, u);
    float **buffers[] = {&u->numbers, &u->scales, &u->zeros, &u->offsets, &u->batch};
    size_t size = (RUN_VALUES + RUN_SLACK) * sizeof(float);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        *buffers[i] = memset(buffer_room(a, &(buffer){0}, size), 0, size);
    u->sums = buffer_room(a, &(buffer){0}, RUNNING_SUMS_BYTES);
    return u;
}

void unpacker_begin(unpacker *u, const packed *p, assay_error *err) {
    u->p = p;
    u->err = err;
    u->decoder = NULL;
    u->groups = NULL;
    u->tile_group = 0;
    u->band.columns = (range){0};
    memset(u->read_limits, 0, sizeof u->read_limits);
}

static const char *in_download(const unpacker *u, part_role role, range bytes) {
    const tensor *t = u->p->part[role];
    const window *w = u->downloads[role] ? download_window(u->downloads[role]) : NULL;
    uint64_t offset = t->offset + bytes.start;
    return w && window_holds(w, t->container->file, offset, bytes.end - bytes.start)
               ? w->bytes + (offset - w->offset)
               : NULL;
}

assay_status unpacker_hold(unpacker *u, part_role role, range bytes) {
    const tensor *t = u->p->part[role];
    const char *unused;
    if (t->container->file->store->efficient_read_bytes == 0)
        return unpacker_fetch(u, role, bytes, &unused);
    return in_download(u, role, bytes)
               ? ASSAY_OK
               : download_hold(&u->downloads[role], t->container->file, t->offset + bytes.start,
                               bytes.end - bytes.start, u->err);
}

assay_status unpacker_fetch(unpacker *u, part_role role, range bytes, const char **out) {
    const tensor *t = u->p->part[role];
    const store_file *file = t->container->file;
    uint64_t size = bytes.end - bytes.start;
    *out = in_download(u, role, bytes);
    if (*out)
        return ASSAY_OK;
    if (!window_holds(&u->windows[role], file, t->offset + bytes.start, size)) {
        uint64_t ahead = MIN_OF(u->read_limits[role], bytes.start + best_read_bytes(file));
        size = MAX_OF(bytes.end, ahead) - bytes.start;
    }
    return window_fetch(&u->windows[role], file, t->offset + bytes.start, size, out, u->err);
}

assay_status unpacker_floats(unpacker *u, part_role role, const type_info *type, range elements, float *out) {
    const char *stored;
    TRY(unpacker_fetch(u, role, (range){elements.start * type->block_bytes, elements.end * type->block_bytes},
                       &stored));
    decode_floats(type, stored, elements.end - elements.start, out);
    return ASSAY_OK;
}
