/* Runs a command of the library on each source, and prints the results. */
#ifndef ASSAY_CLI_RUN_H
#define ASSAY_CLI_RUN_H

#include "cli/arguments.h"

#define EXIT_TROUBLE 2

/* Returns the exit status. */
int run_library_command(const arguments *args);

#endif
