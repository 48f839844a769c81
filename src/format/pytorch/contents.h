/* The tensors and plain values among a checkpoint's objects, each under its dotted path. */
#ifndef ASSAY_FORMAT_PYTORCH_CONTENTS_H
#define ASSAY_FORMAT_PYTORCH_CONTENTS_H

#include "format/container.h"
#include "format/pytorch/pickle.h"

typedef struct {
    str name;
    pickled arguments; /* (storage, offset, size, stride, ...); None if it was saved without values */
    pickled dtype;     /* None where the storage tells it */
    bool has_flags;    /* torch negates or conjugates the stored values */
    bool of_optimizer;
} found_tensor;

typedef LIST(found_tensor) found_tensors;

/* The list goes to `scratch`, and plain values to the keys of `c`. False, with a defect, past a limit. */
bool find_contents(arena *scratch, pickled root, container *c, const defect_log *log, found_tensors *out);

#endif
