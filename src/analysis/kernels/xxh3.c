#include "analysis/xxh3.h"

#include "codec/vector.h"

void ISA(xxh3_add)(XXH3_state_t *state, const void *bytes, size_t size) {
    XXH3_128bits_update(state, bytes, size);
}
