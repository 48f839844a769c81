/* The GGUF that the Q4_K_M of org/repo:Q4_K_M means. */
#ifndef ASSAY_STORE_TAG_H
#define ASSAY_STORE_TAG_H

#include "store/store.h"

/* Its path within `s`. It fails, and says what there is, unless one file fits better than all others. */
assay_status gguf_by_tag(arena *a, store *s, const char *tag, const char **out, assay_error *err);

#endif
