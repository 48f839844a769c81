#include "base/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/guard.h"

struct map_slot {
    uint32_t hash;
    uint32_t ordinal; /* the name's number plus one; 0 in an empty slot */
};

static uint8_t secret[XXH3_SECRET_SIZE_MIN];
static pthread_once_t secret_once = PTHREAD_ONCE_INIT;

static void choose_secret(void) {
    /* Without entropy, an address that differs from run to run is the next best seed. */
    uint64_t seed[2] = {(uintptr_t)secret, (uintptr_t)&seed};
    (void)!getentropy(seed, sizeof seed);
    XXH3_generateSecret(secret, sizeof secret, seed, sizeof seed);
}

uint64_t name_hash(str name) {
    pthread_once(&secret_once, choose_secret);
    return name.size > 0 ? XXH3_64bits_withSecret(name.data, name.size, secret, sizeof secret) : 0;
}

/* The slot that holds `name`, or the empty one where it would go. */
static struct map_slot *slot_for(const name_map *map, str name, uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct map_slot *slot = &map->slots[at & map->mask];
        if (slot->ordinal == 0 ||
            (slot->hash == hash && str_equal(map->names.items[slot->ordinal - 1], name)))
            return slot;
    }
}

void map_reserve(arena *a, name_map *map, size_t count) {
    if (count <= map->names.capacity)
        return;
    if (count > UINT32_MAX / 2)
        guard_out_of_memory();
    size_t slot_count = 16;
    while (slot_count < count + count / 3)
        slot_count *= 2;
    struct map_slot *slots = NEW_ARRAY(a, struct map_slot, slot_count);
    for (size_t i = 0; map->slots && i <= map->mask; i++) {
        size_t at = map->slots[i].hash;
        while (map->slots[i].ordinal != 0 && slots[at & (slot_count - 1)].ordinal != 0)
            at++;
        if (map->slots[i].ordinal != 0)
            slots[at & (slot_count - 1)] = map->slots[i];
    }
    map->names.items = arena_grow(a, map->names.items, map->names.capacity, count, sizeof(str));
    map->names.capacity = count;
    map->slots = slots;
    map->mask = slot_count - 1;
}

size_t map_add_hashed(arena *a, name_map *map, str name, uint64_t hash) {
    if (UNLIKELY(map->names.count == map->names.capacity))
        map_reserve(a, map, MAX_OF(12, 2 * map->names.count));
    struct map_slot *slot = slot_for(map, name, (uint32_t)hash);
    if (slot->ordinal == 0) {
        map->names.items[map->names.count++] = name;
        *slot = (struct map_slot){(uint32_t)hash, (uint32_t)map->names.count};
    }
    return slot->ordinal - 1;
}

void map_expect(const name_map *map, uint64_t hash) {
    if (map->slots)
        __builtin_prefetch(&map->slots[(uint32_t)hash & map->mask]);
}

size_t map_add(arena *a, name_map *map, str name) {
    return map_add_hashed(a, map, name, name_hash(name));
}

size_t map_find(const name_map *map, str name) {
    uint32_t ordinal = map->slots ? slot_for(map, name, (uint32_t)name_hash(name))->ordinal : 0;
    return ordinal > 0 ? ordinal - 1 : NOT_FOUND;
}
