#include "cli/help.h"

#include <string.h>

#include "cli/catalog.h"

#define HELP_COLUMN 26

void print_overview(FILE *to) {
    fputs("assay: what a model checkpoint is, whether it is sound, and what is in its weights\n\n"
          "usage: assay [COMMAND] SRC... [OPTIONS]\n\n",
          to);
    const assay_command_info *command;
    for (size_t i = 0; (command = catalog_command_at(i)); i++)
        fprintf(to, "  %-8s %s\n", command->name, command->summary);
    fprintf(to,
            "\n%s\n\n"
            "Exit status: 0 fine; 1 an error or difference was found; 2 wrong usage, or a source that\n"
            "could not be read.\n\n"
            "`assay COMMAND --help` has its options and examples; `assay --version` has the version.\n",
            assay_source_help());
}

static void print_option(FILE *to, const assay_option_info *option) {
    int width =
        fprintf(to, "  --%s%s%s", option->name, option->value ? " " : "", option->value ? option->value : "");
    if (width >= HELP_COLUMN - 1) {
        fputc('\n', to);
        width = 0;
    }
    fprintf(to, "%*s%s%s\n", HELP_COLUMN - width, "", option->help, option->repeats ? " (may repeat)" : "");
}

void print_command_help(FILE *to, const assay_command_info *command) {
    fprintf(to, "assay %s: %s\n\nusage: assay %s %s [OPTIONS]\n\n", command->name, command->summary,
            command->name, command->operands);
    const assay_option_info *option;
    for (size_t i = 0; (option = catalog_option_at(command, i)); i++)
        print_option(to, option);
    fputs("\nexamples:\n", to);
    for (const char *line = command->examples; *line != '\0';) {
        size_t length = strcspn(line, "\n");
        fprintf(to, "  %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}
