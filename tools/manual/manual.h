/* The man page and the shells' completions, written to standard output from the table that --help uses. */
#ifndef ASSAY_TOOLS_MANUAL_H
#define ASSAY_TOOLS_MANUAL_H

#include <stdio.h>
#include <string.h>

#include "cli/catalog.h"

#define EACH_COMMAND(command)                                                                                \
    for (size_t command##_index = 0; ((command) = catalog_command_at(command##_index)); command##_index++)
#define EACH_OPTION(option, command)                                                                         \
    for (size_t option##_index = 0; ((option) = catalog_option_at(command, option##_index)); option##_index++)

/* Prints `text`, with each of the `special` characters replaced by the string at its position. */
void print_replacing(const char *text, const char *special, const char *const *replacements);

void print_man_page(void);
void print_bash(void);
void print_zsh(void);
void print_fish(void);

#endif
