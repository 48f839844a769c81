/* The tokens of a model, one at a time, from whichever file has them. Nothing is kept. */
#ifndef ASSAY_MODEL_VOCABULARY_H
#define ASSAY_MODEL_VOCABULARY_H

#include "model/model.h"

typedef struct {
    uint64_t id;
    str text;   /* valid only during the visit */
    bool added; /* declared beside the learnt vocabulary, as special tokens are */
} token;

/* Return false to stop. */
typedef bool (*token_visitor)(void *context, const token *t);

/* The file that holds the learnt vocabulary; NULL for a GGUF, or if there is none that assay reads. */
const char *vocabulary_file(const model *m);

/* Added tokens come first, and may come again. A broken file is a defect, added to `defects`. */
assay_status vocabulary_scan(arena *a, const model *m, token_visitor visit, void *context,
                             defect_list *defects, assay_error *err);

/* A token as tokenizer files write it: a string, or an object with `content`. */
str token_content(const datum *d);

#endif
