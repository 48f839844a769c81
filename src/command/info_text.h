#ifndef ASSAY_COMMAND_INFO_TEXT_H
#define ASSAY_COMMAND_INFO_TEXT_H

#include "analysis/summary.h"
#include "report/report.h"

/* A summary in words, with related facts on one line so that it fits a screen. */
void write_summary_text(report *r, const summary *s);

#endif
