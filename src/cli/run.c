#include "cli/run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/catalog.h"
#include "cli/progress_bar.h"
#include "server/invocation.h"

typedef struct {
    const arguments *args;
    assay_options *options;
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

int run_failed(const arguments *args, const assay_error *err) {
    session s = {.args = args};
    s.output =
        (assay_output){args->fails_in_json ? ASSAY_JSON : ASSAY_TEXT, .write = write_all, .context = &s};
    print_failure(&s, NULL, err);
    return s.exit_status;
}

int run_output_failed(int errno_value) {
    if (errno_value == EPIPE) /* a reader such as `head` has seen enough */
        return EXIT_SUCCESS;
    fprintf(stderr, "assay: cannot write the output: %s\n", strerror(errno_value));
    return EXIT_TROUBLE;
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
    assay_status status = assay_run(&result, s->args->command->name, operands, count, s->options, &err);
    progress_bar_clear(&s->bar);
    if (status == ASSAY_OK)
        print_result(s, result);
    else
        print_failure(s, count > 0 ? operands[0].text : NULL, &err);
    assay_result_free(result);
}

static int run_library_command(const arguments *args) {
    bool terminal = isatty(STDOUT_FILENO), several = args->command->each_source && args->operand_count > 1;
    session s = {.args = args};
    s.output = (assay_output){args->syntax, terminal,           terminal && color_is_wanted(),
                              several,      .write = write_all, .context = &s};
    assay_error err;
    if (assay_options_create(&s.options, &err) != ASSAY_OK ||
        settings_pass(args->settings, NULL, s.options, &err) != ASSAY_OK) {
        assay_options_free(s.options);
        return run_failed(args, &err);
    }
    assay_options_on_progress(s.options, progress_bar_callback(), &s.bar);

    size_t runs = several ? args->operand_count : 1;
    for (size_t i = 0; i < runs && !s.stopped && s.write_errno == 0; i++)
        run_once(&s, args->operands + i, several ? 1 : args->operand_count);
    assay_options_free(s.options);

    if (s.write_errno != 0)
        raise_status(&s, run_output_failed(s.write_errno));
    return s.exit_status;
}

static void print_remark(void *bar, const char *message) {
    progress_bar_clear(bar);
    fprintf(stderr, "assay: %s\n", message);
}

static int run_own_command(const arguments *args, assay_status (*run)(const invocation *, assay_error *)) {
    const assay_command_info *command = args->command;
    progress_bar bar = {0};
    invocation given = {args->operands,          args->operand_count, args->settings,
                        progress_bar_callback(), print_remark,        &bar};
    assay_error err;
    assay_status status =
        given.operand_count < command->min_operands || given.operand_count > command->max_operands
            ? FAIL(&err, ASSAY_USAGE, "usage: assay %s %s", command->name, command->operands)
            : run(&given, &err);
    progress_bar_clear(&bar);
    return status == ASSAY_OK ? EXIT_SUCCESS : run_failed(args, &err);
}

int run_command(const arguments *args) {
    if (args->command == &serve_command)
        return run_own_command(args, serve_page);
    return args->command == &report_command ? run_own_command(args, write_report_file)
                                            : run_library_command(args);
}
