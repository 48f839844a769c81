#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/help.h"
#include "cli/run.h"

static int dispatch(const arguments *args) {
    if (args->version) {
        printf("assay %s\n", assay_version());
    } else if (args->help && !args->command_was_named) {
        print_overview(stdout);
    } else if (args->help) {
        print_command_help(stdout, args->command);
    } else if (!args->command_was_named && args->operand_count == 0) {
        print_overview(stderr);
        return EXIT_TROUBLE;
    } else {
        return run_command(args);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : run_output_failed(errno);
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN); /* a closed pipe shows as EPIPE, and keeps the exit status meaningful */
    signal(SIGXFSZ, SIG_IGN); /* likewise a limit on the size of files */
    arguments args;
    assay_error err;
    bool parsed = arguments_parse(&args, argc, argv, &err) == ASSAY_OK;
    int exit_status = parsed ? dispatch(&args) : run_failed(&args, &err);
    arguments_free(&args);
    return exit_status;
}
