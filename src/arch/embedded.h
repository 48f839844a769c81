/* The files of rules/, as embed_rules.cmake writes them. There are no pointers here: each would cost the
 * dynamic loader some time at every start. */
#ifndef ASSAY_ARCH_EMBEDDED_H
#define ASSAY_ARCH_EMBEDDED_H

#include "base/common.h"

typedef struct {
    char heading[64]; /* "arch llama", "gguf llama" or "part linear" */
    uint32_t file;    /* where in embedded_rules its file is */
} embedded_definition;

extern const unsigned char embedded_rules[]; /* for each file its name and its text, as C strings */
extern const embedded_definition embedded_definitions[]; /* sorted by heading */
extern const size_t embedded_definition_count;

#endif
