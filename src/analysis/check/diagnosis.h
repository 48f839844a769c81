/* From what the architecture rules object to, to its causes. Each cause that is found is reported and then
 * undone, by other names or other settings, so that the search for the next starts from what is left. */
#ifndef ASSAY_ANALYSIS_CHECK_DIAGNOSIS_H
#define ASSAY_ANALYSIS_CHECK_DIAGNOSIS_H

#include "analysis/check/checker.h"
#include "arch/layout.h"

typedef LIST(const problem *) problem_list;

typedef struct {
    checker *ck;
    arena *arena;
    rulebook *book;
    const model *model; /* with its weights renamed, once that has been found to help */
    const datum *settings;
    layout layout;
    problem_list problems; /* the layout's and the surplus weights, less what is excused or reported */
    name_map excused;      /* modules whose packing is already known to be at fault */
    bool free_names;       /* the loader may name things otherwise than the rules do */
    uint64_t work_left;    /* for trials */
} diagnosis;

/* problems.c */
void diagnosis_adopt(diagnosis *d, layout l);
size_t count_problems(const problem_list *problems, problem_kind kind);

/* Moves the problems that `chosen` picks out of the diagnosis. */
problem_list take_problems(diagnosis *d, bool (*chosen)(const problem *p, const void *context),
                           const void *context);
problem_list take_kind(diagnosis *d, problem_kind kind);

/* The first axis on which a PROBLEM_SHAPE's extents differ, and the stored one. False if the ranks do. */
bool first_difference(const problem *p, size_t *axis, uint64_t *stored);

/* The modules, or lists of layers, in which some weight has one of these verdicts, each given as a bit. */
str_list modules_with(const diagnosis *d, unsigned verdicts);

/* Runs the rules as a trial, at the cost of `work_left`. False if it could not be run to its end. */
bool run_trial(diagnosis *d, arena *a, const model *m, const match_options *options, layout *out);

/* renaming.c. Each reach includes those before it. */
typedef enum { RENAMED_BY_WRAPPER, RENAMED_AT_START, RENAMED_ANYWHERE } renaming_reach;

void diagnose_names(diagnosis *d, renaming_reach reach);

/* solver.c */
void diagnose_settings(diagnosis *d);

/* candidates.c: values that might remove the problem. Those of `wide` are many, and less likely. */
typedef struct {
    const setting *setting;
    datum value;
} candidate;

typedef LIST(candidate) candidate_list;

candidate_list propose_fixes(const diagnosis *d, const problem *target, bool wide);

/* mismatches.c */
finding *report_problems(diagnosis *d, problem_list problems); /* as one finding */
void finding_touches_weight(checker *ck, finding *f, const weight *w);
bool report_flattened(diagnosis *d); /* false if nothing is */
void report_remaining(diagnosis *d);
void put_name_pattern(builder *b, str name);     /* with a star for each number */
void put_expected(builder *b, expected_shape s); /* [8192, 64] = [heads 16 x head_dim 512, width 64] */

/* explain.c. The layout has placements. */
void explain_layout(checker *ck, const layout *l);

/* odd_layers.c: what can be said of a model that has no rules. */
void check_layers_alike(checker *ck);

#endif
