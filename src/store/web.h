/* A folder on any web server. */
#ifndef ASSAY_STORE_WEB_H
#define ASSAY_STORE_WEB_H

#include "store/source.h"

assay_status web_resolve(arena *a, const char *url, const source_options *options, source_place *out,
                         assay_error *err);

#endif
