#include "base/error.h"

#include <errno.h>
#include <stdio.h>

#include "base/unicode.h"

void error_set(assay_error *err, assay_status status, const char *format, ...) {
    char raw[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    size_t used = 0;
    for (str rest = str_of(raw); rest.size > 0 && used + SHOWN_CHARACTER_BYTES < sizeof err->message;)
        used += show_character(&rest, err->message + used);
    err->message[used] = '\0';
    err->status = status;
}

assay_status fail_errno(assay_error *err, const char *path, int number) {
    char meaning[128] = "unknown error";
    strerror_r(number, meaning, sizeof meaning);
    assay_status status = number == ENOENT || number == ENOTDIR ? ASSAY_NOT_FOUND : ASSAY_UNREACHABLE;
    return FAIL(err, status, "%s: %s", path, meaning);
}
