/* Requests that see themselves through: redirects are followed, failures retried, broken bodies resumed. */
#ifndef ASSAY_STORE_HTTP_H
#define ASSAY_STORE_HTTP_H

#include <stdatomic.h>

#include "store/transfer.h"

typedef struct {
    carrier *carrier;
    const char *home;  /* a URL: the token goes to its origin, and nowhere else */
    const char *token; /* may be NULL */
    atomic_bool has_been_answered;
} http_client;

typedef enum {
    HTTP_DOCUMENT, /* a whole body, which must fit `size` */
    HTTP_RANGE,    /* `size` bytes from `offset`, or fewer where the file ends */
    HTTP_LOCATE    /* no body; it stops at a redirect that leaves home, and gives that URL */
} http_purpose;

typedef struct {
    http_purpose purpose;
    const char *url;
    const char *subject; /* what messages call it */
    uint64_t offset;
    size_t size;
    char *out;
    bool may_skip; /* if the server ignores the range, wade through all before `offset` */
    uint64_t more; /* bytes after those, to ask for now and take later with http_read_on */
} http_request;

typedef struct {
    bool ok;         /* otherwise `status` is a refusal, for the caller to explain */
    long status;     /* 0 if no answer came */
    const char *url; /* where the redirects ended. It may hold a credential */
    str headers;
    size_t received;
    uint64_t total;       /* the size of the whole file, or UNKNOWN_COUNT */
    struct attempt *rest; /* of the body, waiting to be taken; NULL if there is none */
} http_reply;

/* The reply's text lasts as long as `a`. */
assay_status http_send(http_client *client, arena *a, const http_request *request, http_reply *reply,
                       assay_error *err);

/* Takes the next `size` bytes of a reply that has a `rest`, after dropping `skip`. Nothing is retried: if the
 * body breaks off, `received` is less. */
assay_status http_read_on(http_reply *reply, uint64_t skip, size_t size, char *out, assay_error *err);

/* Words a refusal by its status. 404 is ASSAY_NOT_FOUND. */
assay_status http_fail(arena *a, const char *subject, const http_reply *reply, assay_error *err);

/* Whether it is the server's own trouble, which has outlasted the retries. */
bool http_is_outage(const http_reply *reply);

#endif
