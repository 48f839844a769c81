/* What the checks need to know of a vocabulary, gathered in one pass that ends as early as it can. */
#ifndef ASSAY_ANALYSIS_CHECK_TOKEN_SURVEY_H
#define ASSAY_ANALYSIS_CHECK_TOKEN_SURVEY_H

#include "model/model.h"

typedef struct {
    str text;
    uint64_t id; /* UNKNOWN_COUNT if the vocabulary lacks it */
} sought_token;

typedef struct {
    /* To fill in first. */
    uint64_t rows; /* of the embedding; UNKNOWN_COUNT if that is not known */
    bool thorough; /* read the whole file, whatever is already known */
    LIST(sought_token) sought;

    bool read_learnt;  /* if not, a token's absence proves nothing */
    uint64_t length;   /* one more than the highest id seen */
    name_map rowless;  /* the tokens from `rows` on, each as "<text> (id)" */
    str_list repeated; /* in a GGUF, each text that two tokens have, in the same form */
    defect_list defects;
} token_survey;

assay_status survey_tokens(arena *a, const model *m, token_survey *survey, assay_error *err);

#endif
