#ifndef ASSAY_COMMAND_ENTRY_H
#define ASSAY_COMMAND_ENTRY_H

#include "base/guard.h"

/* How every public function that allocates does its work: inside a guard, with the caller's progress
 * callback attached. `options` and `err` may be NULL. */
assay_status enter_library(guarded_fn work, void *context, const assay_options *options, assay_error *err);

#endif
