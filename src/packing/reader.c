#include "packing/reader.h"

#include "base/checked.h"
#include "codec/byte_order.h"
#include "packing/buffer.h"
#include "packing/decode.h"
#include "packing/gather.h"
#include "packing/view.h"

#define LARGEST_BLOCK 256 /* values */

struct weight_reader {
    arena *arena;
    window window;
    buffer swapped, gathered, staging;
    const tensor *band_of; /* what `gathered` holds */
    band band;
    unpacker *unpacker;
};

weight_reader *weight_reader_make(arena *a) {
    weight_reader *r = NEW(a, weight_reader);
    r->arena = r->window.arena = a;
    return r;
}

static unpacker *unpacker_of(weight_reader *r) {
    if (!r->unpacker)
        r->unpacker = unpacker_make(r->arena);
    return r->unpacker;
}

static bool is_view(const tensor *t) {
    return t->strides && t->shape.rank > 0 && t->bytes > 0;
}

static bool has_gaps(const tensor *t) {
    return is_view(t) && !view_is_dense(t);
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

uint64_t tensor_band_elements(const tensor *t) {
    return is_view(t) ? view_band(t, 0).count : 0;
}

uint64_t weight_band_values(const weight *w) {
    return w->packed ? packed_band_values(w) : tensor_band_elements(w->data);
}

assay_status weight_reader_preload(weight_reader *r, file_span span, assay_error *err) {
    const char *unused;
    return span.file && span.bytes > 0
               ? window_fetch(&r->window, span.file, span.offset, span.bytes, &unused, err)
               : ASSAY_OK;
}

void weight_reader_expect(weight_reader *r, file_span last) {
    r->window.stream =
        (store_stream){r->arena, last.file, last.offset + last.bytes, r->window.stream.request};
}

/* ---- Downloads ---- */

uint64_t tensor_download_bytes(const tensor *t, read_order order) {
    if (t->container->file->store->parallel_reads == 0)
        return 0;
    bool is_gathered = order == READ_IN_ORDER ? is_view(t) : has_gaps(t);
    return is_gathered ? view_read_bytes(t) : t->bytes;
}

uint64_t weight_download_bytes(const weight *w, read_order order) {
    uint64_t bytes = 0;
    for (size_t i = 0; weight_part(w, i); i++)
        bytes = count_add(bytes, tensor_download_bytes(weight_part(w, i), w->packed ? READ_IN_ORDER : order));
    return bytes;
}

uint64_t weight_download_share(const weight *w, uint64_t values) {
    uint64_t all = weight_download_bytes(w, READ_IN_ORDER), elements = shape_elements(w->shape);
    values = MAX_OF(values, tensor_band_elements(w->data));
    return values < elements ? (uint64_t)((double)all * ((double)values / (double)elements)) : all;
}

/* ---- Bytes ---- */

/* Up to `size` bytes of a view, as far as the end of their band. */
static assay_status fetch_gathered(weight_reader *r, const tensor *t, uint64_t start, size_t size, str *out,
                                   assay_error *err) {
    size_t width = t->type->block_bytes;
    band b = view_band(t, view_band_holding(t, start / width));
    if (r->band_of != t || r->band.first != b.first) {
        r->band_of = NULL;
        TRY(view_gather(&r->window, t, b, buffer_room(r->arena, &r->staging, STAGING_BYTES),
                        buffer_room(r->arena, &r->gathered, b.count * width), err));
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
        return stream_read(&r->window.stream, file, t->offset + start, size, out, err);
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
        *out = memcpy(buffer_room(r->arena, &r->swapped, got.size), got.data, got.size);
        swap_blocks(t->type, r->swapped.bytes, got.size);
    }
    return ASSAY_OK;
}

/* ---- Values ---- */

static const size_t decoded_bytes[] = {sizeof(float), sizeof(double), sizeof(exact_value)};

size_t value_bytes(const weight *w, value_form form) {
    return form == VALUES_STORED ? w->data->type->block_bytes : decoded_bytes[form];
}

static void decode_as(value_form form, const type_info *type, const void *stored, size_t count, void *out) {
    if (form == VALUES_FLOAT)
        decode_floats(type, stored, count, out);
    else if (form == VALUES_DOUBLE)
        decode_doubles(type, stored, count, out);
    else
        decode_exact(type, stored, count, out);
}

/* `count` values, which may begin and end inside a block, after the first `skip`. */
static void decode_range(value_form form, const type_info *type, const char *stored, size_t skip,
                         size_t count, char *out) {
    size_t per_block = type->block_values, size = decoded_bytes[form];
    for (size_t n; count > 0; count -= n, out += n * size, skip = 0) {
        if (skip > 0 || count < per_block) {
            exact_value block[LARGEST_BLOCK];
            n = MIN_OF(count, per_block - skip);
            decode_as(form, type, stored, per_block, block);
            memcpy(out, (char *)block + skip * size, n * size);
        } else {
            n = count - count % per_block;
            decode_as(form, type, stored, n, out);
        }
        stored += divide_up(n, per_block) * type->block_bytes;
    }
}

/* Unless it is to `gather`, a view is taken as it lies in the file. */
static assay_status read_plain(weight_reader *r, const tensor *t, bool gather, value_form form,
                               uint64_t first, size_t count, char *out, assay_error *err) {
    size_t per_block = t->type->block_values;
    for (size_t n; count > 0; count -= n, first += n, out += n * decoded_bytes[form]) {
        size_t skip = first % per_block, blocks = divide_up(skip + count, per_block);
        const char *stored;
        TRY(fetch_blocks(r, t, gather, first / per_block, &blocks, &stored, err));
        n = MIN_OF(count, blocks * per_block - skip);
        decode_range(form, t->type, stored, skip, n, out);
    }
    return ASSAY_OK;
}

static assay_status read_packed(weight_reader *r, const weight *w, value_form form, uint64_t first,
                                size_t count, void *out, assay_error *err) {
    float *floats = form == VALUES_FLOAT ? out : buffer_room(r->arena, &r->swapped, count * sizeof(float));
    TRY(packed_read(unpacker_of(r), w, first, count, floats, err));
    if (form != VALUES_FLOAT)
        decode_as(form, &type_table[TYPE_F32], floats, count, out);
    return ASSAY_OK;
}

static assay_status read_stored(weight_reader *r, const tensor *t, uint64_t first, size_t count, void *out,
                                assay_error *err) {
    size_t width = t->type->block_bytes;
    TRY(tensor_read_bytes(r, t, first * width, count * width, out, err));
    if (t->container->big_endian)
        swap_blocks(t->type, out, count * width);
    return ASSAY_OK;
}

assay_status weight_read_as(weight_reader *r, const weight *w, value_form form, uint64_t first, size_t count,
                            void *out, assay_error *err) {
    if (form == VALUES_STORED)
        return read_stored(r, w->data, first, count, out, err);
    return w->packed ? read_packed(r, w, form, first, count, out, err)
                     : read_plain(r, w->data, is_view(w->data), form, first, count, out, err);
}

/* ---- Measuring. Order doesn't matter to it, so a transpose is read as it lies. ---- */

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
        return (weight_piece){
            UNKNOWN_COUNT, packed_piece_values(w, piece), {.bytes = weight_bytes(w) / packed_piece_count(w)}};
    if (has_gaps(t)) {
        band b = view_band(t, piece);
        return (weight_piece){b.first, b.count, {.bytes = b.count * width}};
    }
    uint64_t most = piece_blocks(t->type), first = piece * most,
             blocks = MIN_OF(most, t->bytes / width - first);
    return (weight_piece){is_view(t) ? UNKNOWN_COUNT : first * t->type->block_values,
                          blocks * t->type->block_values,
                          {t->container->file, t->offset + first * width, blocks * width}};
}

