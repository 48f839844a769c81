/* The Hub's cache on this machine, as huggingface_hub and llama.cpp keep it. It is only ever read. */
#ifndef ASSAY_STORE_HUB_CACHE_H
#define ASSAY_STORE_HUB_CACHE_H

#include "store/hub_name.h"
#include "store/store.h"

/* The snapshot of name->revision; NULL if it is not there. */
store *hub_cache_snapshot(arena *a, const hub_name *name);

/* The repository's files of every revision, each named by its digest; NULL if there are none. */
store *hub_cache_blobs(arena *a, const hub_name *name);

#endif
