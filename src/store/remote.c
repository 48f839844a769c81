#include "store/remote.h"

#include <stdlib.h>

#include "base/builder.h"
#include "base/checked.h"
#include "base/guard.h"
#include "base/map.h"
#include "store/url.h"

#define MAX_URL_BYTES (8 * KIB)
#define MAX_HEADER_BYTES GIB

/* MAX_IN_FLIGHT of them fill 5 Gbit/s at 50 ms a request. A stream is not held to that. */
#define VALUE_READ_BYTES MIB

/* What all the records of one file share, however often it is opened. */
typedef struct served_file {
    struct served_file *next;
    file_facts facts;
    uint64_t version; /* a hash of its ETag or its date; 0 if it has neither */

    /* Under the store's lock. */
    char *target;  /* where its URL led, so that later reads go straight there. May be NULL */
    bool is_bound; /* each target serves only the range that it was made for */
    char name[];
} served_file;

typedef struct {
    store_file file;
    served_file *served;
} remote_file;

/* ---- The files ---- */

static served_file *find_locked(const remote_store *s, const char *name) {
    served_file *f = s->files;
    while (f && strcmp(f->name, name) != 0)
        f = f->next;
    return f;
}

static served_file *find_or_add(remote_store *s, const char *name, file_facts facts, uint64_t version) {
    size_t name_bytes = strlen(name) + 1;
    pthread_mutex_lock(&s->lock);
    served_file *f = find_locked(s, name);
    if (!f && (f = malloc(sizeof *f + name_bytes))) {
        *f = (served_file){s->files, facts, version};
        memcpy(f->name, name, name_bytes);
        s->files = f;
    }
    pthread_mutex_unlock(&s->lock);
    if (!f)
        guard_out_of_memory();
    return f;
}

static store_file *record_of(remote_store *s, arena *a, served_file *served) {
    remote_file *f = NEW(a, remote_file);
    *f = (remote_file){{.store = &s->store, .size = served->facts.size}, served};
    return &f->file;
}

store_file *remote_open_listed(remote_store *s, arena *a, const char *name, file_facts facts) {
    return record_of(s, a, find_or_add(s, name, facts, 0));
}

str remote_recorded_digest(const store_file *file, arena *a) {
    (void)a;
    return ((const remote_file *)file)->served->facts.digest;
}

const char *remote_url(const remote_store *s, arena *a, const char *name) {
    return str_format(a, "%s%s%s", s->base_url, url_encode_path(a, str_of(name)), s->query).data;
}

/* ---- Where a file's bytes are ---- */

/* NULL if none is known. */
static const char *recall_target(remote_store *s, served_file *f, char copy[MAX_URL_BYTES], bool *is_bound) {
    pthread_mutex_lock(&s->lock);
    const char *target = f->target ? memcpy(copy, f->target, strlen(f->target) + 1) : NULL;
    *is_bound = f->is_bound;
    pthread_mutex_unlock(&s->lock);
    return target;
}

static void set_target(remote_store *s, served_file *f, const char *url, bool is_bound) {
    pthread_mutex_lock(&s->lock);
    free(f->target);
    f->is_bound |= is_bound;
    f->target = url && !f->is_bound && strlen(url) < MAX_URL_BYTES ? strdup(url) : NULL;
    pthread_mutex_unlock(&s->lock);
}

static assay_status send_to(remote_store *s, arena *a, http_request request, const char *url,
                            http_reply *reply, assay_error *err) {
    request.url = url;
    return http_send(&s->client, a, &request, reply, err);
}

static bool is_rejected(const http_reply *reply) {
    return !reply->ok && !http_is_outage(reply);
}

/* A signed URL that was asked for without a range serves every range until it expires. Where that fails too,
 * each range is sent through the file's own URL. */
static assay_status send_range(remote_store *s, arena *a, served_file *f, const http_request *request,
                               http_reply *reply, assay_error *err) {
    char copy[MAX_URL_BYTES];
    bool is_bound;
    const char *target = recall_target(s, f, copy, &is_bound);
    if (target) {
        TRY(send_to(s, a, *request, str_copy(a, str_of(target)).data, reply, err));
        if (!is_rejected(reply))
            return ASSAY_OK;
    }
    if (f->facts.is_elsewhere && !is_bound) {
        TRY(send_to(s, a, (http_request){HTTP_LOCATE, .subject = request->subject}, request->url, reply,
                    err));
        if (!reply->ok)
            return ASSAY_OK;
        target = reply->url;
        set_target(s, f, target, false);
        TRY(send_to(s, a, *request, target, reply, err));
        if (!is_rejected(reply))
            return ASSAY_OK;
    }
    TRY(http_send(&s->client, a, request, reply, err));
    set_target(s, f, reply->ok && reply->url != request->url ? reply->url : NULL, target != NULL);
    return ASSAY_OK;
}

