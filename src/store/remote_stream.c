/* A long range through one request, which pauses whenever its reader has what it asked for. */
#include "store/remote.h"

#define LONGEST_SKIP (64 * KIB)

typedef struct open_request {
    arena *arena;
    const store_file *file; /* NULL until the reply has been accepted */
    uint64_t next;          /* where the rest of its body begins */
    http_reply reply;
} open_request;

static bool comes_to(const open_request *r, const store_file *file, uint64_t offset) {
    return r && r->file == file && r->reply.rest && offset >= r->next && offset - r->next <= LONGEST_SKIP;
}

static assay_status ask_anew(store_stream *stream, uint64_t offset, size_t size, char *out,
                             assay_error *err) {
    arena_free(stream->request ? stream->request->arena : NULL);
    stream->request = NULL;
    arena *a = arena_child(stream->arena);
    open_request *r = stream->request = NEW(a, open_request);
    *r = (open_request){a, .next = offset + size};
    TRY(remote_read_and_ask(a, stream->file, offset, size, stream->end, out, &r->reply, err));
    r->file = stream->file;
    return ASSAY_OK;
}

/* What the open request doesn't bring, because it is for other bytes or has broken off, begins a new one. */
assay_status remote_read_on(store_stream *stream, uint64_t offset, size_t size, void *out, assay_error *err) {
    open_request *r = stream->request;
    size_t done = 0;
    if (comes_to(r, stream->file, offset)) {
        TRY(http_read_on(&r->reply, offset - r->next, size, out, err));
        done = r->reply.received;
        r->next = offset + done;
    }
    return done < size ? ask_anew(stream, offset + done, size - done, (char *)out + done, err) : ASSAY_OK;
}
