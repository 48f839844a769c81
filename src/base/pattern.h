/* The regular expressions in quantization and adapter configs, which are written for Python's `re`. */
#ifndef ASSAY_BASE_PATTERN_H
#define ASSAY_BASE_PATTERN_H

#include "base/str.h"

typedef struct pattern pattern;

typedef enum {
    PATTERN_SEARCH, /* re.search */
    PATTERN_START,  /* re.match */
    PATTERN_WHOLE   /* re.fullmatch */
} pattern_anchor;

/* NULL if `source` is not a regular expression. One thread uses a pattern at a time. */
pattern *pattern_compile(arena *a, str source, pattern_anchor anchor);

/* A pattern that backtracks without end is given up: it matches nothing more, and says so below. */
bool pattern_matches(pattern *p, str subject);
bool pattern_gave_up(const pattern *p);

#endif
