#include "packing/download.h"

#include <pthread.h>

#include "base/guard.h"

struct download {
    const store_file *file;
    uint64_t offset;
    size_t size;
    pthread_mutex_t fetching; /* guards the window until it is filled */
    window window;            /* its arena owns this too */
    size_t holders;
    download *next;
};

/* Readers know nothing of each other, so this is where they meet. It is empty once they are all gone. */
static download *live;
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_same(const download *a, const download *b) {
    return a->file == b->file && a->offset == b->offset && a->size == b->size;
}

static assay_status prepare(void *context, assay_error *err) {
    download **d = context;
    (void)err;
    *d = arena_copy((*d)->window.arena, *d, 1, sizeof **d);
    return ASSAY_OK;
}

/* The live one for the same range as `fresh`, which becomes that if there is none. */
static download *join(download *fresh) {
    pthread_mutex_lock(&live_lock);
    download *d = live;
    while (d && !is_same(d, fresh))
        d = d->next;
    if (!d) {
        pthread_mutex_init(&fresh->fetching, NULL);
        fresh->next = live;
        d = live = fresh;
    }
    d->holders++;
    pthread_mutex_unlock(&live_lock);
    return d;
}

static assay_status fetch(void *context, assay_error *err) {
    download *d = context;
    const char *unused;
    return window_fetch(&d->window, d->file, d->offset, d->size, &unused, err);
}

assay_status download_hold(download **held, const store_file *file, uint64_t offset, size_t size,
                           assay_error *err) {
    download_release(held);
    arena *own = arena_create();
    download *fresh = &(download){file, offset, size, .window.arena = own};
    assay_status status = guard_run(prepare, &fresh, err);
    *held = status == ASSAY_OK ? join(fresh) : NULL;
    if (*held != fresh)
        arena_free(own);
    TRY(status);

    /* Whoever comes first fetches it, and the others wait. After a failure the next one tries. */
    pthread_mutex_lock(&(*held)->fetching);
    status = guard_run(fetch, *held, err);
    pthread_mutex_unlock(&(*held)->fetching);
    if (status != ASSAY_OK)
        download_release(held);
    return status;
}

void download_release(download **held) {
    download *d = *held;
    if (!d)
        return;
    *held = NULL;
    pthread_mutex_lock(&live_lock);
    bool was_last = --d->holders == 0;
    for (download **link = &live; was_last && *link; link = &(*link)->next) {
        if (*link == d) {
            *link = d->next;
            break;
        }
    }
    pthread_mutex_unlock(&live_lock);
    if (was_last) {
        pthread_mutex_destroy(&d->fetching);
        arena_free(d->window.arena);
    }
}

const window *download_window(const download *d) {
    return &d->window;
}
