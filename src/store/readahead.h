/* The parts of remote files that were fetched for their headers, and how much to fetch next. A parser asks
 * for a few kilobytes at a time, and each request costs as much as several hundred. */
#ifndef ASSAY_STORE_READAHEAD_H
#define ASSAY_STORE_READAHEAD_H

#include "base/str.h"

typedef struct readahead readahead;

/* The bytes from `start` to `end` of a file, where unbroken reading began at `run_start`. */
typedef struct {
    const void *file;
    uint64_t run_start, start, end;
} extent;

/* Any number of threads may use it at once. Past its limit of memory it forgets the oldest. */
readahead *readahead_create(arena *a);
void readahead_keep(readahead *r, extent where, const char *bytes);

/* Copies as many of these bytes as are kept, from the first on, and returns how many. */
size_t readahead_copy(readahead *r, const void *file, uint64_t offset, size_t size, char *out);

/* The first byte from `offset` on that is kept; `limit` if none is before that. */
uint64_t readahead_gap_end(readahead *r, const void *file, uint64_t offset, uint64_t limit);

/* How much to fetch from the start of a file with this name. */
size_t readahead_first_bytes(str name);

typedef struct {
    const void *file;
    str name;
    uint64_t file_size;
    uint64_t offset, size; /* what the parser lacks */
    uint64_t limit;        /* where it will stop at the latest */
} shortage;

/* What to fetch. It has the byte at `offset`, and nothing that is kept. */
extent readahead_plan(readahead *r, const shortage *lacking);

#endif
