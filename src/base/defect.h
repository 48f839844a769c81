/* What is wrong with a checkpoint, noted by whichever layer meets it while reading goes on. */
#ifndef ASSAY_BASE_DEFECT_H
#define ASSAY_BASE_DEFECT_H

#include "base/str.h"

typedef enum {
    SEVERITY_NOTE,    /* worth knowing */
    SEVERITY_WARNING, /* it loads, and is probably not what its author meant */
    SEVERITY_ERROR    /* the loader refuses it, or computes something wrong */
} severity;

/* A kind of fault. Its id is stable: users name it in scripts. */
typedef struct {
    const char *id;
    severity severity;
} rule;

typedef struct {
    const rule *rule;
    const char *file; /* as the store names it; NULL if it concerns the whole model */
    str tensor;       /* absent if it concerns no one tensor */
    str message;      /* the cause and the remedy. It names the tensor, and leaves out the file */
} defect;

typedef LIST(defect) defect_list;

/* Where a reader sends its defects. */
typedef struct {
    arena *arena;
    defect_list *list;
    const char *file;
} defect_log;

PRINTF_LIKE(3, 4) void log_defect(const defect_log *log, const rule *r, const char *format, ...);
PRINTF_LIKE(4, 5)
void log_tensor_defect(const defect_log *log, const rule *r, str tensor, const char *format, ...);

/* "<file>: <message>". */
str defect_text(arena *a, const defect *d);

const char *severity_name(severity s);

#endif
