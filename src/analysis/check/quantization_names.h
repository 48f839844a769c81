/* The lists of modules in a quantization config: names, shell patterns and regular expressions. */
#ifndef ASSAY_ANALYSIS_CHECK_QUANTIZATION_NAMES_H
#define ASSAY_ANALYSIS_CHECK_QUANTIZATION_NAMES_H

#include "base/builder.h"
#include "base/map.h"
#include "base/pattern.h"

/* Loaders differ in how they match, and some match against the names that modules have in memory. So there
 * is room between yes and no, and nothing in it raises an alarm. */
typedef enum { MATCH_NO, MATCH_PERHAPS, MATCH_YES } match_kind;

typedef struct {
    match_kind kind;
    str entry; /* the one that matched */
    bool by_name;
} match;

typedef struct {
    str entry;
    pattern *regex; /* NULL for a shell pattern */
    str start;      /* of a shell pattern, what comes before its first wildcard */
    str bare;       /* the shell pattern without wrappers */
} name_pattern;

/* What all the lists of one config share. */
typedef struct {
    arena *arena;
    bool whole_names_only;    /* a name doesn't stand for the modules inside it */
    bool tells_experts_apart; /* some entry singles out an expert by its number */
    bool exhausted;           /* matching has taken too long */
    unsigned steps;           /* since the last look at the clock */
    double deadline;
    builder bare, variant;
} name_matcher;

/* Empty when zeroed. */
typedef struct {
    name_map names, bare_names;
    LIST(name_pattern) patterns;
} name_list;

/* An entry that starts with "re:" is a regular expression. It must be NUL-terminated. */
void name_list_add(name_matcher *m, name_list *list, str entry);
void name_list_add_regex(name_matcher *m, name_list *list, str entry, str expression);

/* `module` must be NUL-terminated. Once the matcher is exhausted, patterns only perhaps match. */
match name_list_match(name_matcher *m, const name_list *list, str module);

#endif