static uint64_t first_block(const tensor *t, const weight_piece *p) {
    return p->span.file ? (p->span.offset - t->offset) / t->type->block_bytes : p->first;
}

assay_status weight_read_piece(weight_reader *r, const weight *w, uint64_t piece, size_t skip, size_t count,
                               void *out, assay_error *err) {
    if (w->packed)
        return packed_read_piece(unpacker_of(r), w, piece, skip, count, out, err);
    const tensor *t = w->data;
    weight_piece p = weight_piece_at(w, piece);
    return read_plain(r, t, !p.span.file, weight_is_wide(w) ? VALUES_DOUBLE : VALUES_FLOAT,
                      first_block(t, &p) * t->type->block_values + skip, count, out, err);
}

assay_status weight_measure(weight_reader *r, const weight *w, uint64_t piece, moments *out,
                            assay_error *err) {
    if (w->packed)
        return packed_measure(unpacker_of(r), w, piece, out, err);
    const tensor *t = w->data;
    weight_piece p = weight_piece_at(w, piece);
    size_t blocks = p.span.bytes / t->type->block_bytes;
    const char *stored;
    TRY(fetch_blocks(r, t, !p.span.file, first_block(t, &p), &blocks, &stored, err));
    measure_stored(out, t->type, stored, p.count);
    return ASSAY_OK;
}
