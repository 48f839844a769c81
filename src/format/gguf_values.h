/* Numbers, strings and typed values in a GGUF header. */
#ifndef ASSAY_FORMAT_GGUF_VALUES_H
#define ASSAY_FORMAT_GGUF_VALUES_H

#include "format/container.h"

extern const rule rule_gguf_refused;

typedef struct {
    cursor *in;
    arena *arena;
    bool big_endian;
    size_t count_width; /* of lengths, counts and extents: 4 in version 1, then 8 */
    size_t items_built; /* in all arrays so far */
    bool saw_nested_array;
    const rule *stopped_by; /* with `problem`, why the cursor was stopped */
    const char *problem;
} gguf_parser;

gguf_parser gguf_parser_make(arena *a, cursor *in, const container *c);
void gguf_stop(gguf_parser *p, const rule *r, const char *problem);

static inline uint64_t gguf_number(gguf_parser *p, size_t width) {
    return p->big_endian ? cursor_be(p->in, width) : cursor_le(p->in, width);
}

static inline uint64_t gguf_count(gguf_parser *p) {
    return gguf_number(p, p->count_width);
}

typedef struct {
    const char *holder, *noun; /* "a string" claims so many "byte"s */
    uint64_t most;
    const rule *rule;
} gguf_limit;

uint64_t gguf_refuse_count(gguf_parser *p, const gguf_limit *limit, uint64_t count);

/* `count`; or past the limit, 0 with the parser stopped. */
static inline uint64_t gguf_within(gguf_parser *p, const gguf_limit *limit, uint64_t count) {
    return UNLIKELY(count > limit->most) ? gguf_refuse_count(p, limit, count) : count;
}

str gguf_string(gguf_parser *p);
file_key gguf_key(gguf_parser *p);

#endif
