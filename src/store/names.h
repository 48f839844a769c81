/* What the names of files and folders tell. */
#ifndef ASSAY_STORE_NAMES_H
#define ASSAY_STORE_NAMES_H

#include "base/str.h"

#define MAX_SHARDS 100000

/* The "-00002-of-00005" in a shard's name. All zero for any other name. */
typedef struct {
    str digits; /* of `number`, within the name */
    uint64_t number, count;
} shard_marker;

/* Removes a marker from the end of `field`. `out` is left alone if there is none. */
void cut_shard_marker(str *field, shard_marker *out);
shard_marker shard_marker_of(str name);
str shard_sibling(arena *a, str name, const shard_marker *marker, uint64_t number);

bool is_gguf_name(str name);

/* A GGUF that is whole, or the first part of a split one: the file that has the vocabulary. */
bool is_leading_gguf(str name);

/* A projector, importance matrix or draft model, as they are published beside a GGUF. */
bool is_companion_name(str name);

/* The quantization in a GGUF's name, such as "Q4_K_M"; absent if there is none. */
str quantization_in_name(str name);

/* The last step of `path`; but a snapshot in the Hub's cache is called after its repository. */
const char *name_of_folder(arena *a, str path);

/* All before the last '/'; empty if there is none. */
str parent_of(str path);

bool is_hex(str text, size_t digits);

#endif
