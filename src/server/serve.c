/* `assay serve`, from its first line of output to Ctrl-C. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "server/http.h"
#include "server/jobs.h"
#include "server/models.h"

#define ADDRESS_FORMAT "http://127.0.0.1:%u/%s/"

extern char **environ;

static assay_status parse_port(const char *given, uint16_t *out, assay_error *err) {
    char *end = NULL;
    unsigned long port = given ? strtoul(given, &end, 10) : 0;
    if (given && (end == given || *end != '\0' || port > UINT16_MAX))
        return FAIL(err, ASSAY_USAGE, "--port takes a number up to 65535, not \"%s\"", given);
    *out = (uint16_t)port;
    return ASSAY_OK;
}

/* The library checks options when they are used, and a bad one is better heard of here than in the page. */
static assay_status check_options(const invocation *given, assay_error *err) {
    assay_options *options;
    assay_model *model;
    TRY(assay_options_create(&options, err));
    assay_status status = settings_pass(given->settings, STARTUP_OPTIONS, options, err);
    if (status == ASSAY_OK && assay_model_open(&model, "", options, err) == ASSAY_USAGE)
        status = ASSAY_USAGE;
    assay_options_free(options);
    return status;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && value[0] != '\0';
}

/* NULL where there is no desktop. */
static char *browser_program(void) {
    if (is_set("BROWSER"))
        return getenv("BROWSER");
#ifdef __APPLE__
    return is_set("SSH_CONNECTION") ? NULL : "open";
#else
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
#endif
}

/* In a process group of its own, so that the Ctrl-C that stops the server spares it. If it can't be started,
 * the printed address still serves. */
static void open_browser(char *program, char *address, const sigset_t *usual_mask) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, usual_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    posix_spawnp(&child, program, &files, &attributes, (char *[]){program, address, NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
}

static assay_status serve_until_stopped(const invocation *given, http_server *server, uint16_t port,
                                        assay_error *err) {
    sigset_t stops, usual;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, &usual); /* first, so that every thread inherits it */

    char *browser = settings_flag(given->settings, "no-open") ? NULL : browser_program();
    server->ticket_is_valid = browser != NULL;
    TRY(http_start(server, &port, err));
    printf(ADDRESS_FORMAT "\n", port, server->secret.digits);
    fflush(stdout);
    given->remark(given->context,
                  "the inspector is at that address, for this machine only. Ctrl-C stops it.");
    if (browser) {
        char address[sizeof ADDRESS_FORMAT + sizeof "65535" + SECRET_DIGITS];
        snprintf(address, sizeof address, ADDRESS_FORMAT, port, server->ticket.digits);
        open_browser(browser, address, &usual);
    }

    int received;
    sigwait(&stops, &received);
    pthread_sigmask(SIG_SETMASK, &usual, NULL); /* a second Ctrl-C need not wait */
    jobs_cancel_all();
    http_stop(server);
    models_free_all();
    return ASSAY_OK;
}

/* Left alone, glibc raises this threshold after each large block, until every thread's heap holds on to the
 * most that it ever needed. */
static void return_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, 128 * KIB);
#endif
}

assay_status serve_page(const invocation *given, assay_error *err) {
    uint16_t port;
    http_server server = {.api.settings = given->settings};
    TRY(parse_port(settings_value(given->settings, "port"), &port, err));
    TRY(check_options(given, err));
    TRY(reach_make(&server.api.reach, given, err));
    return_freed_memory();
    assay_status status = serve_until_stopped(given, &server, port, err);
    reach_free(&server.api.reach);
    return status;
}
