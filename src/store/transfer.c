#include "store/transfer.h"

#include <curl/curl.h>
#include <signal.h>

#include "base/dynamic.h"
#include "base/guard.h"
#include "base/progress.h"
#include "base/wait.h"
#include "store/environment.h"
#include "store/url.h"

#define MAX_HEADER_BYTES (32 * KIB)
#define IDLE_MS 5000

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(curl_, global_init) X(curl_, version_info) X(curl_, slist_append) X(curl_, slist_free_all) \
    X(curl_, easy_init) X(curl_, easy_setopt) X(curl_, easy_getinfo) X(curl_, easy_strerror) \
    X(curl_, easy_pause) X(curl_, easy_cleanup) X(curl_, multi_init) X(curl_, multi_setopt) X(curl_, multi_add_handle) \
    X(curl_, multi_remove_handle) X(curl_, multi_perform) X(curl_, multi_poll) X(curl_, multi_wakeup) \
    X(curl_, multi_info_read) X(curl_, multi_cleanup)
/* clang-format on */
DYNAMIC_LIBRARY(curl, CURL_FUNCTIONS, LIBRARY_FILE("curl", "4"), "reading from a server");

/* The carrier's thread uses a job's transfer only while it is running or resumed. */
typedef enum { JOB_FINISHED, JOB_RUNNING, JOB_PAUSED, JOB_RESUMED } job_state;

/* A transfer while it is under way. */
typedef struct job {
    struct job *next;
    carrier *carrier;
    transfer *transfer;
    CURL *easy;
    char *headers, problem[CURL_ERROR_SIZE];
    uint64_t heard_ms; /* 0 until it has started */
    CURLcode result;
    bool stopped, paused, ended;
    size_t taken; /* of the piece at which it paused, which libcurl will offer again */

    /* Under the carrier's lock. */
    job_state state;
    bool unwanted;
    pthread_cond_t wake;
} job;

struct carrier {
    pthread_mutex_t lock;
    job *jobs;    /* oldest first */
    CURLM *multi; /* NULL while no thread is at work */
    pthread_t thread;
    bool has_thread, closing;
};

/* ---- The carrier's thread ---- */

static size_t take_header(char *line, size_t one, size_t size, void *context) {
    (void)one;
    job *j = context;
    transfer *t = j->transfer;
    j->heard_ms = monotonic_ms();
    if (str_starts((str){line, size}, "HTTP/")) { /* an interim answer may have come before */
        t->headers = (str){j->headers, 0};
        curl.easy_getinfo(j->easy, CURLINFO_RESPONSE_CODE, &t->status);
    }
    if (size > MAX_HEADER_BYTES - t->headers.size)
        return 0;
    memcpy(j->headers + t->headers.size, line, size);
    t->headers.size += size;
    return size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    job *j = context;
    transfer *t = j->transfer;
    j->heard_ms = monotonic_ms();
    if (j->taken < size)
        j->taken += t->receive(t, bytes + j->taken, size - j->taken);
    if (j->taken >= size) {
        j->taken -= size;
        return size;
    }
    j->paused = t->may_pause;
    j->stopped = !t->may_pause;
    return j->paused ? CURL_WRITEFUNC_PAUSE : 0;
}

static void end_job(job *j, CURLcode result) {
    j->ended = true;
    j->result = result;
}

static void note_results(CURLM *multi) {
    int left;
    for (const CURLMsg *message; (message = curl.multi_info_read(multi, &left));) {
        char *owner;
        curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        end_job((job *)owner, message->data.result);
    }
}

static void start_job(job *j, uint64_t now) {
    j->heard_ms = now;
    if (curl.multi_add_handle(j->carrier->multi, j->easy) != CURLM_OK)
        end_job(j, CURLE_OUT_OF_MEMORY);
}

