#include "cli/progress_bar.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.3
#define REDRAW_SECONDS 0.1
#define MEBIBYTE (1024.0 * 1024.0)

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool draw(void *context, const char *activity, uint64_t done, uint64_t total) {
    static const char filled[] = "========================";
    const int width = (int)sizeof filled - 1;
    progress_bar *bar = context;
    double now = now_seconds();
    bar->started = bar->started > 0 ? bar->started : now;
    if (now - bar->started < QUIET_SECONDS || now - bar->last_drawn < REDRAW_SECONDS)
        return true;
    bar->last_drawn = now;
    if (total == 0) {
        fprintf(stderr, "\r%s... %.0f s\x1b[K", activity, now - bar->started);
        return true;
    }
    double fraction = done < total ? (double)done / (double)total : 1;
    fprintf(stderr, "\r%s [%-*.*s] %3.0f%%  %.0f of %.0f MiB\x1b[K", activity, width, (int)(fraction * width),
            filled, 100 * fraction, (double)done / MEBIBYTE, (double)total / MEBIBYTE);
    return true;
}

assay_progress_fn progress_bar_callback(void) {
    return isatty(STDERR_FILENO) ? draw : NULL;
}

void progress_bar_clear(progress_bar *bar) {
    if (bar->last_drawn > 0)
        fputs("\r\x1b[K", stderr);
    *bar = (progress_bar){0};
}
