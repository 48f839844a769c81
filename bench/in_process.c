/* The least seconds that a C program takes to run a command and take its result:
 *
 *     in_process text|json|csv|fields COMMAND [OPERAND | --NAME=VALUE]... */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "assay.h"

#define LEAST_ROUNDS 2
#define LEAST_SECONDS 0.1

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static bool discard(void *context, const char *bytes, size_t size) {
    (void)context, (void)bytes, (void)size;
    return true;
}

static void take_result(const assay_result *result, const char *as, assay_error *err) {
    assay_value *fields = NULL;
    assay_syntax syntax = as[0] == 't' ? ASSAY_TEXT : as[0] == 'j' ? ASSAY_JSON : ASSAY_CSV;
    if (strcmp(as, "fields") == 0)
        assay_result_fields(&fields, result, err);
    else
        assay_result_write(result, &(assay_output){syntax, .write = discard}, err);
    assay_value_free(fields);
}

int main(int argc, char **argv) {
    assay_operand operands[2] = {{0}};
    size_t count = 0;
    assay_options *options;
    assay_error err;
    if (argc < 3 || assay_options_create(&options, &err) != ASSAY_OK)
        return 2;
    for (int i = 3; i < argc; i++) {
        char *value = strncmp(argv[i], "--", 2) == 0 ? strchr(argv[i], '=') : NULL;
        if (value) {
            *value = '\0';
            assay_options_set(options, argv[i] + 2, value + 1, &err);
        } else if (count < 2) {
            operands[count++].text = argv[i];
        }
    }

    double least = INFINITY, first = now();
    for (int round = 0; err.status == ASSAY_OK && (round < LEAST_ROUNDS || now() < first + LEAST_SECONDS);
         round++) {
        assay_result *result;
        double start = now();
        if (assay_run(&result, argv[2], operands, count, options, &err) == ASSAY_OK)
            take_result(result, argv[1], &err);
        assay_result_free(result);
        least = fmin(least, now() - start);
    }
    assay_options_free(options);
    if (err.status != ASSAY_OK)
        fprintf(stderr, "%s\n", err.message);
    return err.status != ASSAY_OK || printf("%.9f\n", least) < 0;
}
