/* What the page may open because it was named on the command line. Anything else goes to the library as
 * `confine`d, which leaves the Hub and the model stores. */
#ifndef ASSAY_SERVER_REACH_H
#define ASSAY_SERVER_REACH_H

#include "server/invocation.h"
#include "server/text.h"

typedef struct {
    const char *source;
    char alias[32]; /* what the page calls it, if the source may hold a credential; else empty */
    char *place;    /* see path_settled; NULL if it is not on this machine */
    bool is_folder;
} named_source;

typedef struct {
    named_source *items;
    size_t count;
} reach;

assay_status reach_make(reach *out, const invocation *given, assay_error *err);
void reach_free(reach *r);

/* Whether `*source` was named, or lies in a folder that was. It replaces an alias with its source. */
bool reach_covers(const reach *r, const char **source);

/* The named sources as a JSON array of {source, folder}. */
void reach_describe(const reach *r, text *out);

/* An absolute path with every folder's links resolved, for the caller to free; NULL if there is no such file.
 * A link to a file stays what it is, since the Hub's cache is made of them. */
char *path_settled(const char *path);

#endif