/* ---- Reading ---- */

/* Apache marks the tag of a file as weak for a second after it changes, and Go's file server has no tags. */
static uint64_t version_of(const http_reply *reply) {
    str tag = header_value(reply->headers, "ETag");
    str_cut_prefix(&tag, "W/");
    tag = tag.size > 0 ? tag : header_value(reply->headers, "Last-Modified");
    return tag.size > 0 ? name_hash(tag) : 0;
}

/* A server that says the file was modified just now may say so every time. */
static uint64_t lasting_version_of(const http_reply *reply) {
    str modified = header_value(reply->headers, "Last-Modified");
    bool is_fleeting = header_value(reply->headers, "ETag").size == 0 &&
                       str_equal(modified, header_value(reply->headers, "Date"));
    return is_fleeting ? 0 : version_of(reply);
}

static http_request range_request(const remote_store *s, arena *a, const char *name, extent where,
                                  char *out) {
    return (http_request){.purpose = HTTP_RANGE,
                          .url = remote_url(s, a, name),
                          .subject = path_join(a, s->store.location, name),
                          .offset = where.start,
                          .size = (size_t)(where.end - where.start),
                          .out = out,
                          .may_skip = where.run_start == 0};
}

typedef assay_status (*scratch_fn)(arena *a, const void *context, assay_error *err);

typedef struct {
    scratch_fn work;
    arena *arena;
    const void *context;
} scratch_call;

static assay_status call_guarded(void *context, assay_error *err) {
    const scratch_call *call = context;
    return call->work(call->arena, call->context, err);
}

/* For the methods that have no arena to borrow from: this one is freed whatever happens. */
static assay_status with_scratch(scratch_fn work, const void *context, assay_error *err) {
    scratch_call call = {work, arena_create(), context};
    assay_status status = guard_run(call_guarded, &call, err);
    arena_free(call.arena);
    return status;
}

typedef struct {
    const remote_file *file;
    extent where;
    char *out;     /* NULL to keep the bytes instead */
    uint64_t more; /* see http_request */
} fetching;

static assay_status fetch_with_reply(arena *a, const fetching *job, http_reply *reply, assay_error *err) {
    remote_store *s = (remote_store *)job->file->file.store;
    served_file *f = job->file->served;
    char *out = job->out ? job->out : arena_alloc_unzeroed(a, (size_t)(job->where.end - job->where.start), 1);
    http_request request = range_request(s, a, f->name, job->where, out);
    request.more = job->more;
    TRY(send_range(s, a, f, &request, reply, err));
    if (!reply->ok) {
        s->explain(s, a, request.subject, reply, err);
        return err->status = ASSAY_UNREACHABLE; /* it was there when it was opened */
    }
    bool resized =
        reply->received != request.size || (reply->total != UNKNOWN_COUNT && reply->total != f->facts.size);
    if (resized || (f->version != 0 && version_of(reply) != 0 && version_of(reply) != f->version))
        return FAIL(err, ASSAY_UNREACHABLE, "%s: it changed on the server while it was being read",
                    request.subject);
    if (!job->out)
        readahead_keep(s->kept, job->where, out);
    return ASSAY_OK;
}

static assay_status fetch(arena *a, const void *context, assay_error *err) {
    return fetch_with_reply(a, context, &(http_reply){0}, err);
}

assay_status remote_read(const store_file *file, uint64_t offset, size_t size, void *out, assay_error *err) {
    const remote_file *f = (const remote_file *)file;
    size_t done = readahead_copy(((remote_store *)file->store)->kept, f->served, offset, size, out);
    extent rest = {f->served, offset, offset + done, offset + size};
    return done < size ? with_scratch(fetch, &(fetching){f, rest, (char *)out + done}, err) : ASSAY_OK;
}

