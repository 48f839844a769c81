/* The values of packed weights. Callers use reader.h, which serves plain and packed weights alike. */
#ifndef ASSAY_PACKING_DECODE_H
#define ASSAY_PACKING_DECODE_H

#include "packing/weights.h"

struct moments;

/* Buffers for one thread. */
typedef struct unpacker unpacker;

unpacker *unpacker_make(arena *a);

/* Why its values can't be had; NULL if they can. */
const char *packed_undecodable(const weight *w);

/* `count` values from position `first` on, in the row-major order of the logical shape. */
assay_status packed_read(unpacker *u, const weight *w, uint64_t first, size_t count, float *out,
                         assay_error *err);

/* How many of those are decoded together, where that order runs across the stored one; else 0. */
uint64_t packed_band_values(const weight *w);

/* A weight divides into fixed pieces that together hold each value once, in whatever order suits
 * its layout. */
uint64_t packed_piece_count(const weight *w);
size_t packed_piece_values(const weight *w, uint64_t piece);
assay_status packed_read_piece(unpacker *u, const weight *w, uint64_t piece, size_t skip, size_t count,
                               float *out, assay_error *err);
assay_status packed_measure(unpacker *u, const weight *w, uint64_t piece, struct moments *out,
                            assay_error *err);

#endif
