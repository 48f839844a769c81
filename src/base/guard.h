/* The boundary around all work of the library.
 *
 * Every resource belongs to an arena, so running out of memory needs no path of its own: the allocation
 * jumps to the nearest guard, and the guard's caller frees the arena as it would after any failure. For that
 * to hold, never allocate from an arena while holding a lock, or in a callback from another library,
 * except inside a guard of your own. */
#ifndef ASSAY_BASE_GUARD_H
#define ASSAY_BASE_GUARD_H

#include "base/error.h"

typedef assay_status (*guarded_fn)(void *context, assay_error *err);

/* Calls `work` in the C locale, so that numbers read and print alike in any host program. Guards nest. */
assay_status guard_run(guarded_fn work, void *context, assay_error *err);

/* Makes the nearest guard on this thread return ASSAY_NO_MEMORY. */
_Noreturn void guard_out_of_memory(void);

#endif
