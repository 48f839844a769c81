#include "store/http.h"

#include <time.h>

#include "base/builder.h"
#include "base/map.h"
#include "base/progress.h"
#include "store/environment.h"
#include "store/url.h"

#define MAX_REDIRECTS 20
#define MAX_RETRIES 5
#define FIRST_WAIT_MS 250
#define LONGEST_WAIT_SECONDS 60
#define MAX_DISCARDED_BYTES (64 * KIB) /* of an error page, to keep its connection */

/* One transfer towards a reply. */
typedef struct attempt {
    transfer transfer;
    const http_request *request;
    http_reply *reply;
    bool has_begun, has_content;
    uint64_t skip; /* so many bytes are dropped, and then `room` bytes go to `out` */
    char *out;
    size_t room;
    const char *objection; /* to an answer that can't be used */
} attempt;

/* ---- The body ---- */

static uint64_t count_or_unknown(str text) {
    uint64_t count;
    return str_to_count(text, &count) ? count : UNKNOWN_COUNT;
}

/* Decides what the body is, from the headers. Returns an objection, or NULL. */
static const char *begin_body(attempt *at) {
    transfer *t = &at->transfer;
    str range = header_value(t->headers, "Content-Range"),
        coding = header_value(t->headers, "Content-Encoding");
    uint64_t wanted = at->request->offset + at->reply->received, start = 0;
    uint64_t total = count_or_unknown(header_value(t->headers, "Content-Length"));
    bool is_empty_file = t->status == 416 && str_is(range, "bytes */0");
    at->has_begun = true;
    at->has_content = t->status == 200 || t->status == 206 || is_empty_file;
    at->skip = MAX_DISCARDED_BYTES;
    if (!at->has_content || t->headers_only)
        return NULL;
    if (t->status != 200) {
        str first = {0};
        total = count_or_unknown(str_after_last(range, '/'));
        start = str_cut_prefix(&range, "bytes ") && str_split(&range, '-', &first) ? count_or_unknown(first)
                                                                                   : UNKNOWN_COUNT;
        if (start != wanted && !is_empty_file)
            return "the server sent other bytes than those asked for";
    } else if (at->request->offset > 0 && !at->request->may_skip) {
        return "the server ignores Range requests, so this part can't be had without the whole file. "
               "Download the file, and name the copy";
    }
    if (coding.size > 0 && !str_is_caseless(coding, "identity"))
        return "the server compresses it although asked not to, so no part of it can be read";
    if (at->reply->received > 0 && total != at->reply->total)
        return "it changed on the server while it was being read";
    at->reply->total = total;
    at->skip = t->status == 200 ? wanted : 0;
    at->out = at->request->out + at->reply->received;
    at->room = is_empty_file ? 0 : at->request->size - at->reply->received;
    t->may_pause = at->request->more > 0;
    return NULL;
}

static size_t receive(transfer *t, const char *bytes, size_t size) {
    attempt *at = (attempt *)t;
    if (!at->has_begun && (at->objection = begin_body(at)))
        return 0;
    size_t skipped = (size_t)MIN_OF(at->skip, size), taken = MIN_OF(size - skipped, at->room);
    if (taken > 0)
        at->out = (char *)memcpy(at->out, bytes + skipped, taken) + taken;
    at->skip -= skipped;
    at->room -= taken;
    at->reply->received += taken;
    return skipped + taken;
}

/* Whether the reply now has all that was asked for. */
static bool is_complete(attempt *at) {
    const http_request *request = at->request;
    http_reply *reply = at->reply;
    bool whole = at->transfer.outcome == TRANSFER_WHOLE;
    if (whole && at->transfer.status == 200 && reply->total == UNKNOWN_COUNT && at->skip == 0)
        reply->total = request->offset + reply->received;
    if (request->purpose == HTTP_DOCUMENT && at->transfer.outcome == TRANSFER_STOPPED)
        at->objection = "the answer is longer than any that the server should give";
    if (request->purpose != HTTP_RANGE)
        return whole;
    return reply->received == request->size || request->offset + reply->received >= reply->total;
}

/* ---- One request, with its retries ---- */

/* How long the server asks to be left alone; UNKNOWN_COUNT if it doesn't say. */
static uint64_t seconds_asked(str headers) {
    str limit = header_value(headers, "RateLimit"); /* "resolvers";r=0;t=55 */
    bool used_up = false;
    uint64_t reset = UNKNOWN_COUNT;
    for (str field; limit.data && str_split(&limit, ';', &field);) {
        field = str_trim(field);
        used_up |= str_is(field, "r=0");
        reset = str_cut_prefix(&field, "t=") ? count_or_unknown(field) : reset;
    }
    /* That one is rounded down. */
    return used_up && reset != UNKNOWN_COUNT ? reset + 1
                                             : count_or_unknown(header_value(headers, "Retry-After"));
}

