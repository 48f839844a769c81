/* Strict JSON, on one line: integers exact, a non-finite number as a string, invalid UTF-8 as U+FFFD. */
#ifndef ASSAY_BASE_JSON_WRITE_H
#define ASSAY_BASE_JSON_WRITE_H

#include "base/builder.h"
#include "base/datum.h"

void put_json_string(builder *b, str s); /* null if absent */
void put_json_real(builder *b, double number);
void put_json(builder *b, const datum *d); /* null if NULL */

/* A value for a person to glance at. Long strings and arrays are cut, and say their true length. */
void put_preview(builder *b, const datum *d, size_t max_characters);

/* The same for an array or object of `total` items, of which `d` has the first few. */
void put_array_preview(builder *b, const datum *d, size_t total, size_t max_characters);

#endif
