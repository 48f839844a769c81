/* What every file of the library uses. */
#ifndef ASSAY_BASE_COMMON_H
#define ASSAY_BASE_COMMON_H

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* A count or size that can't be known. Reports show it as null, never as a number. */
#define UNKNOWN_COUNT UINT64_MAX

/* A real number that may be unknown. */
typedef struct {
    double value;
    bool known;
} maybe_real;

#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
