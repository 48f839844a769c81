/* What every unit test needs: cmocka, an arena for each test, and seeded random numbers. */
#ifndef ASSAY_TESTS_UNIT_H
#define ASSAY_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"

static inline int make_arena(void **state) {
    *state = arena_create();
    return 0;
}

static inline int free_arena(void **state) {
    arena_free(*state);
    return 0;
}

/* A test whose `*state` is an arena. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, make_arena, free_arena)

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed) {
    uint64_t z = *seed += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static inline size_t random_below(uint64_t *seed, size_t limit) {
    return (size_t)(random_next(seed) % limit);
}

#endif
