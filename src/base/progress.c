#include "base/progress.h"

#include <time.h>

#define TELL_EVERY_MS 20

static _Thread_local progress *current;

progress *progress_attach(progress *p) {
    progress *replaced = current;
    current = p;
    return replaced;
}

progress *progress_current(void) {
    return current;
}

static bool on_calling_thread(void) {
    return pthread_equal(pthread_self(), current->caller) != 0;
}

void progress_begin(const char *activity, uint64_t total) {
    if (!current || !on_calling_thread())
        return;
    current->activity = activity;
    current->total = total;
    current->done = 0;
}

void progress_add(uint64_t done) {
    if (current)
        atomic_fetch_add_explicit(&current->done, done, memory_order_relaxed);
}

static uint64_t read_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t monotonic_ms(void) {
    return read_ms(CLOCK_MONOTONIC);
}

uint64_t processor_ms(void) {
    return read_ms(CLOCK_THREAD_CPUTIME_ID);
}

assay_status progress_poll(assay_error *err) {
    progress *p = current;
    if (!p)
        return ASSAY_OK;
    if (on_calling_thread() && !p->cancelled && monotonic_ms() - p->last_told_ms >= TELL_EVERY_MS) {
        p->last_told_ms = monotonic_ms();
        p->cancelled = !p->callback(p->context, p->activity ? p->activity : "reading", p->done, p->total);
    }
    return p->cancelled ? FAIL(err, ASSAY_CANCELLED, "cancelled") : ASSAY_OK;
}
