#include "server/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "server/assets.h"

#define MOST_CONNECTIONS 128u
#define MOST_REQUEST_BYTES (32 * KIB)
#define MOST_PARAMETERS 64
#define IDLE_SECONDS 30u
#define STACK_BYTES (8 * MIB) /* as a main thread has; other threads get far less on some systems */

/* clang-format off */
#define MHD_FUNCTIONS(X) \
    X(MHD_, start_daemon) \
    X(MHD_, stop_daemon) \
    X(MHD_, lookup_connection_value) \
    X(MHD_, get_connection_values_n) \
    X(MHD_, get_connection_info) \
    X(MHD_, create_response_from_buffer) \
    X(MHD_, create_response_from_buffer_with_free_callback) \
    X(MHD_, add_response_header) \
    X(MHD_, queue_response) \
    X(MHD_, destroy_response)
/* clang-format on */
DYNAMIC_LIBRARY(mhd, MHD_FUNCTIONS, LIBRARY_FILE("microhttpd", "12"), "assay serve");

typedef struct MHD_Connection connection;

/* ---- Answers ---- */

static const setting every_answer[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

/* MHD_NO closes the connection, which is all that can be done without memory. */
static enum MHD_Result send_response(connection *c, unsigned status, struct MHD_Response *response,
                                     setting header) {
    if (!response)
        return MHD_NO;
    bool ready = mhd.add_response_header(response, header.name, header.value);
    for (size_t i = 0; ready && i < COUNT_OF(every_answer); i++)
        ready = mhd.add_response_header(response, every_answer[i].name, every_answer[i].value);
    enum MHD_Result queued = ready ? mhd.queue_response(c, status, response) : MHD_NO;
    mhd.destroy_response(response);
    return queued;
}

static enum MHD_Result send_constant(connection *c, unsigned status, const char *body, setting header) {
    return send_response(c, status,
                         mhd.create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_PERSISTENT),
                         header);
}

static enum MHD_Result refuse(connection *c, unsigned status, const char *reason) {
    return send_constant(c, status, reason, (setting){"Content-Type", "text/plain"});
}

static unsigned http_status(assay_status status) {
    switch (status) {
    case ASSAY_OK: return 200;
    case ASSAY_USAGE: return 400;
    case ASSAY_NOT_FOUND: return 404;
    case ASSAY_DAMAGED: return 422;
    case ASSAY_UNREACHABLE: return 502;
    default: return 503;
    }
}

/* ---- The API ---- */

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t value_size) {
    (void)kind;
    settings *query = context;
    if (query->count == MOST_PARAMETERS || strlen(name) != name_size ||
        (value && strlen(value) != value_size))
        return MHD_NO;
    query->items[query->count++] = (setting){name, value};
    return MHD_YES;
}

static enum MHD_Result send_api_answer(const http_server *server, connection *c, const char *name) {
    setting parameters[MOST_PARAMETERS];
    api_request request = {
        name, {parameters}, mhd.get_connection_info(c, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
    int seen = mhd.get_connection_values_n(c, MHD_GET_ARGUMENT_KIND, take_parameter, &request.query);

    text body = {0};
    assay_error err;
    assay_status status = (size_t)seen == request.query.count
                              ? api_answer(&server->api, &request, &body, &err)
                              : FAIL(&err, ASSAY_USAGE, "the query has too many parameters, or a NUL in one");
    if (status != ASSAY_OK)
        text_set_failure(&body, &err);
    struct MHD_Response *response =
        mhd.create_response_from_buffer_with_free_callback(body.size, body.data, free);
    if (!response)
        free(body.data);
    return send_response(c, http_status(status), response, (setting){"Content-Type", "application/json"});
}

/* ---- Requests ---- */

static const char *header(connection *c, const char *name) {
    return mhd.lookup_connection_value(c, MHD_HEADER_KIND, name);
}

/* Another site's name may resolve to this machine, but it can't be one of these. Any port will do, so that a
 * forwarded one works. */
static bool is_loopback(const char *host) {
    size_t length = strcspn(host, ":");
    const char *port = host + length + (host[length] == ':');
    return length == strlen("localhost") && port[strspn(port, "0123456789")] == '\0' &&
           (memcmp(host, "localhost", length) == 0 || memcmp(host, "127.0.0.1", length) == 0);
}

static bool is_from_own_page(connection *c) {
    static const char scheme[] = "http://";
    const char *host = header(c, "Host"), *origin = header(c, "Origin");
    return host && is_loopback(host) &&
           (!origin ||
            (strncmp(origin, scheme, strlen(scheme)) == 0 && strcmp(origin + strlen(scheme), host) == 0));
}

static enum MHD_Result route(http_server *server, connection *c, const char *path) {
    if (secret_opens(&server->ticket, path) && atomic_exchange(&server->ticket_is_valid, false)) {
        char home[SECRET_DIGITS + 3];
        snprintf(home, sizeof home, "/%s/", server->secret.digits);
        return send_constant(c, 303, "", (setting){"Location", home});
    }
    if (!secret_opens(&server->secret, path))
        return refuse(c, 403, "Open the whole address that `assay serve` printed. Each run has a new one.\n");
    const char *name = path + SECRET_DIGITS + 2;
    if (strncmp(name, "api/", strlen("api/")) == 0)
        return send_api_answer(server, c, name + strlen("api/"));
    const asset *file = asset_named(name[0] == '\0' ? "index.html" : name);
    if (!file)
        return refuse(c, 404, "There is no such page.\n");
    return send_constant(c, 200, file->text, (setting){"Content-Type", asset_media_type(file)});
}

/* Called once when the headers are in, and again when the request is whole. An answer to the first call
 * closes the connection, which suits only a refusal. */
static enum MHD_Result on_request(void *server, connection *c, const char *path, const char *method,
                                  const char *version, const char *body, size_t *body_size, void **state) {
    (void)version, (void)body;
    if (*state)
        return *body_size == 0 ? route(server, c, path) : MHD_NO;
    *state = server;
    if (!is_from_own_page(c))
        return refuse(c, 403, "This server answers only its own page, on 127.0.0.1.\n");
    if (strcmp(method, "GET") != 0)
        return send_constant(c, 405, "", (setting){"Allow", "GET"});
    return MHD_YES;
}

/* ---- Listening ---- */

/* libmicrohttpd could make the socket, but it would not say why it failed. */
static assay_status listen_on_loopback(uint16_t *port, int *out, assay_error *err) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(*port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    int fd = *out = socket(AF_INET, SOCK_STREAM, 0);
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return ASSAY_OK;
    }
    error_set(err, ASSAY_UNREACHABLE,
              "can't listen on 127.0.0.1:%u: %s. Without --port, a free one is chosen", *port,
              strerror(errno));
    if (fd >= 0)
        close(fd);
    return ASSAY_UNREACHABLE;
}

assay_status http_start(http_server *server, uint16_t *port, assay_error *err) {
    int fd;
    TRY(dynamic_load(&mhd_library, err));
    TRY(secret_make(&server->secret, err));
    TRY(secret_make(&server->ticket, err));
    TRY(listen_on_loopback(port, &fd, err));
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MOST_REQUEST_BYTES},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    server->daemon =
        mhd.start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon ? ASSAY_OK : FAIL(err, ASSAY_UNREACHABLE, "libmicrohttpd could not start");
}

void http_stop(http_server *server) {
    mhd.stop_daemon(server->daemon);
}
