#include "cli/catalog.h"

#include <string.h>

#define HELP_OPTION                                                                                          \
    { "help", NULL, "show this help" }

const assay_command_info serve_command = {"serve",
                                          "[SRC...]",
                                          "the inspector, in a browser",
                                          "assay serve\n"
                                          "assay serve model.gguf ./finetunes\n"
                                          "assay serve ./model --port 8080 --no-open",
                                          0,
                                          SIZE_MAX};

const assay_command_info report_command = {"report",
                                           "SRC [OTHER]",
                                           "the inspector's views as one HTML file, to share",
                                           "assay report ./model --output report.html\n"
                                           "assay report ./finetune ./base\n"
                                           "assay report org/repo --headers",
                                           1,
                                           2};

/* Each table ends with an empty row. A row with a name alone stands for the library's option of that name. */
static const assay_option_info serve_options[] = {
    {"port", "N", "listen on this port of 127.0.0.1 (default: a free one)"},
    {"no-open", NULL, "don't open a browser"},
    {"threads"},
    {"max-download"},
    HELP_OPTION,
    {0},
};

static const assay_option_info report_options[] = {
    {"output", "FILE", "where to write it; - is standard output (default: report.html)"},
    {"headers", NULL, "leave out whatever needs the values"},
    {"context"},
    {"memory"},
    {"variant"},
    {"single"},
    {"revision"},
    {"threads"},
    {"max-download"},
    HELP_OPTION,
    {0},
};

static const assay_option_info output_options[] = {
    {"json", NULL, "print one JSON object for each source"},
    {"csv", NULL, "print the table as CSV"},
    HELP_OPTION,
    {0},
};

const assay_command_info *catalog_command_at(size_t index) {
    size_t library = 0;
    while (assay_command_at(library))
        library++;
    if (index < library)
        return assay_command_at(index);
    return index == library ? &serve_command : index == library + 1 ? &report_command : NULL;
}

const assay_command_info *catalog_command(const char *name) {
    const assay_command_info *command;
    for (size_t i = 0; (command = catalog_command_at(i)); i++)
        if (strcmp(command->name, name) == 0)
            break;
    return command;
}

static const assay_option_info *row_at(const assay_option_info *row, size_t index) {
    for (; row->name && index > 0; index--)
        row++;
    /* `fit` has every option that is borrowed. */
    return !row->name ? NULL : row->help ? row : catalog_option(catalog_command("fit"), row->name);
}

const assay_option_info *catalog_option_at(const assay_command_info *command, size_t index) {
    if (command == &serve_command || command == &report_command)
        return row_at(command == &serve_command ? serve_options : report_options, index);
    size_t own = 0;
    while (assay_command_option_at(command, own))
        own++;
    return index < own ? assay_command_option_at(command, index) : row_at(output_options, index - own);
}

const assay_option_info *catalog_option(const assay_command_info *command, const char *name) {
    const assay_option_info *option;
    for (size_t i = 0; (option = catalog_option_at(command, i)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}
