/* Which of a folder's files are the model, and which config belongs to them. */
#ifndef ASSAY_MODEL_CHOOSE_H
#define ASSAY_MODEL_CHOOSE_H

#include "model/model.h"

/* Sets the listing, `sets`, `set` and `settings_file` of `m`. `file` is the one that the user named, or NULL.
 * A folder with neither weights nor a config leaves the last two NULL. */
assay_status choose_weights(arena *a, model *m, const char *file, const source_options *options,
                            assay_error *err);

/* config.json can name the weights itself. `*out` is NULL unless it names another set than the chosen one.
 * If it names what is not there, that is a defect. */
assay_status weights_named_by_config(arena *a, model *m, const weight_set **out, assay_error *err);

#endif
