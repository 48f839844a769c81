/* The tensor table of a GGUF file. Sizes are not stored there: they follow from shapes and types. */
#ifndef ASSAY_FORMAT_GGUF_TENSORS_H
#define ASSAY_FORMAT_GGUF_TENSORS_H

#include "format/gguf_values.h"

/* One entry, with its offset still counted from the start of the values. */
tensor gguf_tensor(gguf_parser *p, const container *c, const defect_log *log);

/* Once the header's length is known: checks the layout, and counts offsets from the start of the file. */
void gguf_place_tensors(container *c, reader_scratch *scratch, const defect_log *log);

#endif
