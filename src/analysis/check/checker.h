/* What a check is given, and how it reports. One cause gives one finding, however many tensors it touches;
 * and a check that can't be sure says nothing, because a false alarm is worse than a miss. */
#ifndef ASSAY_ANALYSIS_CHECK_CHECKER_H
#define ASSAY_ANALYSIS_CHECK_CHECKER_H

#include "model/model.h"

/* No real module's name is longer. Work on each of a name's prefixes stops here, or it would be quadratic. */
#define LONGEST_MODULE_NAME 1024

/* A setting that makes the finding go away. It has been tried against every tensor. */
typedef struct {
    str key; /* as --set takes it */
    const datum *value;
} fix;

/* A line under a finding: "stored    [2048, 5376]". */
typedef struct {
    const char *label; /* may be "" */
    str text;
} detail;

typedef LIST(detail) detail_list;

typedef struct {
    const rule *rule;
    severity severity; /* the rule's, unless the check knows better */
    str message;
    str_list tensors; /* every stored name that it touches */
    detail_list details;
    LIST(fix) fixes;       /* alternatives. The report words each one, and adds the command that tries it */
    const char *fix_lead;  /* what it says before "KEY = VALUE", if not "the weights fit" */
    const char *component; /* of a pipeline; NULL otherwise */
} finding;

typedef LIST(finding *) finding_list;

typedef struct {
    size_t checked, total; /* stored tensors whose shapes were held to a rule */
    str rules;             /* whose: "the rules for gemma4 (transformers 5)". Absent if there are none */
    str_list skipped;      /* what could not be verified, as sentences */
    size_t weights_read;   /* by --deep */
} coverage;

/* For --explain: one kind of tensor in one kind of layer. */
typedef struct {
    str layers, name, stored, expected;
    bool agrees;
} explanation;

typedef LIST(explanation) explanation_list;

typedef struct {
    bool deep, explain;
    const char *arch_file;
    uint64_t threads;
    str_list ignore;       /* ids of rules whose findings are left out */
    str_list changed_keys; /* those that --set gave */
} check_options;

typedef struct {
    arena *arena;
    const model *model; /* with --set and --config applied. Never a pipeline: each component comes in turn */
    const model *reference; /* --against; may be NULL */
    const check_options *options;
    finding_list findings;
    coverage coverage;
    explanation_list explanations;
} checker;

typedef assay_status (*check_fn)(checker *ck, assay_error *err);

PRINTF_LIKE(3, 4) finding *check_report(checker *ck, const rule *r, const char *format, ...);

/* The same for a cause that touches these tensors, the first few of which it shows. NULL if there
 * are none. */
PRINTF_LIKE(4, 5)
finding *check_report_on(checker *ck, const rule *r, str_list tensors, const char *format, ...);

PRINTF_LIKE(4, 5) void finding_detail(checker *ck, finding *f, const char *label, const char *format, ...);
void finding_some(checker *ck, finding *f, const char *label, const str_list *items); /* "a, b and 7 more" */
void finding_touches(checker *ck, finding *f, str tensor_name);
void finding_fix(checker *ck, finding *f, str key, datum value);

/* Adds a sentence to the coverage line. */
PRINTF_LIKE(2, 3) void check_skip(checker *ck, const char *format, ...);

/* Whether a rule of this id has been reported, so that its consequences need not be. */
bool check_has(const checker *ck, const char *rule_id);

/* A GGUF's key with its declared type. NULL if the file lacks it or --set replaced it: then the value in the
 * settings is all there is, and its type can't be faulted. */
const file_key *check_stored_key(const checker *ck, const char *name);

#endif
