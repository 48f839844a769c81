/* The commands that are running: how many may, how far each has come, and whether anyone still waits
 * for it. */
#ifndef ASSAY_SERVER_JOBS_H
#define ASSAY_SERVER_JOBS_H

#include "server/text.h"

typedef struct job {
    const char *name; /* the client's, to ask for its progress by; may be NULL */
    int socket;
    bool reads_values;

    /* Under the lock of jobs.c. */
    char activity[64];
    uint64_t done, total;
    struct job *next;
} job;

/* Waits for a turn. Jobs that read values have turns of their own, so they never hold up the quick ones.
 * End the job only if this succeeds. */
assay_status job_begin(job *j, assay_error *err);
void job_end(job *j);

/* An assay_progress_fn, whose context is a job. */
bool job_on_progress(void *context, const char *activity, uint64_t done, uint64_t total);

/* {activity, done, total}, or null if no job has that name. */
void jobs_describe(const char *name, text *out);
void jobs_cancel_all(void);

#endif
