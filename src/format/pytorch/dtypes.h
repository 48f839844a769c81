/* torch's element types. */
#ifndef ASSAY_FORMAT_PYTORCH_DTYPES_H
#define ASSAY_FORMAT_PYTORCH_DTYPES_H

#include "codec/types.h"

typedef struct {
    const char *name;    /* after "torch." */
    const char *storage; /* the class of its storages; NULL for the newer types, which have untyped ones */
    uint8_t bytes;
    type_id type; /* TYPE_FOREIGN if no other format has it */
} torch_dtype;

/* By a pickle's global: a dtype, or the class of a storage. NULL for any other. */
const torch_dtype *torch_dtype_find(str global);

const type_info *torch_dtype_info(arena *a, const torch_dtype *dtype);

#endif
