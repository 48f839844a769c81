#ifndef ASSAY_BASE_SORT_H
#define ASSAY_BASE_SORT_H

#include "base/arena.h"

typedef int (*compare_fn)(const void *a, const void *b, const void *context);

/* Unlike qsort: stable, so that output is the same everywhere; given a context; and linear on sorted input,
 * which headers nearly always are. */
void sort_stable(arena *scratch, void *items, size_t count, size_t size, compare_fn compare,
                 const void *context);

int compare_u64(const void *a, const void *b, const void *unused);
int compare_str_natural(const void *a, const void *b, const void *unused);

#endif
