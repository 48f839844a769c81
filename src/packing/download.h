/* Ranges of remote files that several threads need whole at about the same time. Each is fetched once, and
 * kept for as long as any of them holds it. */
#ifndef ASSAY_PACKING_DOWNLOAD_H
#define ASSAY_PACKING_DOWNLOAD_H

#include "packing/window.h"

typedef struct download download;

/* Lets go of what `held` has, and takes this range instead. After a failure it has none. */
assay_status download_hold(download **held, const store_file *file, uint64_t offset, size_t size,
                           assay_error *err);
void download_release(download **held);

/* Its bytes, which must not be fetched into. */
const window *download_window(const download *d);

#endif
