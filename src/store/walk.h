/* Visits the folders of a store, each once however many links lead to it. */
#ifndef ASSAY_STORE_WALK_H
#define ASSAY_STORE_WALK_H

#include "base/map.h"
#include "store/store.h"

#define ANY_DEPTH 64

typedef struct {
    arena *arena;
    size_t depth; /* how far below the root to go */

    /* `listing` lasts as long as `scratch`. Returns whether to go on into the subfolders. */
    bool (*visit)(void *context, arena *scratch, const char *folder, const store_listing *listing);
    void *context;

    str_list *problems; /* gets why subfolders could not be listed, which does not stop it. May be NULL */
} walker;

assay_status store_walk(store *s, walker *w, assay_error *err);

/* Adds it to `seen`. An unknown identity is always new. */
bool identity_is_new(arena *a, name_map *seen, file_identity identity);

#endif
