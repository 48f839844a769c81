/* The table of commands, in the order of the help. */
#include "command/command.h"

#include "base/suggest.h"

extern const command info_command, tensors_command, meta_command, check_command, stats_command, dump_command,
    diff_command, hash_command, fit_command, scan_command;

static const command *const commands[] = {
    &info_command, &tensors_command, &meta_command, &check_command, &stats_command,
    &dump_command, &diff_command,    &hash_command, &fit_command,   &scan_command,
};

const command *command_at(size_t index) {
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}

assay_status command_find(arena *a, const char *name, const command **out, assay_error *err) {
    suggester nearest = {.typed = str_of(name)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        *out = commands[i];
        if (strcmp(commands[i]->info.name, name) == 0)
            return ASSAY_OK;
        suggest_consider(&nearest, str_of(commands[i]->info.name));
    }
    return FAIL(err, ASSAY_USAGE, "there is no command \"%s\"%s", name, suggestion(a, &nearest, ""));
}

const assay_command_info *assay_command_at(size_t index) {
    return command_at(index) ? &command_at(index)->info : NULL;
}

const assay_option_info *assay_command_option_at(const assay_command_info *command_info, size_t index) {
    const option *tables[] = {((const command *)command_info)->options, source_option_table};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const option *o = tables[i]; o->info.name; o++)
            if (index-- == 0)
                return &o->info;
    return NULL;
}
