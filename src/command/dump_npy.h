/* A slice in numpy's .npy format. */
#ifndef ASSAY_COMMAND_DUMP_NPY_H
#define ASSAY_COMMAND_DUMP_NPY_H

#include "analysis/slice.h"
#include "report/report.h"

/* Whether its elements go out as they are stored: integers, bool, F64 and C64. All else becomes float32. */
bool keeps_its_type(const weight *w);

/* The file appears whole or not at all, and replaces nothing but another .npy. */
assay_status save_npy(arena *a, const slice *s, const char *path, assay_error *err);
assay_status report_npy(report *r, const slice *s, assay_error *err);

#endif
