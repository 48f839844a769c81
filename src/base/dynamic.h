/* Libraries that are loaded when first used, so that a command that needs none of them starts at once.
 *
 *     #define CURL_FUNCTIONS(X) X(curl_, easy_init) X(curl_, easy_cleanup)
 *     DYNAMIC_LIBRARY(curl, CURL_FUNCTIONS, LIBRARY_FILE("curl", "4"), "reading from a server");
 *
 * After `dynamic_load(&curl_library, err)`, call `curl.easy_init()`. The types come from curl's header. */
#ifndef ASSAY_BASE_DYNAMIC_H
#define ASSAY_BASE_DYNAMIC_H

#include "base/error.h"

typedef struct {
    const char *file, *purpose;
    const char *const *names; /* ends with NULL */
    void *pointers;           /* a function pointer for each name */
    bool loaded;
} dynamic_library;

/* Any thread may call this, any number of times. A library is never unloaded. */
assay_status dynamic_load(dynamic_library *library, assay_error *err);

#ifdef __APPLE__
#define LIBRARY_FILE(stem, version) "lib" stem "." version ".dylib"
#else
#define LIBRARY_FILE(stem, version) "lib" stem ".so." version
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names to declare */
#define DYNAMIC_POINTER(prefix, name) __typeof__(prefix##name) *name;
#define DYNAMIC_NAME(prefix, name) #prefix #name,
#define DYNAMIC_LIBRARY(table, FUNCTIONS, file, purpose)                                                     \
    static struct { FUNCTIONS(DYNAMIC_POINTER) } table;                                                      \
    static const char *const table##_names[] = {FUNCTIONS(DYNAMIC_NAME) NULL};                               \
    static dynamic_library table##_library = {file, purpose, table##_names, &table, false}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
