#ifndef ASSAY_CLI_HELP_H
#define ASSAY_CLI_HELP_H

#include <stdio.h>

#include "assay.h"

void print_overview(FILE *to);
void print_command_help(FILE *to, const assay_command_info *command);

#endif
