/* GGUF, versions 1 to 3, in either byte order. What ggml's reader refuses is an error, even where the
 * specification allows it, because real files are written for that reader. */
#ifndef ASSAY_FORMAT_GGUF_H
#define ASSAY_FORMAT_GGUF_H

#include "format/container.h"

extern const file_format gguf_format;

/* Arrays of more items than this stay in the file. Those with one item a layer are far shorter. */
#define GGUF_SHORT_ARRAY 1024

/* Up to `count` items of an array from `first` on, whether or not it was left in the file. */
assay_status gguf_array_read(arena *a, const container *c, const file_key *key, uint64_t first,
                             uint64_t count, datum *out, assay_error *err);

/* Where in the file the items of a DATUM_UNREAD_ARRAY are, as its version and byte order write them. */
void gguf_array_place(const file_key *unread, uint64_t *start, uint64_t *end);

/* Return false to stop. `text` is valid only during the visit. */
typedef bool (*string_visitor)(void *context, uint64_t index, str text);

/* Each item of an array of strings, with no copy made. An array of anything else has no visits. */
assay_status gguf_strings_visit(arena *a, const container *c, const file_key *key, string_visitor visit,
                                void *context, assay_error *err);

#endif
