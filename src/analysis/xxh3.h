/* XXH3's inner loop, from xxHash's header, for each instruction set. They all give the same digest. */
#ifndef ASSAY_ANALYSIS_XXH3_H
#define ASSAY_ANALYSIS_XXH3_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "codec/isa.h"

typedef void xxh3_add_fn(XXH3_state_t *state, const void *bytes, size_t size);
ISA_DECLARE(xxh3_add_fn, xxh3_add);

#endif