static void resume_job(job *j, uint64_t now) {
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
    for (job **at = &c->jobs, *j; (j = *at);) {
        if (j->heard_ms == 0 && !j->unwanted && in_flight < MAX_IN_FLIGHT)
            start_job(j, now);
        if (j->state == JOB_RESUMED && !j->ended)
            resume_job(j, now);
        bool silent = j->heard_ms > 0 && !j->paused && now > j->heard_ms + j->transfer->patience_ms;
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

static void submit(carrier *c, job *j) {
    pthread_mutex_lock(&c->lock);
    bool running = c->multi || start_thread(c);
    if (running) {
        job **last = &c->jobs;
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

/* Waits a moment for the job to finish or pause, and says where it stands. */
static job_state await(job *j) {
    pthread_mutex_lock(&j->carrier->lock);
    if (j->state == JOB_RUNNING || j->state == JOB_RESUMED)
        wait_briefly(&j->wake, &j->carrier->lock);
    job_state state = j->state;
    pthread_mutex_unlock(&j->carrier->lock);
    return state;
}

static void abandon(job *j) {
    carrier *c = j->carrier;
    pthread_mutex_lock(&c->lock);
    j->unwanted = true;
    if (j->state != JOB_FINISHED)
        curl.multi_wakeup(c->multi);
    while (j->state != JOB_FINISHED)
        pthread_cond_wait(&j->wake, &c->lock);
    pthread_mutex_unlock(&c->lock);
}

/* With a file and no folder, libcurl parses the certificates once instead of for each connection. */
static void choose_certificates(CURL *easy) {
    const char *file = environment_text("SSL_CERT_FILE"), *folder = environment_text("SSL_CERT_DIR");
    const curl_version_info_data *built = curl.version_info(CURLVERSION_NOW);
    if (!file && !folder && built->age >= CURLVERSION_SEVENTH) /* before 7.70 it doesn't tell */
        file = built->cainfo;
    if (file || folder) {
        curl.easy_setopt(easy, CURLOPT_CAINFO, file);
        curl.easy_setopt(easy, CURLOPT_CAPATH, file ? NULL : folder);
    }
}

/* libcurl reads the other variables itself. In a CGI program this one could come from a client's header. */
static void choose_proxy(CURL *easy, const char *url) {
    const char *proxy = environment_text("HTTP_PROXY");
    if (proxy && !url_is_secure(str_of(url)) && !environment_text("http_proxy") &&
        !environment_text("REQUEST_METHOD"))
        curl.easy_setopt(easy, CURLOPT_PROXY, proxy);
}

static void release_job(void *resource) {
    job *j = resource;
    abandon(j);
    curl.easy_cleanup(j->easy);
    pthread_cond_destroy(&j->wake);
}

static void release_list(void *list) {
    curl.slist_free_all(list);
}

static struct curl_slist *request_headers(arena *a, const char *token) {
    struct curl_slist *list = curl.slist_append(NULL, "Accept-Encoding: identity");
    arena_defer(a, release_list, list);
    if (!list || (token && !curl.slist_append(list, str_format(a, "Authorization: Bearer %s", token).data)))
        guard_out_of_memory();
    return list;
}

static void prepare(arena *a, job *j) {
    const transfer *t = j->transfer;
    struct curl_slist *headers = request_headers(a, t->token);
    CURL *easy = j->easy = curl.easy_init();
    if (!easy)
        guard_out_of_memory();
    arena_defer(a, release_job, j);
    curl.easy_setopt(easy, CURLOPT_URL, t->url);
    curl.easy_setopt(easy, CURLOPT_RANGE, t->range);
    curl.easy_setopt(easy, CURLOPT_NOBODY, (long)t->headers_only);
    curl.easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(easy, CURLOPT_USERAGENT, "assay/" ASSAY_VERSION);
    /* Several connections carry more than several streams of one, which share its window and its losses. */
    curl.easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl.easy_setopt(easy, CURLOPT_PRIVATE, j);
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, j->problem);
    curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl.easy_setopt(easy, CURLOPT_HEADERDATA, j);
    curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl.easy_setopt(easy, CURLOPT_WRITEDATA, j);
    choose_certificates(easy);
    choose_proxy(easy, t->url);
}

static transfer_outcome outcome_of(const job *j) {
    switch (j->result) {
    case CURLE_OK: return TRANSFER_WHOLE;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE: return TRANSFER_BROKEN;
    default: return j->stopped ? TRANSFER_STOPPED : TRANSFER_FAILED;
    }
}

/* libcurl quotes the address of a proxy that it can't use, password and all. */
static const char *problem_of(const job *j) {
    if (strstr(j->problem, "proxy") && strchr(j->problem, '@'))
        return "the proxy's address can't be used. Check https_proxy, http_proxy and all_proxy";
    return j->problem[0] != '\0' ? j->problem : curl.easy_strerror(j->result);
}

static assay_status see_through(job *j, assay_error *err) {
    transfer *t = j->transfer;
    for (job_state state = JOB_RUNNING; state != JOB_FINISHED; state = await(j)) {
        if (state == JOB_PAUSED) {
            t->outcome = TRANSFER_PAUSED;
            return ASSAY_OK;
        }
        if (progress_poll(err) != ASSAY_OK) {
            abandon(j);
            return err->status;
        }
    }
    curl.easy_getinfo(j->easy, CURLINFO_REDIRECT_URL, &t->redirect);
    t->outcome = outcome_of(j);
    t->problem = problem_of(j);
    return ASSAY_OK;
}

assay_status transfer_run(carrier *c, arena *a, transfer *t, assay_error *err) {
    job *j = t->job = NEW(a, job);
    *j = (job){.carrier = c,
               .transfer = t,
               .headers = arena_alloc_unzeroed(a, MAX_HEADER_BYTES, 1),
               .wake = PTHREAD_COND_INITIALIZER};
    prepare(a, j);
    submit(c, j);
    return see_through(j, err);
}

assay_status transfer_resume(transfer *t, assay_error *err) {
    job *j = t->job;
    pthread_mutex_lock(&j->carrier->lock);
    if (j->state == JOB_PAUSED) {
        j->state = JOB_RESUMED;
        curl.multi_wakeup(j->carrier->multi);
    }
    pthread_mutex_unlock(&j->carrier->lock);
    return see_through(j, err);
}

str header_value(str headers, const char *name) {
    for (str line, key; headers.size > 0 && str_split(&headers, '\n', &line);)
        if (str_split(&line, ':', &key) && line.data && str_is_caseless(key, name))
            return str_trim(line);
    return (str){0};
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
