/* The values of any weight, plain or packed, in bounded memory. Positions count in the row-major order of the
 * weight's shape. Ask weight_undecodable before reading. */
#ifndef ASSAY_PACKING_READER_H
#define ASSAY_PACKING_READER_H

#include "codec/moments.h"
#include "packing/weights.h"

/* Buffers for one thread, which also has `a` to itself. It must not outlive the models that it reads. */
typedef struct weight_reader weight_reader;

weight_reader *weight_reader_make(arena *a);

/* Why its values can't be had; NULL if they can. */
const char *weight_undecodable(const weight *w);

/* Whether floats would round its values: F64, and integers of 32 and 64 bits. */
bool weight_is_wide(const weight *w);

/* Any range. Each call reads what it lacks and no more, so ask for hundreds of thousands at a time. */
assay_status weight_read(weight_reader *r, const weight *w, uint64_t first, size_t count, float *out,
                         assay_error *err);
assay_status weight_read_doubles(weight_reader *r, const weight *w, uint64_t first, size_t count, double *out,
                                 assay_error *err);

/* Why its bytes can't be had; NULL if they can, even if its type has no decoder. */
const char *tensor_unreadable(const tensor *t);

/* Any range of a tensor's `bytes`, with a view's elements put side by side. They keep the file's byte order:
 * see codec/byte_order.h. */
assay_status tensor_read_bytes(weight_reader *r, const tensor *t, uint64_t start, size_t size, void *out,
                               assay_error *err);

/* Reads a range of a file in one go, so that what the functions here want from within it costs no more reads.
 */
assay_status weight_reader_preload(weight_reader *r, const store_file *file, uint64_t offset, size_t size,
                                   assay_error *err);

/* ---- Measuring ---- */

/* A weight divides into fixed pieces that together hold each value once: about 256 KiB of a plain one each.
 */
typedef struct {
    uint64_t first;  /* UNKNOWN_COUNT if its values are not consecutive: in a packed weight or a transpose */
    uint64_t offset; /* in the file of `data`; UNKNOWN_COUNT if its bytes are not consecutive */
    uint64_t count;  /* of values; UNKNOWN_COUNT in a packed weight */
    uint64_t bytes;  /* in a packed weight, an even share */
} weight_piece;

uint64_t weight_piece_count(const weight *w);
weight_piece weight_piece_at(const weight *w, uint64_t piece);

/* Adds one piece to `out`. */
assay_status weight_measure(weight_reader *r, const weight *w, uint64_t piece, moments *out,
                            assay_error *err);

#endif
