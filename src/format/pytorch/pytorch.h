/* What torch.save writes: a pickle whose tensors refer to storages of raw values. Since torch 1.6 they are
 * the entries of a zip archive; in the legacy layout they follow the pickle. */
#ifndef ASSAY_FORMAT_PYTORCH_PYTORCH_H
#define ASSAY_FORMAT_PYTORCH_PYTORCH_H

#include "format/container.h"

extern const file_format pytorch_format;

#endif
