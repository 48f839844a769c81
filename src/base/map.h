/* Names to numbers. The hash is keyed afresh in each process, so a file can't be built to collide. */
#ifndef ASSAY_BASE_MAP_H
#define ASSAY_BASE_MAP_H

#include "base/str.h"

uint64_t name_hash(str name);

/* Numbers each distinct name in the order of arrival. Names are borrowed. Empty when zeroed. */
typedef struct {
    str_list names;
    struct map_slot *slots;
    size_t mask;
} name_map;

/* The name's number: the next free one, `names.count` before the call, if the name is new. */
size_t map_add(arena *a, name_map *map, str name);
size_t map_find(const name_map *map, str name); /* NOT_FOUND if absent */

/* For callers that know the count, or have the name's hash at hand. */
void map_reserve(arena *a, name_map *map, size_t count);
size_t map_add_hashed(arena *a, name_map *map, str name, uint64_t hash);

/* A large table misses the cache on every name. Told of a hash some names ahead, it has time to load. */
void map_expect(const name_map *map, uint64_t hash);

#endif
