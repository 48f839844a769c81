/* Reads a set of weights and its documents, joins the shards, and notes where they disagree with their
 * index or their numbering. */
#ifndef ASSAY_MODEL_SHARDS_H
#define ASSAY_MODEL_SHARDS_H

#include "model/model.h"

extern const rule rule_missing_shard;

/* Fills the files, tensors and documents of `m` from m->set, which may be NULL. */
assay_status shards_load(arena *a, model *m, const str_list *documents, const source_options *options,
                         assay_error *err);

#endif
