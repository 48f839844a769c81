/* HTTP, through libmicrohttpd: who may ask, and what each path gives. */
#ifndef ASSAY_SERVER_HTTP_H
#define ASSAY_SERVER_HTTP_H

#include <stdatomic.h>

#include "server/api.h"
#include "server/secret.h"

typedef struct {
    api api;
    secret secret; /* every path begins with it */

    /* Leads to the secret, once. It is what the browser is started with, because any user of the machine can
     * read a command line. */
    secret ticket;
    atomic_bool ticket_is_valid;

    struct MHD_Daemon *daemon;
} http_server;

/* Listens on 127.0.0.1, with a thread for each connection. A `*port` of 0 becomes one that was free. */
assay_status http_start(http_server *server, uint16_t *port, assay_error *err);

/* Returns when every request has ended. */
void http_stop(http_server *server);

#endif
