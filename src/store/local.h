/* A folder on this machine as a store. */
#ifndef ASSAY_STORE_LOCAL_H
#define ASSAY_STORE_LOCAL_H

#include "store/store.h"

/* `folder` is "" for the current one. */
assay_status local_store_open(arena *a, const char *folder, store **out, assay_error *err);

bool is_local_folder(const char *path);

/* Up to `max_bytes` of a small file, NUL-terminated; absent if it can't be read. */
str read_local_file(arena *a, const char *path, size_t max_bytes);

#endif
