#include <stdlib.h>

#include "manual.h"

void print_replacing(const char *text, const char *special, const char *const *replacements) {
    for (; *text != '\0'; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(replacements[found - special], stdout);
        else
            putchar(*text);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"man", print_man_page}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; argc == 2 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].print();
            return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    fputs("usage: assay-manual man|bash|zsh|fish\n", stderr);
    return EXIT_FAILURE;
}
