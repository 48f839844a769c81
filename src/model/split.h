/* The keys by which the parts of a split GGUF describe their set. */
#ifndef ASSAY_MODEL_SPLIT_H
#define ASSAY_MODEL_SPLIT_H

#include "model/model.h"

/* Holds the files of `m` to those keys, as llama.cpp does. With `single`, one part alone is no defect. */
void split_verify(arena *a, model *m, bool single);

#endif
