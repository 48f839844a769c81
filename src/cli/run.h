/* Runs a command on each source, and prints the results. */
#ifndef ASSAY_CLI_RUN_H
#define ASSAY_CLI_RUN_H

#include "cli/arguments.h"

#define EXIT_TROUBLE 2

/* Each returns the exit status. */
int run_command(const arguments *args);
int run_failed(const arguments *args, const assay_error *err);
int run_output_failed(int errno_value);

#endif
