#include "cli/catalog.h"

#include <string.h>

static const assay_option_info output_options[] = {
    {"json", NULL, "print one JSON object for each source", false},
    {"csv", NULL, "print the table as CSV", false},
    {"help", NULL, "show this help", false},
};

const assay_command_info *catalog_command_at(size_t index) {
    return assay_command_at(index);
}

const assay_command_info *catalog_command(const char *name) {
    const assay_command_info *command;
    for (size_t i = 0; (command = catalog_command_at(i)); i++)
        if (strcmp(command->name, name) == 0)
            break;
    return command;
}

const assay_option_info *catalog_option_at(const assay_command_info *command, size_t index) {
    size_t own = 0;
    while (assay_command_option_at(command, own))
        own++;
    if (index < own)
        return assay_command_option_at(command, index);
    return index - own < sizeof output_options / sizeof *output_options ? &output_options[index - own] : NULL;
}

const assay_option_info *catalog_option(const assay_command_info *command, const char *name) {
    const assay_option_info *option;
    for (size_t i = 0; (option = catalog_option_at(command, i)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}
