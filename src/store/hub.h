/* A repository on the Hub at one commit, or its snapshot in the cache when the Hub can't be asked. */
#ifndef ASSAY_STORE_HUB_H
#define ASSAY_STORE_HUB_H

#include "store/hub_name.h"
#include "store/source.h"

assay_status hub_resolve(arena *a, hub_name name, const source_options *options, source_place *out,
                         assay_error *err);

#endif
