#include "base/sort.h"

#include "base/checked.h"
#include "base/str.h"

typedef struct {
    size_t size;
    compare_fn compare;
    const void *context;
    char *spare; /* room for half of the items */
} sorter;

static void merge_sort(const sorter *s, char *items, size_t count) {
    if (count < 2)
        return;
    size_t half = count / 2;
    char *right = items + half * s->size, *right_end = items + count * s->size;
    merge_sort(s, items, half);
    merge_sort(s, right, count - half);
    if (s->compare(right - s->size, right, s->context) <= 0)
        return;

    char *left = memcpy(s->spare, items, half * s->size), *left_end = left + half * s->size;
    for (; left < left_end && right < right_end; items += s->size) {
        char **lesser = s->compare(left, right, s->context) <= 0 ? &left : &right;
        memcpy(items, *lesser, s->size);
        *lesser += s->size;
    }
    memcpy(items, left, (size_t)(left_end - left));
}

void sort_stable(arena *scratch, void *items, size_t count, size_t size, compare_fn compare,
                 const void *context) {
    size_t sorted = 1;
    for (const char *at = items; sorted < count && compare(at, at + size, context) <= 0; at += size)
        sorted++;
    if (sorted >= count)
        return;
    arena *temporary = arena_child(scratch);
    merge_sort(&(sorter){size, compare, context, arena_alloc_unzeroed(temporary, count / 2, size)}, items,
               count);
    arena_free(temporary);
}

int compare_u64(const void *a, const void *b, const void *unused) {
    (void)unused;
    return compare_counts(*(const uint64_t *)a, *(const uint64_t *)b);
}

int compare_str_natural(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare_natural(*(const str *)a, *(const str *)b);
}
