#include "manual.h"

/* A line that began with a dot or a quote would be a request to roff, so each begins with \&. */
static void print_text(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    print_replacing(text, "\\-'`\n", (const char *[]){"\\e", "\\-", "\\(aq", "\\(ga", "\n\\&"});
    fputs(after, stdout);
}

static bool is_of_library(const assay_command_info *command) {
    size_t i = 0;
    while (assay_command_at(i) && assay_command_at(i) != command)
        i++;
    return assay_command_at(i) != NULL;
}

/* The library's commands share these, so the page has them once. */
static bool is_common(const assay_command_info *command, const assay_option_info *option) {
    for (size_t i = 0; assay_command_at(i); i++)
        if (catalog_option(assay_command_at(i), option->name) != option)
            return false;
    return is_of_library(command);
}

static void print_options(const assay_command_info *command, bool common) {
    const assay_option_info *option;
    EACH_OPTION (option, command) {
        if (is_common(command, option) != common)
            continue;
        print_text(".TP\n\\fB\\-\\-", option->name, "\\fR");
        if (option->value)
            print_text(" \\fI", option->value, "\\fR");
        print_text("\n", option->help, option->repeats ? " (may repeat)\n" : "\n");
    }
}

void print_man_page(void) {
    puts(".TH ASSAY 1 \"\" \"assay " ASSAY_VERSION "\" \"User Commands\"\n"
         ".SH NAME\n"
         "assay \\- inspect, check and compare model checkpoints without loading them\n"
         ".SH SYNOPSIS\n"
         "\\fBassay\\fR [\\fICOMMAND\\fR] \\fISRC\\fR... [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION\n"
         "\\fBassay\\fR says what a model checkpoint is, whether it is sound, and what is in its weights.\n"
         "It only reads, and never runs code from a checkpoint. Without a command it runs \\fBinfo\\fR.");
    print_text(".PP\n.nf\n", assay_source_help(), "\n.fi\n.SH COMMANDS\n");
    const assay_command_info *command;
    EACH_COMMAND (command) {
        printf(".SS assay %s %s\n", command->name, command->operands);
        print_text("", command->summary, "\n");
        print_options(command, false);
        if (is_of_library(command))
            puts(".PP\nAlso the common options.");
        print_text(".PP\n.RS\n.EX\n", command->examples, "\n.EE\n.RE\n");
    }
    puts(".SH COMMON OPTIONS");
    print_options(catalog_command_at(0), true);
    puts(".SH EXIT STATUS\n"
         ".TP\n0\nFine.\n"
         ".TP\n1\nAn error or a difference was found.\n"
         ".TP\n2\nWrong usage, or a source that could not be read.");
}
