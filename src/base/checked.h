/* Arithmetic on numbers that came from a file. */
#ifndef ASSAY_BASE_CHECKED_H
#define ASSAY_BASE_CHECKED_H

#include "base/common.h"

/* These return false on overflow. */
static inline bool checked_add(uint64_t a, uint64_t b, uint64_t *out) {
    return !__builtin_add_overflow(a, b, out);
}

static inline bool checked_mul(uint64_t a, uint64_t b, uint64_t *out) {
    return !__builtin_mul_overflow(a, b, out);
}

/* These give UNKNOWN_COUNT on overflow, and keep giving it, so a total needs one test at the end. */
static inline uint64_t count_add(uint64_t a, uint64_t b) {
    uint64_t sum;
    return checked_add(a, b, &sum) ? sum : UNKNOWN_COUNT;
}

static inline uint64_t count_mul(uint64_t a, uint64_t b) {
    uint64_t product;
    return a != UNKNOWN_COUNT && b != UNKNOWN_COUNT && checked_mul(a, b, &product) ? product : UNKNOWN_COUNT;
}

static inline uint64_t divide_up(uint64_t n, uint64_t divisor) {
    return n / divisor + (n % divisor != 0);
}

static inline uint64_t round_up(uint64_t n, uint64_t multiple) {
    return count_mul(divide_up(n, multiple), multiple);
}

/* For sorting: -1, 0 or 1. */
static inline int compare_counts(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

#endif
