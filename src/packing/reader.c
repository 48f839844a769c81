#include "packing/reader.h"

#include "base/checked.h"
#include "codec/byte_order.h"
#include "codec/values.h"
#include "packing/decode.h"
#include "packing/view.h"

#define LARGEST_BLOCK 256 /* values */

typedef struct {
    char *bytes;
    size_t capacity;
} buffer;

struct weight_reader {
    arena *arena;
    window window;
    buffer swapped, gathered;
    const tensor *band_of; /* what `gathered` holds */
    band band;
    unpacker *unpacker;
};

weight_reader *weight_reader_make(arena *a) {
    weight_reader *r = NEW(a, weight_reader);
    r->arena = r->window.arena = a;
    return r;
}

static char *with_room(arena *a, buffer *b, size_t size) {
    if (size > b->capacity) {
        b->capacity = MAX_OF(size, 2 * b->capacity);
        b->bytes = arena_alloc_unzeroed(a, b->capacity, 1);
    }
    return b->bytes;
}

static unpacker *unpacker_of(weight_reader *r) {
    if (!r->unpacker)
        r->unpacker = unpacker_make(r->arena);
    return r->unpacker;
}

static bool is_view(const tensor *t) {
    return t->strides && t->shape.rank > 0 && t->bytes > 0;
}

const char *tensor_unreadable(const tensor *t) {
    bool splits_bytes = is_view(t) && t->type->block_values > 1;
    return t->unreadable  ? t->unreadable
           : splits_bytes ? "it is a view that splits the bytes of a packed type"
                          : NULL;
}

const char *weight_undecodable(const weight *w) {
    for (size_t i = 0; weight_part(w, i); i++)
        if (tensor_unreadable(weight_part(w, i)))
            return tensor_unreadable(weight_part(w, i));
    if (w->packed)
        return packed_undecodable(w);
    if (w->data->container->big_endian && !type_is_swappable(w->data->type))
        return "its type has no big-endian form";
    return type_undecodable(w->data->type);
}

bool weight_is_wide(const weight *w) {
    return !w->packed && type_is_wide(w->data->type);
}

assay_status weight_reader_preload(weight_reader *r, const store_file *file, uint64_t offset, size_t size,
                                   assay_error *err) {
    const char *unused;
    return window_fetch(&r->window, file, offset, size, &unused, err);
}

/* ---- Bytes ---- */

/* Up to `size` bytes of a view, as far as the end of their band. */
static assay_status fetch_gathered(weight_reader *r, const tensor *t, uint64_t start, size_t size, str *out,
                                   assay_error *err) {
    size_t width = t->type->block_bytes;
    band b = view_band(t, view_band_holding(t, start / width));
    if (r->band_of != t || r->band.first != b.first) {
        r->band_of = NULL;
        TRY(view_gather(&r->window, t, b, with_room(r->arena, &r->gathered, b.count * width), err));
        r->band_of = t;
        r->band = b;
    }
    *out = str_take(str_drop((str){r->gathered.bytes, b.count * width}, start - b.first * width), size);
    return ASSAY_OK;
}

assay_status tensor_read_bytes(weight_reader *r, const tensor *t, uint64_t start, size_t size, void *out,
                               assay_error *err) {
    const store_file *file = t->container->file;
    if (!is_view(t) && !window_holds(&r->window, file, t->offset + start, size))
        return store_read(file, t->offset + start, size, out, err);
    for (size_t done = 0; done < size;) {
        str got = {.size = size};
        TRY(is_view(t) ? fetch_gathered(r, t, start + done, size - done, &got, err)
                       : window_fetch(&r->window, file, t->offset + start, size, &got.data, err));
        memcpy((char *)out + done, got.data, got.size);
        done += got.size;
    }
    return ASSAY_OK;
}

/* Little-endian blocks: `*blocks` from `first` on, or as many as one read gives. */
static assay_status fetch_blocks(weight_reader *r, const tensor *t, bool gather, uint64_t first,
                                 size_t *blocks, const char **out, assay_error *err) {
    size_t width = t->type->block_bytes;
    str got = {.size = *blocks * width};
    if (gather) {
        TRY(fetch_gathered(r, t, first * width, got.size, &got, err));
    } else {
        got.size = MIN_OF(*blocks, best_read_bytes(t->container->file) / width) * width;
        TRY(window_fetch(&r->window, t->container->file, t->offset + first * width, got.size, &got.data,
                         err));
    }
    *blocks = got.size / width;
    *out = got.data;
    if (t->container->big_endian) {
        *out = memcpy(with_room(r->arena, &r->swapped, got.size), got.data, got.size);
        swap_blocks(t->type, r->swapped.bytes, got.size);
    }
    return ASSAY_OK;
}

