#include "cli/arguments.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli/catalog.h"

#define MOST_CANDIDATES 64

static bool is_file(const char *word) {
    struct stat status;
    return lstat(word, &status) == 0;
}

/* A bare word that is no file is more likely a mistyped command than a missing source. */
static bool is_meant_as_command(const char *word) {
    return catalog_command(word) || (word[0] != '-' && !strpbrk(word, "/.:") && !is_file(word));
}

static bool is_own_flag(const char *word) {
    return strcmp(word, "--json") == 0 || strcmp(word, "--csv") == 0 || strcmp(word, "--help") == 0;
}

static assay_status fail_with_suggestion(assay_error *err, const char *typed, const char *const *names,
                                         const char *prefix) {
    const char *nearest = assay_nearest_word(typed, names);
    if (nearest)
        error_set(err, ASSAY_USAGE, "%s. Did you mean %s%s?", err->message, prefix, nearest);
    return ASSAY_USAGE;
}

static assay_status fail_unknown_command(const char *typed, assay_error *err) {
    const char *names[MOST_CANDIDATES + 1] = {0};
    for (size_t i = 0; i < MOST_CANDIDATES && catalog_command_at(i); i++)
        names[i] = catalog_command_at(i)->name;
    error_set(err, ASSAY_USAGE, "there is no command or file \"%s\"", typed);
    return fail_with_suggestion(err, typed, names, "");
}

static assay_status fail_unknown_option(const assay_command_info *command, const char *typed,
                                        assay_error *err) {
    const char *names[MOST_CANDIDATES + 1] = {0};
    for (size_t i = 0; i < MOST_CANDIDATES && catalog_option_at(command, i); i++)
        names[i] = catalog_option_at(command, i)->name;
    error_set(err, ASSAY_USAGE, "there is no option --%s here", typed);
    return fail_with_suggestion(err, typed, names, "--");
}

/* Without this, `assay ./model check` would run info on two sources. */
static assay_status refuse_late_command(int argc, char **argv, assay_error *err) {
    for (int i = 2; i < argc && strcmp(argv[i - 1], "--") != 0; i++) {
        const assay_option_info *before = strncmp(argv[i - 1], "--", 2) == 0
                                              ? catalog_option(catalog_command("info"), argv[i - 1] + 2)
                                              : NULL;
        if (catalog_command(argv[i]) && !is_file(argv[i]) && !(before && before->value))
            return FAIL(err, ASSAY_USAGE, "the command comes first: assay %s %s", argv[i],
                        catalog_command(argv[i])->operands);
    }
    return ASSAY_OK;
}

/* Returns the command's position among the arguments, or 0 if it is left to the default. */
static int choose_command(arguments *out, int argc, char **argv) {
    int at = 1;
    for (; at < argc && (is_own_flag(argv[at]) || strcmp(argv[at], "help") == 0); at++)
        out->help |= argv[at][0] != '-';
    out->command_was_named = at < argc && is_meant_as_command(argv[at]);
    out->command = catalog_command(out->command_was_named ? argv[at] : "info");
    return out->command_was_named ? at : 0;
}

/* `*next` is the position after the option, and moves past its value. */
static assay_status take_option(arguments *out, char *name, int *next, char **argv, assay_error *err) {
    char *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    const assay_option_info *option = catalog_option(out->command, name);
    if (is_listed(name, "help h")) {
        out->help = true;
    } else if (is_listed(name, "version V")) {
        out->version = true;
    } else if (!option) {
        return fail_unknown_option(out->command, name, err);
    } else if (is_listed(name, "json csv")) {
        if (value)
            return FAIL(err, ASSAY_USAGE, "--%s takes no value", name);
        out->syntax = name[0] == 'j' ? ASSAY_JSON : ASSAY_CSV;
    } else {
        if (option->value && !value && !argv[*next])
            return FAIL(err, ASSAY_USAGE, "--%s needs a value: %s", name, option->value);
        value = option->value && !value ? argv[(*next)++] : value;
        out->settings.items[out->settings.count++] = (setting){name, value};
    }
    return ASSAY_OK;
}

assay_status arguments_parse(arguments *out, int argc, char **argv, assay_error *err) {
    *out = (arguments){.operands = calloc((size_t)argc + 1, sizeof *out->operands),
                       .settings.items = calloc((size_t)argc + 1, sizeof *out->settings.items)};
    if (!out->operands || !out->settings.items)
        return FAIL(err, ASSAY_NO_MEMORY, "out of memory");
    int command_at = choose_command(out, argc, argv);
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        out->fails_in_json |= strcmp(argv[i], "--json") == 0;
    if (!out->command)
        return fail_unknown_command(argv[command_at], err);
    if (!out->command_was_named)
        TRY(refuse_late_command(argc, argv, err));
    bool only_operands = false;
    for (int next = 1; next < argc;) {
        char *word = argv[next++];
        if (next - 1 == command_at)
            continue;
        if (only_operands || word[0] != '-' || word[1] == '\0')
            out->operands[out->operand_count++].text = word;
        else if (strcmp(word, "--") == 0)
            only_operands = true;
        else
            TRY(take_option(out, word + (word[1] == '-' ? 2 : 1), &next, argv, err));
    }
    return ASSAY_OK;
}

void arguments_free(arguments *a) {
    free(a->settings.items);
    free(a->operands);
}
