/* What the stores on servers share: files that are read by range, under one base URL. */
#ifndef ASSAY_STORE_REMOTE_H
#define ASSAY_STORE_REMOTE_H

#include <pthread.h>

#include "store/http.h"
#include "store/readahead.h"
#include "store/source.h"

typedef struct remote_store remote_store;
typedef assay_status (*explain_fn)(const remote_store *s, arena *a, const char *subject,
                                   const http_reply *refusal, assay_error *err);

/* A kind of remote store embeds this at the start of its own record. */
struct remote_store {
    store store;
    http_client client;
    const char *base_url, *query; /* a file's name goes between them */
    explain_fn explain;

    uint64_t max_download;
    readahead *kept;
    pthread_mutex_t lock;
    struct served_file *files; /* all that have been opened */
};

/* The store's methods that are the same for every kind. */
#define REMOTE_METHODS                                                                                       \
    .read = remote_read, .read_on = remote_read_on, .read_header = remote_read_header, .admit = remote_admit
assay_status remote_read(const store_file *file, uint64_t offset, size_t size, void *out, assay_error *err);
assay_status remote_read_on(store_stream *stream, uint64_t offset, size_t size, void *out, assay_error *err);
assay_status remote_read_header(const void *file, uint64_t offset, size_t size, uint64_t limit, void *out,
                                assay_error *err);
assay_status remote_admit(store *base, uint64_t bytes, assay_error *err);

/* Reads as remote_read does, with a request that goes on towards `end`: see `rest` in `reply`. That is left
 * alone if the bytes were at hand. */
assay_status remote_read_and_ask(arena *a, const store_file *file, uint64_t offset, size_t size, uint64_t end,
                                 char *out, http_reply *reply, assay_error *err);

assay_status remote_store_init(arena *a, remote_store *s, const source_options *options, assay_error *err);
const char *remote_url(const remote_store *s, arena *a, const char *name);

/* What is known of a file before it is read. Its text must last as long as the store. */
typedef struct {
    uint64_t size;
    str digest;
    bool is_elsewhere; /* its URL redirects to a signed one */
} file_facts;

store_file *remote_open_listed(remote_store *s, arena *a, const char *name, file_facts facts);

/* Learns of a file by fetching its first bytes. `reply`, which lasts as long as `a`, is left zero if it was
 * known already. */
assay_status remote_open_unlisted(remote_store *s, arena *a, const char *name, store_file **out,
                                  http_reply *reply, assay_error *err);

str remote_recorded_digest(const store_file *file, arena *a);

#endif
