/* The rules that are compiled into the program, and those of a user's file. A file is parsed when something
 * in it is first needed, so one thread uses a rulebook at a time. */
#ifndef ASSAY_ARCH_RULEBOOK_H
#define ASSAY_ARCH_RULEBOOK_H

#include "arch/syntax.h"
#include "base/error.h"
#include "base/map.h"

#define MAX_RULE_FILE_BYTES MIB

typedef struct {
    const char *name;
    str text;
} rule_file;

typedef struct {
    arena *arena;
    LIST(rule_file) files;
    name_map names;
    LIST(symbol *) symbols; /* numbered as `names` */
    str mistake;            /* the first one found in a file: "<file>:<line>:<column>: <what>" */
} rulebook;

rulebook *rulebook_create(arena *a);

/* Adds a file's definitions, except those that the book already has. */
void rulebook_add(rulebook *book, const char *name, str text);

symbol *rulebook_symbol(rulebook *book, str name);
const definition *rulebook_find(rulebook *book, definition_kind kind, symbol *name); /* NULL if absent */

/* `at` points into the text of one of the book's files. */
PRINTF_LIKE(3, 4) void rulebook_mistake(rulebook *book, const char *at, const char *format, ...);
assay_status rulebook_status(const rulebook *book, assay_error *err);

/* What is compiled in, in alphabetical order. It parses nothing. */
str_list rulebook_built_in(arena *a, definition_kind kind);

#endif
