/* What a file really is, when it is not a checkpoint. */
#ifndef ASSAY_FORMAT_IMPOSTOR_H
#define ASSAY_FORMAT_IMPOSTOR_H

#include "base/defect.h"

extern const rule rule_lfs_pointer, rule_not_a_checkpoint;

/* If `start` is that of a Git LFS pointer, logs so and returns true. */
bool log_lfs_pointer(const defect_log *log, str start);

/* Logs one defect that says what a file of `size` bytes beginning with `start` is, and what to do. */
void log_impostor(const defect_log *log, str start, uint64_t size);

#endif
