/* A diffusers pipeline: model_index.json, and a model in each subfolder that it names. */
#ifndef ASSAY_MODEL_PIPELINE_H
#define ASSAY_MODEL_PIPELINE_H

#include "model/model.h"

/* Opens the components of `m`, whose settings are read, and joins their tensors and weights. */
assay_status pipeline_load(arena *a, model *m, const source_options *options, assay_error *err);

/* Opens one folder, or `file` in it. `m` has its source, store and folder set. */
assay_status model_load(arena *a, model *m, const char *file, const source_options *options,
                        assay_error *err);

#endif
