/* A thread that drives libcurl's requests for any number of other threads, over shared connections. It and
 * they are gone after a few idle seconds. */
#ifndef ASSAY_STORE_CARRIER_H
#define ASSAY_STORE_CARRIER_H

#include <curl/curl.h>
#include <pthread.h>

#include "base/arena.h"
#include "base/error.h"

#define MAX_IN_FLIGHT 32

typedef struct carrier carrier;

/* A job's callbacks are called only while it is running or resumed. */
typedef enum { JOB_FINISHED, JOB_RUNNING, JOB_PAUSED, JOB_RESUMED } job_state;

typedef struct carrier_job {
    carrier *carrier;
    CURL *easy;           /* whose CURLOPT_PRIVATE is this carrier_job */
    uint64_t patience_ms; /* how long the server may stay silent */
    CURLcode result;      /* once it has finished */

    /* On the carrier's thread. The callbacks keep `heard_ms` and `paused` up to date. */
    uint64_t heard_ms; /* 0 until it has started */
    bool paused, ended;

    /* Under the carrier's lock. */
    struct carrier_job *next;
    job_state state;
    bool unwanted;
    pthread_cond_t wake;
} carrier_job;

assay_status carrier_create(arena *a, carrier **out, assay_error *err);
void carrier_submit(carrier_job *j);

/* Waits a moment for the job to finish or pause, and says where it stands. */
job_state carrier_await(carrier_job *j);
void carrier_resume(carrier_job *j);

/* Returns once the carrier has let go of it. */
void carrier_abandon(carrier_job *j);

#endif
