/* Memory and other resources that are released together. Allocation never returns NULL: see guard.h.
 * One thread uses an arena at a time, so give each worker a child of its own before it starts. */
#ifndef ASSAY_BASE_ARENA_H
#define ASSAY_BASE_ARENA_H

#include "base/common.h"

typedef struct arena arena;

arena *arena_create(void);

/* Freed with its parent, unless it is freed sooner. Both of those count as uses of the parent. */
arena *arena_child(arena *parent);
void arena_free(arena *a);

void *arena_alloc(arena *a, size_t count, size_t size);          /* zeroed */
void *arena_alloc_unzeroed(arena *a, size_t count, size_t size); /* for what is about to be filled */
void *arena_copy(arena *a, const void *items, size_t count, size_t size);

/* Grows `items`, which may be NULL. It may move; the added part is not zeroed. */
void *arena_grow(arena *a, void *items, size_t old_count, size_t new_count, size_t size);

/* Calls release(resource) when the arena is freed, newest first, or at once if memory runs out here. */
void arena_defer(arena *a, void (*release)(void *), void *resource);

#define NEW(a, type) ((type *)arena_alloc(a, 1, sizeof(type)))
#define NEW_ARRAY(a, type, count) ((type *)arena_alloc(a, count, sizeof(type)))

/* A growing array, empty when zeroed. Always push with the same arena; a push may move the items. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type can't be parenthesized */                 \
        size_t count, capacity;                                                                              \
    }

#define PUSH(a, list, ...)                                                                                   \
    do {                                                                                                     \
        if (UNLIKELY((list).count == (list).capacity))                                                       \
            (list).items = list_grow(a, (list).items, &(list).capacity, sizeof *(list).items);               \
        (list).items[(list).count] = __VA_ARGS__;                                                            \
        (list).count++;                                                                                      \
    } while (0)

/* For an empty list whose length is known: it spares the copies and the slack of growing. */
#define RESERVE(a, list, room)                                                                               \
    ((list).items = arena_alloc_unzeroed(a, (list).capacity = (room), sizeof *(list).items))

/* `EACH(const tensor, t, list)`, for anything with `items` and `count`. C leaves even NULL + 0 undefined, so
 * the loop counts instead of comparing with the end. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type can't be put in them. */
#define EACH(type, item, list)                                                                               \
    for (type *item = (list).items; item && (size_t)(item - (list).items) < (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

__attribute__((returns_nonnull)) void *list_grow(arena *a, void *items, size_t *capacity, size_t size);

#endif
