/* Tensors sorted into modules by the ends of their names, and offered to the schemes. */
#ifndef ASSAY_PACKING_MODULES_H
#define ASSAY_PACKING_MODULES_H

#include "packing/scheme.h"

typedef enum { USE_PLAIN, USE_CODES, USE_PART, USE_COMPANION, USE_STRAY } tensor_use;

typedef struct {
    tensor_use use;
    const packed *packed; /* with USE_CODES */
    str name;             /* of that weight */
} verdict;

/* What each tensor is, numbered as they are. `candidates` ends with NULL. */
const verdict *modules_survey(arena *scratch, survey *s, const tensor_table *tensors,
                              const scheme *const *candidates);

#endif
