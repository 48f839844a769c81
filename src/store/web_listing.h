/* What is in a folder on a web server: as the server's own page lists it, or else found by asking for the
 * names that loaders use. */
#ifndef ASSAY_STORE_WEB_LISTING_H
#define ASSAY_STORE_WEB_LISTING_H

#include "store/remote.h"

/* ASSAY_NOT_FOUND also for a denial, which is how object stores say that a file is not there. */
assay_status web_open(store *base, arena *a, const char *name, store_file **out, assay_error *err);

/* `known`, which may be NULL, is a file of that folder, whose name may tell those of others. */
assay_status web_list_folder(remote_store *s, arena *a, const char *folder, const char *known,
                             store_listing *out, assay_error *err);

#endif
