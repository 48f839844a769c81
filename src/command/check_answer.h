/* What the files of the check command share. */
#ifndef ASSAY_COMMAND_CHECK_ANSWER_H
#define ASSAY_COMMAND_CHECK_ANSWER_H

#include "analysis/check/check.h"
#include "command/command.h"

typedef struct {
    check_options check;
    str_list set;
    const char *config, *against;
    bool strict, list_architectures;
} check_request;

typedef struct {
    const check_request *asked;
    const source_options *source;
    const model *model; /* as it was checked: with --config and --set applied */
    check_result result;
} check_answer;

/* Replaces *m with the model as --config and --set would leave it, and notes the keys in asked->check. */
assay_status patch_model(request *q, check_request *asked, const model **m, assay_error *err);

/* The value of a key as --set takes it, or NULL; `holder` names the file that has it, or would. */
const datum *patchable_value(const model *m, str key, const char **holder);

void describe_check(report *r, const check_answer *answer);

#endif
