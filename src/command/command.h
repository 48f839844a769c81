/* A command: its options, how it runs, and how its answer is described. Every front end works from these,
 * so a command is one file here and one row in commands.c. */
#ifndef ASSAY_COMMAND_COMMAND_H
#define ASSAY_COMMAND_COMMAND_H

#include "command/options.h"
#include "model/model.h"
#include "report/report.h"

/* One run of a command. It lives as long as its result. */
typedef struct {
    arena *arena;
    const assay_operand *operands; /* each has its text, also if it came as a model */
    size_t operand_count;
    source_options source;

    /* For the command to set. */
    const model *subject; /* whose damage goes with the result; request_model sets it */
    bool shows_damage;    /* its own text tells of that damage, so no message need do so */
    assay_verdict verdict;
    str_list messages;
} request;

typedef struct {
    assay_command_info info;
    const option *options; /* ends with an empty row */
    size_t options_size;   /* of the struct that they fill */
    const void *defaults;  /* what that struct starts as; NULL for zeros */
    assay_status (*run)(request *q, const void *options, const void **answer, assay_error *err);

    /* Must not change the answer: several threads may describe one at once. */
    void (*describe)(report *r, const void *answer);
} command;

const command *command_at(size_t index); /* NULL past the last */
assay_status command_find(arena *a, const char *name, const command **out, assay_error *err);

/* The model of an operand, however damaged. */
assay_status request_any_model(request *q, size_t operand, const model **out, assay_error *err);

/* The same, but ASSAY_DAMAGED if there is nothing to show of it. */
assay_status request_model(request *q, size_t operand, const model **out, assay_error *err);

/* A readable model that an option names, such as --against. */
assay_status request_other_model(request *q, const char *source, const model **out, assay_error *err);

/* A remark beside the result. Front ends show it apart from the output. */
PRINTF_LIKE(2, 3) void request_message(request *q, const char *format, ...);

struct assay_model {
    arena *arena;
    const model *model;
};

#endif
