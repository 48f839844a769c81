/* Options as a front end holds them: unlike assay_options, they can be read, chosen among and used again. */
#ifndef ASSAY_SERVER_SETTINGS_H
#define ASSAY_SERVER_SETTINGS_H

#include "assay.h"

typedef struct {
    const char *name, *value; /* a flag's value may be NULL */
} setting;

typedef struct {
    setting *items;
    size_t count;
} settings;

/* The last value given for the name; NULL if there is none. */
const char *settings_value(settings given, const char *name);
bool settings_flag(settings given, const char *name);

/* Sets in `options` those that `names` lists, or all of them if it is NULL. */
assay_status settings_pass(settings given, const char *names, assay_options *options, assay_error *err);

/* Whether `word` is one of the words of `list`, which has one space between each two. */
bool is_listed(const char *word, const char *list);

#endif
