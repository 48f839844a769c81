/* Open models. A remote one is kept, under a key that holds the page's visit: one look at a model fetches its
 * headers once and sees one commit throughout, and the next look starts afresh. A local one is opened for
 * each request, which takes milliseconds and can't be stale. */
#ifndef ASSAY_SERVER_MODELS_H
#define ASSAY_SERVER_MODELS_H

#include "assay.h"

/* With a NULL `key` the model is not shared. Requests with one key that come together open it once. */
assay_status models_take(assay_model **out, const char *key, const char *source, const assay_options *options,
                         assay_error *err);
void models_give_back(assay_model *model); /* accepts NULL */

/* Once no request is left. */
void models_free_all(void);

#endif
