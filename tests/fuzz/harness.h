/* What the fuzz targets share: a folder in memory, and running commands on it. */
#ifndef ASSAY_TESTS_FUZZ_HARNESS_H
#define ASSAY_TESTS_FUZZ_HARNESS_H

#include "command/command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each target defines this. The arena is freed after it. */
void fuzz(arena *a, str input);

/* A folder is written as its files, each after a line "=== NAME". */
#define FILE_MARK "\n=== "
store *memory_folder(arena *a, str files);
store *memory_file(arena *a, const char *name, str content);

/* Opens `file`, or the whole folder if that is NULL, and runs the command that `input` happens to pick. It
 * aborts if any output is not what it claims to be: JSON that doesn't parse, or text with a control
 * character. */
void run_a_command(arena *a, store *s, const char *file, str input);

#endif
