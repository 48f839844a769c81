#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/guard.h"

/* Real patterns take a few hundred steps on a tensor's name. */
#define MAX_STEPS 100000

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool gave_up;
};

static void release_pattern(void *resource) {
    pattern *p = resource;
    pcre2_match_context_free(p->limits);
    pcre2_match_data_free(p->match);
    pcre2_code_free(p->code);
}

pattern *pattern_compile(arena *a, str source, pattern_anchor anchor) {
    static const uint32_t anchors[] = {
        [PATTERN_START] = PCRE2_ANCHORED, [PATTERN_WHOLE] = PCRE2_ANCHORED | PCRE2_ENDANCHORED};
    pattern *p = NEW(a, pattern);
    arena_defer(a, release_pattern, p);

    int problem;
    size_t offset;
    p->code = pcre2_compile((PCRE2_SPTR)source.data, source.size, anchors[anchor], &problem, &offset, NULL);
    if (!p->code && problem != PCRE2_ERROR_HEAP_FAILED)
        return NULL;
    p->match = pcre2_match_data_create(1, NULL);
    p->limits = pcre2_match_context_create(NULL);
    if (!p->code || !p->match || !p->limits)
        guard_out_of_memory();
    pcre2_set_match_limit(p->limits, MAX_STEPS);
    return p;
}

bool pattern_matches(pattern *p, str subject) {
    if (p->gave_up)
        return false;
    int outcome = pcre2_match(p->code, (PCRE2_SPTR)subject.data, subject.size, 0, 0, p->match, p->limits);
    if (outcome == PCRE2_ERROR_NOMEMORY)
        guard_out_of_memory();
    p->gave_up = outcome < 0 && outcome != PCRE2_ERROR_NOMATCH;
    return outcome >= 0;
}

bool pattern_gave_up(const pattern *p) {
    return p->gave_up;
}
