/* Numbered tasks, shared among threads that last for one call. */
#ifndef ASSAY_BASE_POOL_H
#define ASSAY_BASE_POOL_H

#include "base/error.h"

#define POOL_MAX_WORKERS 256

/* `worker` is below the number of workers, and runs one task at a time: index scratch memory by it. */
typedef assay_status (*task_fn)(void *context, size_t task, size_t worker, assay_error *err);

/* How many workers to use for `tasks` tasks. A `requested` of 0 means one for each processor. */
size_t pool_workers(uint64_t requested, size_t tasks);

/* Starts tasks in order, each inside a guard, with the calling thread as worker 0. After a failure no new
 * task starts, and the error is that of the lowest task that failed. */
assay_status pool_run(task_fn run, void *context, size_t tasks, size_t workers, assay_error *err);

#endif
