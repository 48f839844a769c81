/* The values of any weight, plain or packed, in bounded memory. Positions count in the row-major order of the
 * weight's shape. Ask weight_undecodable before reading. */
#ifndef ASSAY_PACKING_READER_H
#define ASSAY_PACKING_READER_H

#include "codec/values.h"
#include "packing/weights.h"
#include "packing/window.h"

/* Buffers for one thread, which also has `a` to itself. It must not outlive the models that it reads. */
typedef struct weight_reader weight_reader;

weight_reader *weight_reader_make(arena *a);

/* Why its values can't be had; NULL if they can. */
const char *weight_undecodable(const weight *w);

/* Whether floats would round its values: F64, and integers of 32 and 64 bits. */
bool weight_is_wide(const weight *w);

typedef enum {
    VALUES_FLOAT,
    VALUES_DOUBLE,
    VALUES_EXACT, /* see exact_value */
    VALUES_STORED /* little-endian elements of a plain type that has no blocks, decodable or not */
} value_form;

size_t value_bytes(const weight *w, value_form form);

/* Any range. Each call reads what it lacks and no more, so ask for hundreds of thousands at a time. */
assay_status weight_read_as(weight_reader *r, const weight *w, value_form form, uint64_t first, size_t count,
                            void *out, assay_error *err);

static inline assay_status weight_read(weight_reader *r, const weight *w, uint64_t first, size_t count,
                                       float *out, assay_error *err) {
    return weight_read_as(r, w, VALUES_FLOAT, first, count, out, err);
}

static inline assay_status weight_read_doubles(weight_reader *r, const weight *w, uint64_t first,
                                               size_t count, double *out, assay_error *err) {
    return weight_read_as(r, w, VALUES_DOUBLE, first, count, out, err);
}

/* A view, or a packed weight that is stored transposed, is put in order this many values at a time, so
 * threads should take no fewer. 0 for any other. */
uint64_t weight_band_values(const weight *w);
uint64_t tensor_band_elements(const tensor *t);

/* Why its bytes can't be had; NULL if they can, even if its type has no decoder. */
const char *tensor_unreadable(const tensor *t);

/* Any range of a tensor's `bytes`, with a view's elements put side by side. They keep the file's byte order:
 * see codec/byte_order.h. */
assay_status tensor_read_bytes(weight_reader *r, const tensor *t, uint64_t start, size_t size, void *out,
                               assay_error *err);

/* Reads a span in one go, so that what the functions here want from within it costs no more reads. One that
 * has no file is left to them. */
assay_status weight_reader_preload(weight_reader *r, file_span span, assay_error *err);

/* Says that the next reads go through a file in order, up to the end of `last`: see store_stream. */
void weight_reader_expect(weight_reader *r, file_span last);

/* ---- What a server would send, for store_admit. A file that is at hand costs nothing ---- */

typedef enum { READ_IN_ORDER, READ_BY_PIECES } read_order;

uint64_t tensor_download_bytes(const tensor *t, read_order order);
uint64_t weight_download_bytes(const weight *w, read_order order);

/* For so many of its values, in order. */
uint64_t weight_download_share(const weight *w, uint64_t values);

/* ---- Measuring ---- */

/* A weight divides into fixed pieces that together hold each value once: about 256 KiB of a plain
 * one each. */
typedef struct {
    uint64_t first; /* UNKNOWN_COUNT if its values are not consecutive: in a packed weight or a transpose */
    uint64_t count; /* of values */
    file_span span; /* with no file if its bytes are not consecutive. A packed weight's are shared evenly */
} weight_piece;

uint64_t weight_piece_count(const weight *w);
weight_piece weight_piece_at(const weight *w, uint64_t piece);

/* `count` values of a piece, after the first `skip`, in its own order: doubles if the weight is wide, and
 * otherwise floats. */
assay_status weight_read_piece(weight_reader *r, const weight *w, uint64_t piece, size_t skip, size_t count,
                               void *out, assay_error *err);

/* Adds one piece to `out`. */
assay_status weight_measure(weight_reader *r, const weight *w, uint64_t piece, moments *out,
                            assay_error *err);

#endif
