#ifndef ASSAY_SERVER_SECRET_H
#define ASSAY_SERVER_SECRET_H

#include "assay.h"

#define SECRET_DIGITS 32

/* 128 random bits, in hexadecimal. */
typedef struct {
    char digits[SECRET_DIGITS + 1];
} secret;

assay_status secret_make(secret *out, assay_error *err);

/* Whether `path` begins "/<secret>/". The time taken says nothing of how near it came. */
bool secret_opens(const secret *s, const char *path);

#endif
