/* Bytes by name and range. Above this layer nothing knows whether they are on a disk or a server.
 * Any number of threads may use a store at once. */
#ifndef ASSAY_STORE_STORE_H
#define ASSAY_STORE_STORE_H

#include "base/cursor.h"

typedef struct store store;

/* What two names of one file or folder on a disk have in common. Zero on a server. */
typedef struct {
    uint64_t device, inode;
} file_identity;

static inline bool same_identity(file_identity a, file_identity b) {
    return a.device == b.device && a.inode == b.inode;
}

/* A kind of store embeds this at the start of its own record of a file. */
typedef struct {
    store *store;
    const char *name; /* from the store's root, with '/' between folders */
    uint64_t size;
    file_identity identity;
} store_file;

typedef struct {
    str name; /* within the folder that was listed */
    bool is_folder;
    uint64_t size; /* of a file; UNKNOWN_COUNT if the listing doesn't tell */
    file_identity identity;
    bool leads_nowhere; /* a link to nothing */
} store_entry;

typedef LIST(store_entry) store_listing;

/* One thread's way through a long range. Start one with `store_stream s = {.arena = a}`. */
typedef struct {
    arena *arena;
    const store_file *file; /* what its thread will read next, in rising order and without long gaps: */
    uint64_t end;           /* this file, up to here */
    struct open_request *request;
} store_stream;

typedef struct {
    assay_status (*list)(store *s, arena *a, const char *folder, store_listing *out, assay_error *err);

    /* Makes a new record in `a`, and leaves its name to store_open. */
    assay_status (*open)(store *s, arena *a, const char *name, store_file **out, assay_error *err);

    /* For values: exactly these bytes, and nothing kept. */
    assay_status (*read)(const store_file *file, uint64_t offset, size_t size, void *out, assay_error *err);

    /* Optional: the same, within what `stream` expects. */
    assay_status (*read_on)(store_stream *stream, uint64_t offset, size_t size, void *out, assay_error *err);

    /* For headers, with a store_file as the source: a store with slow reads fetches ahead and keeps it. */
    cursor_read_fn read_header;

    /* Optional: may refuse a job that is about to download this many bytes of values. */
    assay_status (*admit)(store *s, uint64_t bytes, assay_error *err);

    /* Optional: see store_recorded_digest. */
    str (*recorded_digest)(const store_file *file, arena *a);
} store_methods;

struct store {
    const store_methods *methods;
    const char *location;   /* where the root is, for people; never holds a credential */
    const char *name;       /* what the root is called: a folder's or a repository's name */
    const char *address;    /* the root as a source: see source_within */
    const char *remark;     /* what its user should be told about it; NULL if nothing */
    bool takes_tags;        /* "<address>:Q4_K_M" is a source too */
    file_identity identity; /* of the root, where it is known */

    store *outer; /* the store that this one is a part of, and that admits its jobs; NULL if none */

    /* What keeps it busy. Both are 0 where reads are limited by the processor, not by waiting. */
    size_t parallel_reads;
    size_t efficient_read_bytes;
};

/* Whether a failure is the whole call's, so that even work that steps over bad sources has to end. */
static inline bool ends_the_call(assay_status status) {
    return status == ASSAY_CANCELLED || status == ASSAY_NO_MEMORY;
}

/* The entries of `folder` ("" for the root) in natural order, without hidden ones. */
assay_status store_list(store *s, arena *a, const char *folder, store_listing *out, assay_error *err);
bool listing_has(const store_listing *listing, const char *name);

/* ASSAY_NOT_FOUND if there is no such file. The file lives as long as `a`, which may not outlive
 * the store. */
assay_status store_open(store *s, arena *a, const char *name, const store_file **out, assay_error *err);
assay_status store_read(const store_file *file, uint64_t offset, size_t size, void *out, assay_error *err);
assay_status store_admit(store *s, uint64_t bytes, assay_error *err);

/* As store_read, but a server is asked once for all that `stream` expects, and sends as fast as it
 * is read. */
assay_status stream_read(store_stream *stream, const store_file *file, uint64_t offset, size_t size,
                         void *out, assay_error *err);

/* What the file's publisher recorded, in hex: a SHA-256, or for a small file of a Hub repository the 40
 * digits of its id in git. Absent if there is no record. */
str store_recorded_digest(const store_file *file, arena *a);

/* A store whose root is a folder of `s`. */
store *store_descend(arena *a, store *s, const char *folder);

/* Points `c` at a range of a header or a document. */
void store_cursor(cursor *c, const store_file *file, uint64_t start, uint64_t limit);

/* Up to `max_bytes` from the start of a small file, NUL-terminated. */
assay_status store_read_start(const store_file *file, arena *a, size_t max_bytes, str *out, assay_error *err);

/* How many workers keep this store busy on `tasks` tasks; see pool_workers. */
size_t store_workers(const store *s, uint64_t requested, size_t tasks);

/* Whether a name that came from a file stays inside the folder: not absolute, no "..", no NUL. */
bool name_stays_inside(str name);

/* "<folder>/<name>", or `name` if the folder is "". */
const char *path_join(arena *a, const char *folder, const char *name);

#endif
