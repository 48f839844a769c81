/* How far one call of the library has come, and whether its caller wants it to stop. It follows the call
 * into its worker threads, so that no layer in between has to carry it. */
#ifndef ASSAY_BASE_PROGRESS_H
#define ASSAY_BASE_PROGRESS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

typedef struct {
    assay_progress_fn callback;
    void *context;
    pthread_t caller; /* the only thread that the callback runs on */
    const char *activity;
    uint64_t total, last_told_ms;
    _Atomic uint64_t done;
    atomic_bool cancelled;
} progress;

/* Makes `p`, which may be NULL, this thread's progress, and returns the one that it replaces. */
progress *progress_attach(progress *p);
progress *progress_current(void);

/* Starts a new stretch of work, such as "reading weights", measured in bytes. */
void progress_begin(const char *activity, uint64_t total);
void progress_add(uint64_t done);

/* Tells the callback, if it is due. ASSAY_CANCELLED once the caller has asked to stop. */
assay_status progress_poll(assay_error *err);

uint64_t monotonic_ms(void);
uint64_t processor_ms(void); /* that this thread has used */

#endif
