/* A progress bar on standard error. It appears only on a terminal, and only once work has proved long. */
#ifndef ASSAY_CLI_PROGRESS_BAR_H
#define ASSAY_CLI_PROGRESS_BAR_H

#include "assay.h"

typedef struct {
    double started, last_drawn; /* seconds; 0 before the first call */
} progress_bar;

/* Its context is a zeroed progress_bar. NULL if there is no terminal to draw on. */
assay_progress_fn progress_bar_callback(void);

/* Removes it from the screen, ready for the next source. */
void progress_bar_clear(progress_bar *bar);

#endif
