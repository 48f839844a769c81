/* One file of any format, through every command. Its starting inputs decide which reader gets the work. */
#include "harness.h"

void fuzz(arena *a, str input) {
    run_a_command(a, memory_file(a, "file", input), "file", input);
}
