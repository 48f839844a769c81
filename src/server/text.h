/* Text that grows, up to what a browser can hold in one string. Start from {0}, and free `data`. */
#ifndef ASSAY_SERVER_TEXT_H
#define ASSAY_SERVER_TEXT_H

#include "base/error.h"

typedef struct {
    char *data; /* NUL-terminated, once anything has been added */
    size_t size, capacity;
    bool failed; /* it grew too large; nothing more is added */
} text;

void text_add(text *t, const char *bytes, size_t size);
void text_put(text *t, const char *string);
PRINTF_LIKE(2, 3) void text_format(text *t, const char *format, ...);
void text_put_json_string(text *t, const char *string);

/* ASSAY_NO_MEMORY if anything was left out. */
assay_status text_check(const text *t, assay_error *err);

/* Each replaces the text with what the command would print under --json. */
assay_status text_set_result(text *t, const assay_result *result, assay_error *err);
void text_set_failure(text *t, const assay_error *failure);

#endif
