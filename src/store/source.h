/* What the user typed, as a store and a place in it. */
#ifndef ASSAY_STORE_SOURCE_H
#define ASSAY_STORE_SOURCE_H

#include "store/store.h"

typedef struct {
    const char *variant;   /* which copy of the weights in a folder: "fp16" */
    bool single;           /* read a shard alone, not its set */
    uint64_t threads;      /* 0 for as many as suit the store */
    const char *revision;  /* of a Hub repository whose source names none */
    uint64_t max_download; /* the most bytes of values that one job may fetch from a server */
    bool confine;          /* allow only the Hub and the model stores on this machine */

    /* If the caller has seen the named file's folder: all of it that belongs with that file. */
    const store_listing *siblings;
} source_options;

#define DEFAULT_SOURCE_OPTIONS ((source_options){.max_download = GIB})

typedef struct {
    store *store;     /* its root is the folder that was named, or the one that holds the file */
    const char *file; /* NULL if the source is a folder */
} source_place;

assay_status source_resolve(arena *a, const char *source, const source_options *options, source_place *out,
                            assay_error *err);

/* A source that names this file or folder of `s`. */
const char *source_within(arena *a, const store *s, const char *name);

/* A source as it may be printed: a URL loses its password and its query, which may be credentials. */
const char *source_shown(arena *a, const char *source);

#endif
