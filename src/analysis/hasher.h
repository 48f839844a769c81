/* The hash functions, behind one interface. */
#ifndef ASSAY_ANALYSIS_HASHER_H
#define ASSAY_ANALYSIS_HASHER_H

#include "base/error.h"
#include "base/str.h"

typedef enum {
    HASH_XXH3, /* of 128 bits */
    HASH_SHA256,
    HASH_XXH64,
    HASH_GIT /* git's id of a file: SHA-1 of its size and its bytes */
} hash_algorithm;

#define HASH_CHOICES "xxh3|sha256|xxh64"
#define MAX_DIGEST_DIGITS 64

typedef struct hasher hasher;

const char *hash_algorithm_name(hash_algorithm algorithm);

/* One thread uses it at a time, for any number of digests. */
assay_status hasher_make(arena *a, hash_algorithm algorithm, hasher **out, assay_error *err);
void hasher_begin(hasher *h, uint64_t total_bytes);
void hasher_add(hasher *h, const void *bytes, size_t size);

/* In lower-case hex, written to `out` with a terminator. */
str hasher_end(hasher *h, char out[MAX_DIGEST_DIGITS + 1]);

#endif
