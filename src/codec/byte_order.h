/* Blocks from a big-endian file. */
#ifndef ASSAY_CODEC_BYTE_ORDER_H
#define ASSAY_CODEC_BYTE_ORDER_H

#include "codec/types.h"

/* False for the codebook types. ggml reads their words now whole and now by the byte, so they have no
 * big-endian form. */
bool type_is_swappable(const type_info *type);

/* Reverses, in place, every number of several bytes that decoding needs. `size` is of whole blocks. */
void swap_blocks(const type_info *type, void *stored, size_t size);

#endif
