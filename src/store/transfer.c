#include "store/transfer.h"

#include "base/dynamic.h"
#include "base/guard.h"
#include "base/progress.h"
#include "store/environment.h"
#include "store/url.h"

#define MAX_HEADER_BYTES (32 * KIB)

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(curl_, version_info) X(curl_, slist_append) X(curl_, slist_free_all) X(curl_, easy_init) \
    X(curl_, easy_setopt) X(curl_, easy_getinfo) X(curl_, easy_strerror) X(curl_, easy_cleanup)
/* clang-format on */
DYNAMIC_LIBRARY(curl, CURL_FUNCTIONS, LIBRARY_FILE("curl", "4"), "reading from a server");

/* A transfer while it is under way. */
typedef struct exchange {
    carrier_job job;
    transfer *transfer;
    char *headers, problem[CURL_ERROR_SIZE];
    bool stopped;
    size_t taken; /* of the piece at which it paused, which libcurl will offer again */
} exchange;

static size_t take_header(char *line, size_t one, size_t size, void *context) {
    (void)one;
    exchange *x = context;
    transfer *t = x->transfer;
    x->job.heard_ms = monotonic_ms();
    if (str_starts((str){line, size}, "HTTP/")) { /* an interim answer may have come before */
        t->headers = (str){x->headers, 0};
        curl.easy_getinfo(x->job.easy, CURLINFO_RESPONSE_CODE, &t->status);
    }
    if (size > MAX_HEADER_BYTES - t->headers.size)
        return 0;
    memcpy(x->headers + t->headers.size, line, size);
    t->headers.size += size;
    return size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    exchange *x = context;
    transfer *t = x->transfer;
    x->job.heard_ms = monotonic_ms();
    if (x->taken < size)
        x->taken += t->receive(t, bytes + x->taken, size - x->taken);
    if (x->taken >= size) {
        x->taken -= size;
        return size;
    }
    x->job.paused = t->may_pause;
    x->stopped = !t->may_pause;
    return x->job.paused ? CURL_WRITEFUNC_PAUSE : 0;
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

static void release_exchange(void *resource) {
    exchange *x = resource;
    carrier_abandon(&x->job);
    curl.easy_cleanup(x->job.easy);
    pthread_cond_destroy(&x->job.wake);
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

static void prepare(arena *a, exchange *x) {
    const transfer *t = x->transfer;
    struct curl_slist *headers = request_headers(a, t->token);
    CURL *easy = x->job.easy = curl.easy_init();
    if (!easy)
        guard_out_of_memory();
    arena_defer(a, release_exchange, x);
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
    curl.easy_setopt(easy, CURLOPT_PRIVATE, &x->job);
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, x->problem);
    curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl.easy_setopt(easy, CURLOPT_HEADERDATA, x);
    curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl.easy_setopt(easy, CURLOPT_WRITEDATA, x);
    choose_certificates(easy);
    choose_proxy(easy, t->url);
}

static transfer_outcome outcome_of(const exchange *x) {
    switch (x->job.result) {
    case CURLE_OK: return TRANSFER_WHOLE;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE: return TRANSFER_BROKEN;
    default: return x->stopped ? TRANSFER_STOPPED : TRANSFER_FAILED;
    }
}

/* libcurl quotes the address of a proxy that it can't use, password and all. */
static const char *problem_of(const exchange *x) {
    if (strstr(x->problem, "proxy") && strchr(x->problem, '@'))
        return "the proxy's address can't be used. Check https_proxy, http_proxy and all_proxy";
    return x->problem[0] != '\0' ? x->problem : curl.easy_strerror(x->job.result);
}

static assay_status see_through(exchange *x, assay_error *err) {
    transfer *t = x->transfer;
    for (job_state state = JOB_RUNNING; state != JOB_FINISHED; state = carrier_await(&x->job)) {
        if (state == JOB_PAUSED) {
            t->outcome = TRANSFER_PAUSED;
            return ASSAY_OK;
        }
        if (progress_poll(err) != ASSAY_OK) {
            carrier_abandon(&x->job);
            return err->status;
        }
    }
    curl.easy_getinfo(x->job.easy, CURLINFO_REDIRECT_URL, &t->redirect);
    t->outcome = outcome_of(x);
    t->problem = problem_of(x);
    return ASSAY_OK;
}

assay_status transfer_run(carrier *c, arena *a, transfer *t, assay_error *err) {
    TRY(dynamic_load(&curl_library, err));
    exchange *x = t->exchange = NEW(a, exchange);
    *x = (exchange){{.carrier = c, .patience_ms = t->patience_ms, .wake = PTHREAD_COND_INITIALIZER},
                    t,
                    arena_alloc_unzeroed(a, MAX_HEADER_BYTES, 1)};
    prepare(a, x);
    carrier_submit(&x->job);
    return see_through(x, err);
}

assay_status transfer_resume(transfer *t, assay_error *err) {
    exchange *x = t->exchange;
    carrier_resume(&x->job);
    return see_through(x, err);
}

str header_value(str headers, const char *name) {
    for (str line, key; headers.size > 0 && str_split(&headers, '\n', &line);)
        if (str_split(&line, ':', &key) && line.data && str_is_caseless(key, name))
            return str_trim(line);
    return (str){0};
}
