#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): glibc hides madvise without it */
#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/guard.h"

/* A large allocation has a block's header before it, linked if the block is its own: then it can grow in
 * place. Sanitized builds give every allocation its own block, so that the sanitizer sees each boundary. */
#ifdef ASSAY_SANITIZED
#define LARGE_BYTES 1
#define MAY_SHARE false
#else
#define LARGE_BYTES (4 * KIB)
#define MAY_SHARE true
#endif
#define FIRST_SHARED_BYTES (8 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define ALIGNMENT alignof(uint64_t)

typedef struct link {
    struct link *previous, *next;
} link;

typedef struct {
    link in_arena;
    alignas(max_align_t) char bytes[];
} block;

/* A deferred call, or a child arena. */
typedef struct {
    link in_arena;
    void (*release)(void *);
    void *resource;
} possession;

struct arena {
    link blocks, possessions; /* rings, each with this link as its head */
    char *free_space;
    size_t free_bytes, shared_bytes;
    possession *in_parent;
};

static void ring_init(link *head) {
    head->previous = head->next = head;
}

static void ring_add(link *head, link *item) {
    *item = (link){head, head->next};
    item->previous->next = item->next->previous = item;
}

static void ring_remove(link *item) {
    item->previous->next = item->next;
    item->next->previous = item->previous;
}

static size_t total_bytes(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - 2 * HUGE_PAGE_BYTES)
        guard_out_of_memory();
    return bytes;
}

/* On a large header, faulting memory in page by page costs as much as the parsing. Huge pages avoid that. */
static block *allocate_huge(size_t bytes) {
    void *memory = NULL;
    bytes = (bytes + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1);
    if (posix_memalign(&memory, HUGE_PAGE_BYTES, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

static char *add_block(arena *a, size_t bytes) {
    size_t total = sizeof(block) + bytes;
    block *b = total >= HUGE_PAGE_BYTES / 2 ? allocate_huge(total) : malloc(total);
    if (!b)
        guard_out_of_memory();
    ring_add(&a->blocks, &b->in_arena);
    return b->bytes;
}

static char *take_shared(arena *a, size_t bytes) {
    size_t padded = (bytes + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    if (UNLIKELY(padded >= a->free_bytes)) {
        a->shared_bytes = MAX_OF(FIRST_SHARED_BYTES, MIN_OF(4 * a->shared_bytes, HUGE_PAGE_BYTES));
        a->free_space = add_block(a, a->shared_bytes - sizeof(block));
        a->free_bytes = a->shared_bytes - sizeof(block);
    }
    char *start = a->free_space;
    a->free_space += padded;
    a->free_bytes -= padded;
    return start;
}

static void *allocate(arena *a, size_t bytes) {
    if (bytes < LARGE_BYTES)
        return take_shared(a, bytes);
    if (!MAY_SHARE || bytes > a->shared_bytes / 4)
        return add_block(a, bytes);
    link *unlinked = (link *)take_shared(a, sizeof(block) + bytes);
    *unlinked = (link){0};
    return (char *)unlinked + offsetof(block, bytes);
}

arena *arena_create(void) {
    arena *a = calloc(1, sizeof *a);
    if (!a)
        guard_out_of_memory();
    ring_init(&a->blocks);
    ring_init(&a->possessions);
    return a;
}

static possession *possess(arena *a, void (*release)(void *), void *resource) {
    possession *p = malloc(sizeof *p);
    if (!p) {
        release(resource);
        guard_out_of_memory();
    }
    *p = (possession){.release = release, .resource = resource};
    ring_add(&a->possessions, &p->in_arena);
    return p;
}

void arena_defer(arena *a, void (*release)(void *), void *resource) {
    possess(a, release, resource);
}

static void release_arena(void *resource) {
    arena *a = resource;
    for (link *at = a->possessions.next, *next; at != &a->possessions; at = next) {
        possession *p = (possession *)at;
        next = at->next;
        p->release(p->resource);
        free(p);
    }
    for (link *at = a->blocks.next, *next; at != &a->blocks; at = next) {
        next = at->next;
        free(at);
    }
    free(a);
}

arena *arena_child(arena *parent) {
    arena *child = arena_create();
    child->in_parent = possess(parent, release_arena, child);
    return child;
}

void arena_free(arena *a) {
    if (!a)
        return;
    if (a->in_parent) {
        ring_remove(&a->in_parent->in_arena);
        free(a->in_parent);
    }
    release_arena(a);
}

void *arena_alloc(arena *a, size_t count, size_t size) {
    size_t bytes = total_bytes(count, size);
    return memset(allocate(a, bytes), 0, bytes);
}

void *arena_alloc_unzeroed(arena *a, size_t count, size_t size) {
    return allocate(a, total_bytes(count, size));
}

void *arena_copy(arena *a, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc_unzeroed(a, count, size);
    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

void *arena_grow(arena *a, void *items, size_t old_count, size_t new_count, size_t size) {
    size_t old_bytes = old_count * size, new_bytes = total_bytes(new_count, size);
    link *header = old_bytes >= LARGE_BYTES ? (link *)((char *)items - offsetof(block, bytes)) : NULL;
    if (!header || !header->next) {
        void *grown = allocate(a, new_bytes);
        return items ? memcpy(grown, items, old_bytes) : grown;
    }
    block *b = realloc(header, sizeof *b + new_bytes);
    if (!b)
        guard_out_of_memory();
    b->in_arena.previous->next = b->in_arena.next->previous = &b->in_arena;
    return b->bytes;
}

void *list_grow(arena *a, void *items, size_t *capacity, size_t size) {
    size_t grown = MAX_OF(4, 2 * *capacity);
    items = arena_grow(a, items, *capacity, grown, size);
    *capacity = grown;
    return items;
}
