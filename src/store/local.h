/* A folder on this machine as a store. */
#ifndef ASSAY_STORE_LOCAL_H
#define ASSAY_STORE_LOCAL_H

#include "store/store.h"

/* `folder` is "" for the current one. */
assay_status local_store_open(arena *a, const char *folder, store **out, assay_error *err);

#endif
