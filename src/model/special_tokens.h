/* The tokens that settings single out, by id and by text. */
#ifndef ASSAY_MODEL_SPECIAL_TOKENS_H
#define ASSAY_MODEL_SPECIAL_TOKENS_H

#include "model/model.h"

typedef struct {
    const char *role;   /* "bos", "eos", "pad" */
    uint64_t id;        /* UNKNOWN_COUNT if only its text is stated, and the vocabulary lacks it */
    str text;           /* absent if only its id is stated, and the vocabulary lacks it */
    const char *origin; /* the file that states it; NULL in a GGUF */
} special_token;

typedef LIST(special_token) special_token_list;

/* For each role, the tokens in force: those of generation_config.json, else of config.json, else of the
 * tokenizer. A role may have several. */
assay_status special_tokens_read(arena *a, const model *m, special_token_list *out, assay_error *err);

#endif
