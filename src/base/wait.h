/* Waiting for another thread in short turns, between which the waiter can call progress_poll. */
#ifndef ASSAY_BASE_WAIT_H
#define ASSAY_BASE_WAIT_H

#include <pthread.h>
#include <time.h>

/* pthread_cond_wait, for 20 ms at most. */
static inline void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock) {
    enum { TURN_NS = 20000000, NS_PER_SECOND = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + TURN_NS) / NS_PER_SECOND;
    until.tv_nsec = (until.tv_nsec + TURN_NS) % NS_PER_SECOND;
    pthread_cond_timedwait(condition, lock, &until);
}

#endif
