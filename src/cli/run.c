#include "cli/run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/progress_bar.h"

typedef struct {
    const arguments *args;
    assay_output output;
    progress_bar bar;
    int write_errno; /* 0 while standard output takes what it is given */
    int exit_status;
    bool stopped;
} session;

static bool write_all(void *context, const char *bytes, size_t size) {
    session *s = context;
    while (size > 0 && s->write_errno == 0) {
        ssize_t written = write(STDOUT_FILENO, bytes, size);
        if (written < 0) {
            s->write_errno = errno == EINTR ? 0 : errno;
            continue;
        }
        bytes += written;
        size -= (size_t)written;
    }
    return s->write_errno == 0;
}

static bool color_is_wanted(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && refusal[0] != '\0') && !(terminal && strcmp(terminal, "dumb") == 0);
}

static void raise_status(session *s, int exit_status) {
    s->exit_status = exit_status > s->exit_status ? exit_status : s->exit_status;
}

static void print_failure(session *s, const char *source, const assay_error *err) {
    raise_status(s, EXIT_TROUBLE);
    s->stopped = err->status == ASSAY_USAGE; /* every source would fail alike */
    fprintf(stderr, "assay: %s\n", err->message);
    if (s->output.syntax == ASSAY_JSON)
        assay_error_write(err, source, &s->output);
}

static void print_result(session *s, const assay_result *result) {
    assay_error err;
    raise_status(s, (int)assay_result_verdict(result));
    if (assay_result_write(result, &s->output, &err) != ASSAY_OK && s->write_errno == 0) {
        fprintf(stderr, "assay: %s\n", err.message);
        raise_status(s, EXIT_TROUBLE);
    }
    s->output.continued = true;
    const char *message;
    for (size_t i = 0; s->write_errno == 0 && (message = assay_result_message(result, i)); i++)
        fprintf(stderr, "assay: %s\n", message);
}

static void run_once(session *s, const assay_operand *operands, size_t count) {
    assay_result *result;
    assay_error err;
    assay_status status = assay_run(&result, s->args->command_name, operands, count, s->args->options, &err);
    progress_bar_clear(&s->bar);
    if (status == ASSAY_OK)
        print_result(s, result);
    else
        print_failure(s, count > 0 ? operands[0].text : NULL, &err);
    assay_result_free(result);
}

int run_library_command(const arguments *args) {
    bool terminal = isatty(STDOUT_FILENO),
         several = args->command && args->command->each_source && args->operand_count > 1;
    session s = {.args = args};
    s.output = (assay_output){args->syntax, terminal,           terminal && color_is_wanted(),
                              several,      .write = write_all, .context = &s};
    progress_bar_attach(&s.bar, args->options);

    size_t runs = several ? args->operand_count : 1;
    for (size_t i = 0; i < runs && !s.stopped && s.write_errno == 0; i++)
        run_once(&s, args->operands + i, several ? 1 : args->operand_count);

    /* A reader such as `head` that has seen enough is no failure. */
    if (s.write_errno != 0 && s.write_errno != EPIPE) {
        fprintf(stderr, "assay: cannot write the output: %s\n", strerror(s.write_errno));
        raise_status(&s, EXIT_TROUBLE);
    }
    return s.exit_status;
}
