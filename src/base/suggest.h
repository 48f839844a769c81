/* "Did you mean": the candidate nearest to a mistyped word. */
#ifndef ASSAY_BASE_SUGGEST_H
#define ASSAY_BASE_SUGGEST_H

#include "base/str.h"

/* Start one with `suggester s = {.typed = word}`, and offer it every candidate. */
typedef struct {
    str typed;
    str best; /* absent while nothing is close enough */
    size_t distance;
} suggester;

void suggest_consider(suggester *s, str candidate);

/* ". Did you mean <prefix><best>?", or "". */
const char *suggestion(arena *a, const suggester *s, const char *prefix);

#endif
