#include "server/jobs.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>

#define MOST_READING_HEADERS 12
#define MOST_READING_VALUES 4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_is_free[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static unsigned free_turns[2] = {MOST_READING_HEADERS, MOST_READING_VALUES}; /* both by `reads_values` */
static job *jobs;                                                            /* waiting or running */
static atomic_bool stopping;

/* False once the client has hung up, which is how it cancels, or the server is stopping. */
static bool job_is_wanted(const job *j) {
    char next;
    ssize_t waiting = recv(j->socket, &next, 1, MSG_PEEK); /* libmicrohttpd's sockets never block */
    return !stopping && (waiting > 0 || (waiting < 0 && (errno == EAGAIN || errno == EINTR)));
}

assay_status job_begin(job *j, assay_error *err) {
    snprintf(j->activity, sizeof j->activity, "waiting for other work");
    pthread_mutex_lock(&lock);
    j->next = jobs;
    jobs = j;
    while (free_turns[j->reads_values] == 0)
        pthread_cond_wait(&turn_is_free[j->reads_values], &lock);
    free_turns[j->reads_values]--;
    pthread_mutex_unlock(&lock);

    if (job_on_progress(j, "reading", 0, 0))
        return ASSAY_OK;
    job_end(j);
    return FAIL(err, ASSAY_CANCELLED, "cancelled");
}

void job_end(job *j) {
    pthread_mutex_lock(&lock);
    job **link = &jobs;
    while (*link != j)
        link = &(*link)->next;
    *link = j->next;
    free_turns[j->reads_values]++;
    pthread_cond_signal(&turn_is_free[j->reads_values]);
    pthread_mutex_unlock(&lock);
}

bool job_on_progress(void *context, const char *activity, uint64_t done, uint64_t total) {
    job *j = context;
    pthread_mutex_lock(&lock);
    snprintf(j->activity, sizeof j->activity, "%s", activity);
    j->done = done;
    j->total = total;
    pthread_mutex_unlock(&lock);
    return job_is_wanted(j);
}

void jobs_describe(const char *name, text *out) {
    pthread_mutex_lock(&lock);
    const job *j = jobs;
    while (j && !(j->name && strcmp(j->name, name) == 0))
        j = j->next;
    if (j) {
        text_put(out, "{\"activity\":");
        text_put_json_string(out, j->activity);
        text_format(out, ",\"done\":%" PRIu64 ",\"total\":%" PRIu64 "}", j->done, j->total);
    } else {
        text_put(out, "null");
    }
    pthread_mutex_unlock(&lock);
}

void jobs_cancel_all(void) {
    stopping = true;
}