static bool is_passing_trouble(long status) {
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

/* Requests that were turned away together would be again, if they came back together. */
static uint64_t backoff_ms(const transfer *t, unsigned retries) {
    uint64_t least = (uint64_t)FIRST_WAIT_MS << retries;
    return least + (name_hash(str_of(t->url)) ^ name_hash(str_of(t->range))) % least;
}

static assay_status pause_for(uint64_t milliseconds, assay_error *err) {
    for (uint64_t until = monotonic_ms() + milliseconds; monotonic_ms() < until;) {
        TRY(progress_poll(err));
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return ASSAY_OK;
}

static assay_status try_once(http_client *client, arena *a, attempt *at, assay_error *err) {
    const http_request *request = at->request;
    http_reply *reply = at->reply;
    bool ranged = request->purpose == HTTP_RANGE;
    reply->received = ranged ? reply->received : 0;
    uint64_t first = request->offset + reply->received,
             last = request->offset + request->size + request->more - 1;
    at->transfer = (transfer){
        .url = reply->url,
        .range = ranged ? str_format(a, "%" PRIu64 "-%" PRIu64, first, last).data : NULL,
        .token = url_same_origin(str_of(reply->url), str_of(client->home)) ? client->token : NULL,
        .headers_only = request->purpose == HTTP_LOCATE,
        .patience_ms = patience_ms(ranged),
        .receive = receive,
    };
    TRY(transfer_run(client->carrier, a, &at->transfer, err));
    if (!at->has_begun && at->transfer.outcome == TRANSFER_WHOLE)
        at->objection = begin_body(at);
    reply->status = at->transfer.status;
    reply->headers = at->transfer.headers;
    reply->ok = at->has_content && !at->objection && is_complete(at);
    reply->rest = at->transfer.outcome == TRANSFER_PAUSED ? at : NULL;
    if (reply->status != 0)
        client->has_been_answered = true;
    if (at->objection)
        return FAIL(err, ASSAY_UNREACHABLE, "%s: %s", request->subject, at->objection);
    return ASSAY_OK;
}

/* Asks reply->url until it gives all, refuses or redirects. A server that has never answered gets only one
 * more try, so that being offline is found out quickly. */
static assay_status ask(http_client *client, arena *a, const http_request *request, http_reply *reply,
                        const char **redirect, assay_error *err) {
    for (unsigned retries = 0;;) {
        attempt *at = arena_copy(a, &(attempt){.request = request, .reply = reply}, 1, sizeof *at);
        size_t before = reply->received;
        TRY(try_once(client, a, at, err));
        const transfer *t = &at->transfer;
        bool refused = at->has_begun && !at->has_content;
        uint64_t asked = refused ? seconds_asked(reply->headers) : UNKNOWN_COUNT;
        bool spent = retries >= (client->has_been_answered ? MAX_RETRIES : 1) ||
                     t->outcome == TRANSFER_FAILED ||
                     (asked != UNKNOWN_COUNT && asked > LONGEST_WAIT_SECONDS);
        *redirect = refused && t->status / 100 == 3 ? t->redirect : NULL;
        if (reply->ok || (refused && (spent || !is_passing_trouble(t->status))))
            return ASSAY_OK;
        if (t->status == 206 && request->purpose == HTTP_RANGE && reply->received > before) {
            retries = 0; /* it was cut short, and the rest can be asked for at once */
        } else if (spent) {
            reply->status = 0;
            return FAIL(err, ASSAY_UNREACHABLE, "%s: no answer from %.*s: %s", request->subject,
                        STR_ARG(url_split(str_of(reply->url)).host),
                        t->outcome == TRANSFER_WHOLE ? "the body was cut short" : t->problem);
        } else {
            TRY(pause_for(asked != UNKNOWN_COUNT ? asked * 1000 : backoff_ms(t, retries), err));
            retries++;
        }
    }
}

assay_status http_send(http_client *client, arena *a, const http_request *request, http_reply *reply,
                       assay_error *err) {
    *reply = (http_reply){.url = request->url, .total = UNKNOWN_COUNT};
    for (unsigned hops = 0; hops <= MAX_REDIRECTS; hops++) {
        const char *next;
        TRY(ask(client, a, request, reply, &next, err));
        if (!next)
            return ASSAY_OK;
        if (!url_may_lead_to(str_of(reply->url), str_of(next)))
            return FAIL(err, ASSAY_UNREACHABLE,
                        "%s: it redirects to an address that is not https, which was not followed",
                        request->subject);
        reply->url = next;
        reply->ok = request->purpose == HTTP_LOCATE && !url_same_origin(str_of(next), str_of(client->home));
        if (reply->ok)
            return ASSAY_OK;
    }
    return FAIL(err, ASSAY_UNREACHABLE, "%s: it redirects more than %d times", request->subject,
                MAX_REDIRECTS);
}

assay_status http_read_on(http_reply *reply, uint64_t skip, size_t size, char *out, assay_error *err) {
    attempt *at = reply->rest;
    at->reply = reply;
    at->skip = skip;
    at->out = out;
    at->room = size;
    reply->received = 0;
    reply->rest = NULL;
    TRY(transfer_resume(&at->transfer, err));
    reply->rest = at->transfer.outcome == TRANSFER_PAUSED ? at : NULL;
    return ASSAY_OK;
}

bool http_is_outage(const http_reply *reply) {
    return reply->status == 0 || is_passing_trouble(reply->status);
}

assay_status http_fail(arena *a, const char *subject, const http_reply *reply, assay_error *err) {
    long status = reply->status;
    bool absent = status == 404 || status == 410;
    uint64_t asked = seconds_asked(reply->headers);
    const char *meaning = absent                           ? "there is no such file"
                          : status == 401 || status == 403 ? "access is denied"
                          : status == 416                  ? "it has become shorter"
                          : status == 429                  ? "too many requests"
                          : is_passing_trouble(status)     ? "the server is in trouble"
                                                           : "the request was refused";
    const char *advice = !is_passing_trouble(status) ? ""
                         : asked == UNKNOWN_COUNT
                             ? ". Try again later"
                             : str_format(a, ". Try again in %s", plural(a, asked, "second")).data;
    return FAIL(err, absent ? ASSAY_NOT_FOUND : ASSAY_UNREACHABLE, "%s: %s (HTTP %ld from %.*s)%s", subject,
                meaning, status, STR_ARG(url_split(str_of(reply->url)).host), advice);
}
