/* The digests of many stretches of bytes, on all cores and in bounded memory. */
#ifndef ASSAY_ANALYSIS_HASHING_H
#define ASSAY_ANALYSIS_HASHING_H

#include "analysis/hasher.h"
#include "format/container.h"

typedef struct {
    const tensor *tensor; /* readable */
    uint64_t bytes;       /* how many, from its first */
    hash_algorithm algorithm;
    str digest;
} hash_item;

/* A whole file, as the one tensor that it would be. */
hash_item hash_item_of_file(arena *a, const store_file *file, hash_algorithm algorithm);

/* Fills in the digests. Items that are neighbours in a file should be neighbours here. */
assay_status hash_items(arena *a, store *s, hash_item *items, size_t count, uint64_t threads,
                        assay_error *err);

#endif
