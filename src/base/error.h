/* Failures that end an operation. What is wrong with a file that can still be read is a defect instead. */
#ifndef ASSAY_BASE_ERROR_H
#define ASSAY_BASE_ERROR_H

#include "assay.h"
#include "base/common.h"

/* Inside the library `err` is never NULL. Control characters in the message are escaped, and the
 * arguments may include err->message itself. */
PRINTF_LIKE(3, 4) void error_set(assay_error *err, assay_status status, const char *format, ...);

/* Fills `err` and yields `status`, which is evaluated twice: `return FAIL(err, ASSAY_USAGE, "...")`. */
#define FAIL(err, status, ...) (error_set(err, status, __VA_ARGS__), (assay_status)(status))

/* "<path>: <what errno means>", as ASSAY_NOT_FOUND or ASSAY_UNREACHABLE. */
assay_status fail_errno(assay_error *err, const char *path, int number);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        assay_status tried = (call);                                                                         \
        if (tried != ASSAY_OK)                                                                               \
            return tried;                                                                                    \
    } while (0)

#endif
