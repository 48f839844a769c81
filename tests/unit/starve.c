/* Runs a command again and again, with the first allocation failing, then the second, and so on:
 * starve COMMAND [--FLAG]... OPERAND...
 * Each run must end in ASSAY_NO_MEMORY or give the usual output. The sanitized build also finds any leak. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "assay.h"

static atomic_long until_failure = -1;

static bool fails_now(void) {
    return atomic_fetch_sub(&until_failure, 1) == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names */
#define WRAP(type, function, parameters, arguments, failure)                                                 \
    type __real_##function parameters;                                                                       \
    type __wrap_##function parameters;                                                                       \
    type __wrap_##function parameters {                                                                      \
        return fails_now() ? (failure) : __real_##function arguments;                                        \
    }
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size), 1)
/* NOLINTEND(bugprone-reserved-identifier) */

static bool add_to_digest(void *digest, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        *(uint64_t *)digest = *(uint64_t *)digest * 31 + (uint8_t)bytes[i];
    return true;
}

static assay_status run(char **words, uint64_t *digest) {
    assay_operand operands[2];
    size_t count = 0;
    assay_options *options;
    assay_result *result = NULL;
    assay_status status = assay_options_create(&options, NULL);
    for (char **word = words + 1; *word && status == ASSAY_OK; word++) {
        if (strncmp(*word, "--", 2) == 0)
            status = assay_options_set(options, *word + 2, NULL, NULL);
        else if (count < 2)
            operands[count++] = (assay_operand){.text = *word};
    }
    if (status == ASSAY_OK)
        status = assay_run(&result, words[0], operands, count, options, NULL);
    *digest = 0;
    for (assay_syntax syntax = ASSAY_TEXT; syntax <= ASSAY_JSON && status == ASSAY_OK; syntax++)
        status = assay_result_write(result,
                                    &(assay_output){syntax, .write = add_to_digest, .context = digest}, NULL);
    assay_result_free(result);
    assay_options_free(options);
    return status;
}

int main(int argc, char **argv) {
    uint64_t usual, digest;
    if (argc < 2 || run(argv + 1, &usual) != ASSAY_OK)
        return 2;
    for (long failing = 0;; failing++) {
        until_failure = failing;
        assay_status status = run(argv + 1, &digest);
        if (status != ASSAY_NO_MEMORY && (status != ASSAY_OK || digest != usual)) {
            printf("with allocation %ld failing: status %d, or another output\n", failing, (int)status);
            return 1;
        }
        if (atomic_exchange(&until_failure, -1) >= 0) {
            printf("%ld\n", failing);
            return 0;
        }
    }
}
