#include "base/pool.h"

#include <unistd.h>

#include "base/guard.h"
#include "base/progress.h"
#include "base/wait.h"

/* macOS and musl give a thread far less than a process gets. */
#define STACK_BYTES (2 * MIB)

typedef struct {
    task_fn run;
    void *context;
    size_t tasks;
    progress *progress;
    atomic_size_t next;
    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t worker_finished;
    size_t finished;
    size_t failed_task; /* SIZE_MAX while none has */
    assay_error *failure;
} pool;

typedef struct {
    pool *pool;
    size_t number, task;
    pthread_t thread;
} worker;

size_t pool_workers(uint64_t requested, size_t tasks) {
    if (tasks <= 1)
        return 1;
    if (requested == 0) {
        long processors = sysconf(_SC_NPROCESSORS_ONLN);
        requested = processors > 0 ? (uint64_t)processors : 1;
    }
    return (size_t)MIN_OF(requested, MIN_OF(tasks, POOL_MAX_WORKERS));
}

static assay_status take_tasks(void *context, assay_error *err) {
    worker *w = context;
    pool *p = w->pool;
    while ((w->task = atomic_fetch_add(&p->next, 1)) < p->tasks) {
        TRY(progress_poll(err));
        TRY(p->run(p->context, w->task, w->number, err));
    }
    return ASSAY_OK;
}

static void *work(void *context) {
    worker *w = context;
    pool *p = w->pool;
    assay_error err;
    progress_attach(p->progress);
    bool failed = guard_run(take_tasks, w, &err) != ASSAY_OK;

    p->next = p->tasks;
    pthread_mutex_lock(&p->lock);
    if (failed && w->task < p->failed_task) {
        p->failed_task = w->task;
        *p->failure = err;
    }
    p->finished++;
    pthread_cond_signal(&p->worker_finished);
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

/* Only the calling thread may tell the progress callback, so it keeps doing that while the others finish. */
static void watch_workers(pool *p, size_t count) {
    for (bool done = false; !done;) {
        pthread_mutex_lock(&p->lock);
        if (p->finished < count)
            wait_briefly(&p->worker_finished, &p->lock);
        done = p->finished == count;
        pthread_mutex_unlock(&p->lock);
        progress_poll(&(assay_error){0}); /* the workers meet a cancellation at their own next poll */
    }
}

/* Returns how many workers there are, the caller included. With fewer threads the work only takes longer. */
static size_t start_workers(pool *p, worker *team, size_t wanted) {
    pthread_attr_t attributes;
    size_t count = 1;
    if (wanted <= 1 || pthread_attr_init(&attributes) != 0)
        return count;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (; count < MIN_OF(wanted, POOL_MAX_WORKERS); count++) {
        team[count] = (worker){.pool = p, .number = count};
        if (pthread_create(&team[count].thread, &attributes, work, &team[count]) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    return count;
}

assay_status pool_run(task_fn run, void *context, size_t tasks, size_t workers, assay_error *err) {
    pool p = {.run = run,
              .context = context,
              .tasks = tasks,
              .progress = progress_current(),
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .worker_finished = PTHREAD_COND_INITIALIZER,
              .failed_task = SIZE_MAX,
              .failure = err};
    worker team[POOL_MAX_WORKERS];
    size_t count = start_workers(&p, team, workers);
    work(&(worker){.pool = &p});
    if (p.progress)
        watch_workers(&p, count);
    for (size_t i = 1; i < count; i++)
        pthread_join(team[i].thread, NULL);
    pthread_cond_destroy(&p.worker_finished);
    pthread_mutex_destroy(&p.lock);
    return p.failed_task == SIZE_MAX ? ASSAY_OK : err->status;
}
