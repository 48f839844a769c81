/* safetensors: the length of a JSON header, the header, and the tensors' bytes with nothing between them.
 * What the reference reader refuses is an error. */
#ifndef ASSAY_FORMAT_SAFETENSORS_H
#define ASSAY_FORMAT_SAFETENSORS_H

#include "format/container.h"

extern const file_format safetensors_format;

#endif
