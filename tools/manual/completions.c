/* Each shell completes commands, a command's options, an option's choices, and otherwise files. Words that
 * begin with no command are those of the first, as on the command line. */
#include "manual.h"

static bool has_choices(const assay_option_info *option) {
    return option->value && strchr(option->value, '|');
}

static void print_choices(const char *before, const assay_option_info *option, const char *after) {
    fputs(before, stdout);
    print_replacing(option->value, "|", (const char *[]){" "});
    fputs(after, stdout);
}

static void print_command_names(const char *separator, size_t first) {
    for (size_t i = first; catalog_command_at(i); i++)
        printf("%s%s", i > first ? separator : "", catalog_command_at(i)->name);
}

/* A shell's case patterns are tried in order, so the default command comes last. */
static void print_cases(void (*print_body)(const assay_command_info *)) {
    for (size_t i = 1; catalog_command_at(i); i++) {
        printf("    %s)\n", catalog_command_at(i)->name);
        print_body(catalog_command_at(i));
    }
    puts("    *)");
    print_body(catalog_command_at(0));
    puts("    esac");
}

static void print_bash_body(const assay_command_info *command) {
    const assay_option_info *option;
    fputs("        options='", stdout);
    EACH_OPTION (option, command)
        printf(" --%s", option->name);
    puts("'");
    EACH_OPTION (option, command) {
        if (has_choices(option)) {
            printf("        [[ $previous == --%s ]] && ", option->name);
            print_choices("words='", option, "'\n");
        }
    }
    puts("        ;;");
}

void print_bash(void) {
    puts("_assay() {\n"
         "    local current=$2 previous=$3 options words=\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case ${COMP_WORDS[1]} in");
    print_cases(print_bash_body);
    fputs("    ((COMP_CWORD == 1)) && options+=' --version' words='", stdout);
    print_command_names(" ", 0);
    puts("'\n"
         "    [[ $current == -* ]] && words=$options\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
         "}\n"
         "complete -o default -F _assay assay");
}

static void print_zsh_text(const char *text) {
    print_replacing(text, "'[]:\\", (const char *[]){"'\\''", "\\[", "\\]", "\\:", "\\\\"});
}

static void print_zsh_body(const assay_command_info *command) {
    const assay_option_info *option;
    puts("        specs=(");
    EACH_OPTION (option, command) {
        printf("            '%s--%s%s[", option->repeats ? "*" : "", option->name, option->value ? "=" : "");
        print_zsh_text(option->help);
        if (has_choices(option))
            print_choices("]:choice:(", option, ")'\n");
        else
            puts(option->value ? "]:value:_files'" : "]'");
    }
    puts("        ) ;;");
}

void print_zsh(void) {
    const assay_command_info *command;
    puts("#compdef assay\n"
         "local -a specs subcommands=(");
    EACH_COMMAND (command) {
        printf("    '%s:", command->name);
        print_replacing(command->summary, "'", (const char *[]){"'\\''"});
        puts("'");
    }
    puts(")\n"
         "((CURRENT == 2)) && _describe command subcommands\n"
         "    case $words[2] in");
    print_cases(print_zsh_body);
    puts("_arguments $specs '*:source:_files'");
}

static void print_fish_description(const char *text) {
    fputs(" -d '", stdout);
    print_replacing(text, "'\\", (const char *[]){"\\'", "\\\\"});
    puts("'");
}

void print_fish(void) {
    const assay_command_info *command;
    const assay_option_info *option;
    EACH_COMMAND (command) {
        printf("complete -c assay -n __fish_use_subcommand -a %s", command->name);
        print_fish_description(command->summary);
        EACH_OPTION (option, command) {
            if (command == catalog_command_at(0)) {
                fputs("complete -c assay -n 'not __fish_seen_subcommand_from ", stdout);
                print_command_names(" ", 1);
            } else {
                printf("complete -c assay -n '__fish_seen_subcommand_from %s", command->name);
            }
            printf("' -l %s%s", option->name, option->value ? " -r" : "");
            if (has_choices(option))
                print_choices(" -f -a '", option, "'");
            print_fish_description(option->help);
        }
    }
}