assay_status remote_read_and_ask(arena *a, const store_file *file, uint64_t offset, size_t size, uint64_t end,
                                 char *out, http_reply *reply, assay_error *err) {
    const remote_file *f = (const remote_file *)file;
    readahead *kept = ((remote_store *)file->store)->kept;
    size_t done = readahead_copy(kept, f->served, offset, size, out);
    extent rest = {f->served, offset, offset + done, offset + size};
    fetching job = {f, rest, out + done, readahead_gap_end(kept, f->served, rest.end, end) - rest.end};
    /* The last byte is left to another request, which shows if the file was rewritten under this one. */
    job.more -= job.more > 0 && f->served->version != 0;
    return done < size ? fetch_with_reply(a, &job, reply, err) : ASSAY_OK;
}

assay_status remote_read_header(const void *file, uint64_t offset, size_t size, uint64_t limit, void *out,
                                assay_error *err) {
    const remote_file *f = file;
    remote_store *s = (remote_store *)f->file.store;
    for (size_t done = 0;;) {
        done += readahead_copy(s->kept, f->served, offset + done, size - done, (char *)out + done);
        if (done == size)
            return ASSAY_OK;
        shortage lacking = {f->served, str_of(f->served->name), f->file.size, offset + done, size - done,
                            limit};
        extent plan = readahead_plan(s->kept, &lacking);
        if (plan.end - plan.run_start > MAX_HEADER_BYTES)
            return FAIL(err, ASSAY_DAMAGED, "%s: its header is longer than the limit of 1 GiB", f->file.name);
        TRY(with_scratch(fetch, &(fetching){f, plan, NULL}, err));
    }
}

assay_status remote_open_unlisted(remote_store *s, arena *a, const char *name, store_file **out,
                                  http_reply *reply, assay_error *err) {
    *reply = (http_reply){0};
    pthread_mutex_lock(&s->lock);
    served_file *f = find_locked(s, name);
    pthread_mutex_unlock(&s->lock);
    if (!f) {
        size_t first = readahead_first_bytes(str_of(name));
        arena *scratch = arena_child(a);
        http_request request =
            range_request(s, a, name, (extent){.end = first}, arena_alloc_unzeroed(scratch, first, 1));
        TRY(http_send(&s->client, a, &request, reply, err));
        if (!reply->ok)
            return s->explain(s, a, request.subject, reply, err);
        if (reply->total == UNKNOWN_COUNT)
            return FAIL(err, ASSAY_UNREACHABLE, "%s: the server does not tell its size", request.subject);
        f = find_or_add(s, name, (file_facts){.size = reply->total}, lasting_version_of(reply));
        set_target(s, f, reply->url != request.url ? reply->url : NULL, false);
        readahead_keep(s->kept, (extent){f, .end = reply->received}, request.out);
        arena_free(scratch);
    }
    *out = record_of(s, a, f);
    return ASSAY_OK;
}

typedef struct {
    const remote_store *store;
    uint64_t bytes;
} excess;

static assay_status refuse(arena *a, const void *context, assay_error *err) {
    const excess *job = context;
    bool large = job->bytes > GIB;
    return FAIL(err, ASSAY_UNREACHABLE,
                "%s: this would download %s, and the limit is %s. Ask for fewer tensors, or allow it with "
                "--max-download %" PRIu64 "%s",
                job->store->store.name, worded(a, put_size, job->bytes),
                worded(a, put_size, job->store->max_download), divide_up(job->bytes, large ? GIB : MIB),
                large ? "GiB" : "MiB");
}

assay_status remote_admit(store *base, uint64_t bytes, assay_error *err) {
    const remote_store *s = (remote_store *)base;
    return bytes <= s->max_download ? ASSAY_OK : with_scratch(refuse, &(excess){s, bytes}, err);
}

static void release_files(void *resource) {
    remote_store *s = resource;
    for (served_file *f = s->files, *next; f; f = next) {
        next = f->next;
        free(f->target);
        free(f);
    }
    pthread_mutex_destroy(&s->lock);
}

assay_status remote_store_init(arena *a, remote_store *s, const source_options *options, assay_error *err) {
    s->store.parallel_reads = MAX_IN_FLIGHT;
    s->store.efficient_read_bytes = VALUE_READ_BYTES;
    s->max_download = options->max_download;
    s->kept = readahead_create(a);
    pthread_mutex_init(&s->lock, NULL);
    arena_defer(a, release_files, s);
    return carrier_create(a, &s->client.carrier, err);
}
