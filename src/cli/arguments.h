/* The command line, taken apart. The library checks the options and operands that it is given. */
#ifndef ASSAY_CLI_ARGUMENTS_H
#define ASSAY_CLI_ARGUMENTS_H

#include "assay.h"

typedef struct {
    const char *command_name;
    const assay_command_info *command; /* NULL if there is none of that name */
    bool command_was_named;
    assay_operand *operands;
    size_t operand_count;
    assay_options *options;
    assay_syntax syntax;
    bool help, version;
} arguments;

/* Free them even if this fails. It cuts `--name=value` in two, in place. */
assay_status arguments_parse(arguments *out, int argc, char **argv, assay_error *err);
void arguments_free(arguments *a);

#endif
