#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/catalog.h"

/* A bare word that is no file is more likely a mistyped command than a missing source. */
static bool is_meant_as_command(const char *word) {
    struct stat status;
    return catalog_command(word) || (word[0] != '-' && !strpbrk(word, "/.:") && lstat(word, &status) != 0);
}

static bool is_own_flag(const char *word) {
    return strcmp(word, "--json") == 0 || strcmp(word, "--csv") == 0 || strcmp(word, "--help") == 0;
}

/* Returns the command's position among the arguments, or 0 if it is left to the default. */
static int choose_command(arguments *out, int argc, char **argv) {
    int at = 1;
    for (; at < argc && (is_own_flag(argv[at]) || strcmp(argv[at], "help") == 0); at++)
        out->help |= argv[at][0] != '-';
    out->command_was_named = at < argc && is_meant_as_command(argv[at]);
    out->command_name = out->command_was_named ? argv[at] : "info";
    out->command = catalog_command(out->command_name);
    return out->command_was_named ? at : 0;
}

/* `*next` is the position after the option, and moves past its value. */
static assay_status take_option(arguments *out, char *name, int *next, char **argv, assay_error *err) {
    char *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    if (strcmp(name, "json") == 0 || strcmp(name, "csv") == 0) {
        out->syntax = name[0] == 'j' ? ASSAY_JSON : ASSAY_CSV;
    } else if (strcmp(name, "help") == 0 || strcmp(name, "h") == 0) {
        out->help = true;
    } else if (strcmp(name, "version") == 0 || strcmp(name, "V") == 0) {
        out->version = true;
    } else {
        const assay_option_info *option = out->command ? catalog_option(out->command, name) : NULL;
        if (option && option->value && !value && argv[*next])
            value = argv[(*next)++];
        return assay_options_set(out->options, name, value, err);
    }
    return ASSAY_OK;
}

assay_status arguments_parse(arguments *out, int argc, char **argv, assay_error *err) {
    *out = (arguments){.operands = calloc((size_t)argc + 1, sizeof *out->operands)};
    if (!out->operands) {
        *err = (assay_error){ASSAY_NO_MEMORY, "out of memory"};
        return err->status;
    }
    int command_at = choose_command(out, argc, argv);
    bool only_operands = false;
    assay_status status = assay_options_create(&out->options, err);
    for (int next = 1; next < argc && status == ASSAY_OK;) {
        char *word = argv[next++];
        if (next - 1 == command_at)
            continue;
        if (only_operands || word[0] != '-' || word[1] == '\0')
            out->operands[out->operand_count++].text = word;
        else if (strcmp(word, "--") == 0)
            only_operands = true;
        else
            status = take_option(out, word + (word[1] == '-' ? 2 : 1), &next, argv, err);
    }
    return status;
}

void arguments_free(arguments *a) {
    assay_options_free(a->options);
    free(a->operands);
}
