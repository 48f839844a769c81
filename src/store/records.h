/* The digests that download tools leave on a disk. */
#ifndef ASSAY_STORE_RECORDS_H
#define ASSAY_STORE_RECORDS_H

#include "base/str.h"

#define SHA256_DIGITS 64
#define GIT_ID_DIGITS 40

/* For the file at the absolute `path`; absent if there is none. */
str digest_recorded_beside(arena *a, const char *path);

#endif
