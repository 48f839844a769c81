/* The command line, taken apart. The library checks the values of its options, and its operands. */
#ifndef ASSAY_CLI_ARGUMENTS_H
#define ASSAY_CLI_ARGUMENTS_H

#include "server/settings.h"

typedef struct {
    const assay_command_info *command;
    bool command_was_named;
    assay_operand *operands;
    size_t operand_count;
    settings settings;
    assay_syntax syntax;
    bool help, version;
    bool fails_in_json; /* set even if the parsing stops before --json */
} arguments;

/* Free them even if this fails. It cuts `--name=value` in two, in place. */
assay_status arguments_parse(arguments *out, int argc, char **argv, assay_error *err);
void arguments_free(arguments *a);

#endif
