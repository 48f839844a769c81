/* What the page may ask: a command of the library by name, with its operands and options as a query. */
#ifndef ASSAY_SERVER_API_H
#define ASSAY_SERVER_API_H

#include "server/reach.h"

typedef struct {
    reach reach;
    settings settings; /* of the command line */
} api;

typedef struct {
    const char *name;
    settings query;
    int socket; /* its closing cancels the work */
} api_request;

/* On success `out` holds JSON. Any number of threads may call this at once. */
assay_status api_answer(const api *a, const api_request *request, text *out, assay_error *err);

#endif
