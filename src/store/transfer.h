/* One request and its answer, through libcurl. Any thread may make one. */
#ifndef ASSAY_STORE_TRANSFER_H
#define ASSAY_STORE_TRANSFER_H

#include "base/str.h"
#include "store/carrier.h"

typedef struct transfer transfer;

typedef enum {
    TRANSFER_WHOLE,
    TRANSFER_STOPPED, /* by `receive` */
    TRANSFER_PAUSED,  /* by `receive`: the server waits until transfer_resume, or until the arena is freed */
    TRANSFER_BROKEN,  /* it may work another time */
    TRANSFER_FAILED
} transfer_outcome;

struct transfer {
    const char *url;
    const char *range; /* "0-99", or NULL */
    const char *token; /* or NULL */
    bool headers_only;
    uint64_t patience_ms; /* how long the server may stay silent */

    /* Takes the body piece by piece, on another thread: it must not use an arena. If it returns less than
     * `size`, the transfer stops, or pauses if it may. */
    size_t (*receive)(transfer *t, const char *bytes, size_t size);
    bool may_pause;

    long status;
    str headers;
    const char *redirect; /* the Location as a whole URL, or NULL */
    transfer_outcome outcome;
    const char *problem; /* if it broke or failed */
    struct exchange *exchange;
};

/* Waits for the answer, whose text lasts as long as `a`. It fails only if the caller cancels. */
assay_status transfer_run(carrier *c, arena *a, transfer *t, assay_error *err);
assay_status transfer_resume(transfer *t, assay_error *err);

/* The value of a header; absent if there is none. */
str header_value(str headers, const char *name);

#endif
