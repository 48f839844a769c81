/* Every command of the program with its options: the library's, and what the command line adds to them. */
#ifndef ASSAY_CLI_CATALOG_H
#define ASSAY_CLI_CATALOG_H

#include "assay.h"

/* The two that the program runs itself. */
extern const assay_command_info serve_command, report_command;

/* NULL past the last, or for an unknown name. */
const assay_command_info *catalog_command_at(size_t index);
const assay_command_info *catalog_command(const char *name);
const assay_option_info *catalog_option_at(const assay_command_info *command, size_t index);
const assay_option_info *catalog_option(const assay_command_info *command, const char *name);

#endif
