#include "store/carrier.h"

#include <signal.h>

#include "base/dynamic.h"
#include "base/guard.h"
#include "base/progress.h"
#include "base/wait.h"

#define IDLE_MS 5000

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(curl_, global_init) X(curl_, easy_getinfo) X(curl_, easy_pause) X(curl_, multi_init) X(curl_, multi_setopt) \
    X(curl_, multi_add_handle) X(curl_, multi_remove_handle) X(curl_, multi_perform) X(curl_, multi_poll) \
    X(curl_, multi_wakeup) X(curl_, multi_info_read) X(curl_, multi_cleanup)
/* clang-format on */
DYNAMIC_LIBRARY(curl, CURL_FUNCTIONS, LIBRARY_FILE("curl", "4"), "reading from a server");

struct carrier {
    pthread_mutex_t lock;
    carrier_job *jobs; /* oldest first */
    CURLM *multi;      /* NULL while no thread is at work */
    pthread_t thread;
    bool has_thread, closing;
};

/* ---- The carrier's thread ---- */

static void end_job(carrier_job *j, CURLcode result) {
    j->ended = true;
    j->result = result;
}

static void note_results(CURLM *multi) {
    int left;
    for (const CURLMsg *message; (message = curl.multi_info_read(multi, &left));) {
        char *owner;
        curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        end_job((carrier_job *)owner, message->data.result);
    }
}

static void start_job(carrier_job *j, uint64_t now) {
    j->heard_ms = now;
    if (curl.multi_add_handle(j->carrier->multi, j->easy) != CURLM_OK)
        end_job(j, CURLE_OUT_OF_MEMORY);
}

static void resume_job(carrier_job *j, uint64_t now) {
    j->heard_ms = now;
    j->state = JOB_RUNNING;
    j->paused = false;
    CURLcode result = curl.easy_pause(j->easy, CURLPAUSE_CONT);
    if (result != CURLE_OK)
        end_job(j, result);
}

/* Hands back the jobs that are over or paused, and starts as many others as may be in flight. A paused one
 * doesn't count, because its thread may need another answer before it goes on. */
static void review_jobs(carrier *c, uint64_t now) {
    size_t in_flight = 0;
    for (carrier_job **at = &c->jobs, *j; (j = *at);) {
        if (j->heard_ms == 0 && !j->unwanted && in_flight < MAX_IN_FLIGHT)
            start_job(j, now);
        if (j->state == JOB_RESUMED && !j->ended)
            resume_job(j, now);
        bool silent = j->heard_ms > 0 && !j->paused && now > j->heard_ms + j->patience_ms;
        if (!j->ended && (j->unwanted || silent))
            end_job(j, CURLE_OPERATION_TIMEDOUT);
        if (j->ended) {
            curl.multi_remove_handle(c->multi, j->easy);
            *at = j->next;
        } else {
            in_flight += !j->paused;
            at = &j->next;
        }
        if (j->ended || (j->paused && j->state == JOB_RUNNING)) {
            j->state = j->ended ? JOB_FINISHED : JOB_PAUSED;
            pthread_cond_signal(&j->wake);
        }
    }
}

static void *carry(void *context) {
    carrier *c = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* SIGPIPE above all */
    pthread_mutex_lock(&c->lock);
    CURLM *multi = c->multi;
    for (uint64_t busy_ms = monotonic_ms(); !c->closing && (c->jobs || monotonic_ms() - busy_ms < IDLE_MS);) {
        busy_ms = c->jobs ? monotonic_ms() : busy_ms;
        pthread_mutex_unlock(&c->lock);
        int running;
        curl.multi_poll(multi, NULL, 0, 250, NULL);
        curl.multi_perform(multi, &running);
        note_results(multi);
        pthread_mutex_lock(&c->lock);
        review_jobs(c, monotonic_ms());
    }
    c->multi = NULL;
    pthread_mutex_unlock(&c->lock);
    curl.multi_cleanup(multi);
    return NULL;
}

/* ---- The callers' threads ---- */

static bool start_thread(carrier *c) {
    if (c->has_thread)
        pthread_join(c->thread, NULL);
    c->multi = curl.multi_init();
    curl.multi_setopt(c->multi, CURLMOPT_MAXCONNECTS, 2L * MAX_IN_FLIGHT); /* the Hub's, and its storage's */
    c->has_thread = c->multi && pthread_create(&c->thread, NULL, carry, c) == 0;
    if (!c->has_thread) {
        curl.multi_cleanup(c->multi);
        c->multi = NULL;
    }
    return c->has_thread;
}

void carrier_submit(carrier_job *j) {
    carrier *c = j->carrier;
    pthread_mutex_lock(&c->lock);
    bool running = c->multi || start_thread(c);
    if (running) {
        carrier_job **last = &c->jobs;
        while (*last)
            last = &(*last)->next;
        *last = j;
        j->state = JOB_RUNNING;
        curl.multi_wakeup(c->multi);
    }
    pthread_mutex_unlock(&c->lock);
    if (!running)
        guard_out_of_memory();
}

job_state carrier_await(carrier_job *j) {
    pthread_mutex_lock(&j->carrier->lock);
    if (j->state == JOB_RUNNING || j->state == JOB_RESUMED)
        wait_briefly(&j->wake, &j->carrier->lock);
    job_state state = j->state;
    pthread_mutex_unlock(&j->carrier->lock);
    return state;
}

void carrier_abandon(carrier_job *j) {
    carrier *c = j->carrier;
    pthread_mutex_lock(&c->lock);
    j->unwanted = true;
    if (j->state != JOB_FINISHED)
        curl.multi_wakeup(c->multi);
    while (j->state != JOB_FINISHED)
        pthread_cond_wait(&j->wake, &c->lock);
    pthread_mutex_unlock(&c->lock);
}

void carrier_resume(carrier_job *j) {
    pthread_mutex_lock(&j->carrier->lock);
    if (j->state == JOB_PAUSED) {
        j->state = JOB_RESUMED;
        curl.multi_wakeup(j->carrier->multi);
    }
    pthread_mutex_unlock(&j->carrier->lock);
}

static void release_carrier(void *resource) {
    carrier *c = resource;
    pthread_mutex_lock(&c->lock);
    c->closing = true;
    if (c->multi)
        curl.multi_wakeup(c->multi);
    pthread_mutex_unlock(&c->lock);
    if (c->has_thread)
        pthread_join(c->thread, NULL);
    pthread_mutex_destroy(&c->lock);
}

static void initialize_curl(void) {
    curl.global_init(CURL_GLOBAL_DEFAULT);
}

assay_status carrier_create(arena *a, carrier **out, assay_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(dynamic_load(&curl_library, err));
    pthread_once(&once, initialize_curl);
    *out = NEW(a, carrier);
    pthread_mutex_init(&(*out)->lock, NULL);
    arena_defer(a, release_carrier, *out);
    return ASSAY_OK;
}
