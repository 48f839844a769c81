/* Options arrive as names and text. A table says which field of a struct each one fills, and that same table
 * gives the help, the manual and the completions. */
#ifndef ASSAY_COMMAND_OPTIONS_H
#define ASSAY_COMMAND_OPTIONS_H

#include "base/error.h"
#include "base/progress.h"
#include "base/str.h"

typedef enum {
    OPTION_FLAG,   /* bool */
    OPTION_TEXT,   /* const char * */
    OPTION_LIST,   /* str_list, with an item for each time it is given */
    OPTION_COUNT,  /* uint64_t: 4096, or 32k for 32768 */
    OPTION_SIZE,   /* uint64_t bytes: 24GiB, 1.5G, 500MB */
    OPTION_CHOICE, /* an enum, by position in "a|b|c" */
} option_kind;

typedef struct {
    assay_option_info info;
    option_kind kind;
    size_t offset;
} option;

/* `OPTION(TEXT, listing_options, match, "match", "GLOB", "only tensors with such a name")` */
#define OPTION(kind, type, field, name, value, help)                                                         \
    { {name, value, help, OPTION_##kind == OPTION_LIST}, OPTION_##kind, offsetof(type, field) }
#define END_OF_OPTIONS                                                                                       \
    { {NULL, NULL, NULL, false}, OPTION_FLAG, 0 }

/* The options that say how to open a source, which every command takes. They fill a source_options. */
extern const option source_option_table[];

typedef struct {
    const option *table;
    void *target;
} option_binding;

/* Fills the targets, with copies of any text. `given` may be NULL. */
assay_status options_bind(arena *a, const assay_options *given, const option_binding *bindings, size_t count,
                          assay_error *err);

/* Readies `p` for the progress callback in `given`. NULL if there is none. */
progress *options_progress(const assay_options *given, progress *p);

#endif
