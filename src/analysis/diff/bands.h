/* The values of a stretch, compared one band at a time. */
#ifndef ASSAY_ANALYSIS_DIFF_BANDS_H
#define ASSAY_ANALYSIS_DIFF_BANDS_H

#include "analysis/diff/pairing.h"
#include "analysis/distance.h"
#include "packing/buffer.h"

/* What one thread reads with: the source's first, then the target's. */
typedef struct {
    arena *arena;
    weight_reader *readers[2];
    buffer held[2], work;
} band_reader;

typedef struct {
    strided sides[2]; /* its places in the source, and in the target */
} band_places;

uint64_t band_count(const stretch *s);
band_places band_at(const stretch *s, uint64_t index);

/* The bytes that hold those places of a weight; with no file unless they are consecutive. */
file_span span_of_places(const weight *w, const strided *places);

/* From the source to the target. */
assay_status band_distance(band_reader *r, const stretch *s, const band_places *band, distance *out,
                           assay_error *err);

#endif
