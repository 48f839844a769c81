/* Settings written as another type than their loader takes: 4096.0, 1e6 or "4096" for an integer. */
#ifndef ASSAY_MODEL_MISTYPED_H
#define ASSAY_MODEL_MISTYPED_H

#include "base/datum.h"

typedef struct {
    str key; /* with the sections that it is in, as --set takes it */
    const datum *written;
    const datum *meant; /* NULL if that is not plain */
} mistyped_setting;

typedef LIST(mistyped_setting) mistyped_list;

/* Among the keys that have one type in every config class of transformers and PEFT. `config` may be NULL. */
mistyped_list mistyped_find(arena *a, const datum *config);

/* `config` with each of those as it was meant, where that is plain. */
const datum *mistyped_mend(arena *a, const datum *config);

#endif
