/* The listings of `tensors` and `meta`, which `info` can append to its summary. */
#ifndef ASSAY_COMMAND_LISTINGS_H
#define ASSAY_COMMAND_LISTINGS_H

#include "analysis/listing.h"
#include "command/command.h"

void describe_listing(report *r, const listing *l);

typedef struct metadata_view metadata_view;

/* `match` may be NULL. */
const metadata_view *metadata_view_make(arena *a, const model *m, const char *match);
void describe_metadata(report *r, const metadata_view *view);

#endif
