#include "server/text.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_BYTES (500 * MIB) /* V8's strings end just under 512 MiB */

/* Room for `size` more bytes and a NUL, or NULL. */
static char *extend(text *t, size_t size) {
    t->failed = t->failed || size >= MOST_BYTES - t->size;
    if (!t->failed && t->size + size >= t->capacity) {
        size_t capacity = MAX_OF(t->size + size + KIB, 2 * t->capacity);
        char *data = realloc(t->data, capacity);
        *t = data ? (text){data, t->size, capacity} : (text){t->data, t->size, t->capacity, .failed = true};
    }
    if (t->failed)
        return NULL;
    t->size += size;
    t->data[t->size] = '\0';
    return t->data + t->size - size;
}

void text_add(text *t, const char *bytes, size_t size) {
    char *room = extend(t, size);
    if (room)
        memcpy(room, bytes, size);
}

void text_put(text *t, const char *string) {
    text_add(t, string, strlen(string));
}

void text_format(text *t, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    char *room = extend(t, size);
    if (room)
        vsnprintf(room, size + 1, format, again);
    va_end(again);
    va_end(arguments);
}

void text_put_json_string(text *t, const char *string) {
    text_put(t, "\"");
    for (const char *c = string; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || strchr("\"\\<", *c))
            text_format(t, "\\u%04x", (unsigned)*c);
        else
            text_add(t, c, 1);
    }
    text_put(t, "\"");
}

assay_status text_check(const text *t, assay_error *err) {
    if (!t->failed)
        return ASSAY_OK;
    return FAIL(err, ASSAY_NO_MEMORY, "this is too large for a page, which holds %zu MiB at most",
                MOST_BYTES / MIB);
}

static bool take_output(void *context, const char *bytes, size_t size) {
    text *t = context;
    text_add(t, bytes, size);
    return !t->failed;
}

static assay_output start_output(text *t) {
    *t = (text){t->data, .capacity = t->capacity};
    return (assay_output){ASSAY_JSON, .write = take_output, .context = t};
}

assay_status text_set_result(text *t, const assay_result *result, assay_error *err) {
    assay_output output = start_output(t);
    assay_status status = assay_result_write(result, &output, err);
    TRY(text_check(t, err));
    return status;
}

void text_set_failure(text *t, const assay_error *failure) {
    assay_output output = start_output(t);
    assay_error_write(failure, NULL, &output);
}