/* ---- Values ---- */

/* Floats or doubles, by their size. */
static void decode_as(size_t size, const type_info *type, const char *stored, size_t count, void *out) {
    if (size == sizeof(float))
        decode_floats(type, stored, count, out);
    else
        decode_doubles(type, stored, count, out);
}

/* `count` values, which may begin and end inside a block, after the first `skip`. */
static void decode_range(size_t size, const type_info *type, const char *stored, size_t skip, size_t count,
                         char *out) {
    size_t per_block = type->block_values;
    for (size_t n; count > 0; count -= n, out += n * size, skip = 0) {
        if (skip > 0 || count < per_block) {
            double block[LARGEST_BLOCK];
            n = MIN_OF(count, per_block - skip);
            decode_as(size, type, stored, per_block, block);
            memcpy(out, (char *)block + skip * size, n * size);
        } else {
            n = count - count % per_block;
            decode_as(size, type, stored, n, out);
        }
        stored += divide_up(n, per_block) * type->block_bytes;
    }
}

static assay_status read_plain(weight_reader *r, const tensor *t, uint64_t first, size_t count, size_t size,
                               char *out, assay_error *err) {
    size_t per_block = t->type->block_values;
    for (size_t n; count > 0; count -= n, first += n, out += n * size) {
        size_t skip = first % per_block, blocks = divide_up(skip + count, per_block);
        const char *stored;
        TRY(fetch_blocks(r, t, is_view(t), first / per_block, &blocks, &stored, err));
        n = MIN_OF(count, blocks * per_block - skip);
        decode_range(size, t->type, stored, skip, n, out);
    }
    return ASSAY_OK;
}

assay_status weight_read(weight_reader *r, const weight *w, uint64_t first, size_t count, float *out,
                         assay_error *err) {
    if (w->packed)
        return packed_read(unpacker_of(r), w, first, count, out, err);
    return read_plain(r, w->data, first, count, sizeof *out, (char *)out, err);
}

assay_status weight_read_doubles(weight_reader *r, const weight *w, uint64_t first, size_t count, double *out,
                                 assay_error *err) {
    if (!w->packed)
        return read_plain(r, w->data, first, count, sizeof *out, (char *)out, err);
    float *floats = (void *)with_room(r->arena, &r->swapped, count * sizeof(float));
    TRY(weight_read(r, w, first, count, floats, err));
    decode_doubles(&type_table[TYPE_F32], floats, count, out);
    return ASSAY_OK;
}

/* ---- Measuring. Order doesn't matter to it, so a transpose is read as it lies. ---- */

static bool has_gaps(const tensor *t) {
    return is_view(t) && !view_is_dense(t);
}

/* Whole tiles. */
static uint64_t piece_blocks(const type_info *type) {
    size_t tile_blocks = TILE_VALUES / type->block_values;
    return LOCAL_READ_BYTES / (tile_blocks * type->block_bytes) * tile_blocks;
}

uint64_t weight_piece_count(const weight *w) {
    const tensor *t = w->data;
    if (w->packed)
        return packed_piece_count(w);
    return has_gaps(t) ? view_band_count(t)
                       : divide_up(t->bytes / t->type->block_bytes, piece_blocks(t->type));
}

weight_piece weight_piece_at(const weight *w, uint64_t piece) {
    const tensor *t = w->data;
    size_t width = t->type->block_bytes;
    if (w->packed)
        return (weight_piece){UNKNOWN_COUNT, UNKNOWN_COUNT, UNKNOWN_COUNT,
                              weight_bytes(w) / packed_piece_count(w)};
    if (has_gaps(t)) {
        band b = view_band(t, piece);
        return (weight_piece){b.first, UNKNOWN_COUNT, b.count, b.count * width};
    }
    uint64_t most = piece_blocks(t->type), first = piece * most,
             blocks = MIN_OF(most, t->bytes / width - first);
    return (weight_piece){is_view(t) ? UNKNOWN_COUNT : first * t->type->block_values,
                          t->offset + first * width, blocks * t->type->block_values, blocks * width};
}

assay_status weight_measure(weight_reader *r, const weight *w, uint64_t piece, moments *out,
                            assay_error *err) {
    if (w->packed)
        return packed_measure(unpacker_of(r), w, piece, out, err);
    const tensor *t = w->data;
    weight_piece p = weight_piece_at(w, piece);
    bool gather = p.offset == UNKNOWN_COUNT;
    size_t blocks = p.bytes / t->type->block_bytes;
    const char *stored;
    TRY(fetch_blocks(r, t, gather, gather ? p.first : (p.offset - t->offset) / t->type->block_bytes, &blocks,
                     &stored, err));
    measure_stored(out, t->type, stored, p.count);
    return ASSAY_OK;
}
