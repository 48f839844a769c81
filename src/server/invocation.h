/* The two commands that belong to the program and not to the library. */
#ifndef ASSAY_SERVER_INVOCATION_H
#define ASSAY_SERVER_INVOCATION_H

#include "server/settings.h"

/* The library's options that both take for every model, and those that choose among one source's files. */
#define STARTUP_OPTIONS "threads max-download"
#define SOURCE_OPTIONS "revision variant single"

typedef struct {
    const assay_operand *operands;
    size_t operand_count;
    settings settings;

    /* For the terminal. */
    assay_progress_fn on_progress; /* may be NULL */
    void (*remark)(void *context, const char *message);
    void *context;
} invocation;

/* Prints its address, and returns after SIGINT or SIGTERM. */
assay_status serve_page(const invocation *given, assay_error *err);

assay_status write_report_file(const invocation *given, assay_error *err);

#endif
