/* A whole folder, through every command. */
#include "harness.h"

void fuzz(arena *a, str input) {
    run_a_command(a, memory_folder(a, input), NULL, input);
}
