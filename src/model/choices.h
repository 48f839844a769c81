/* The models in a store, told from its listings: each GGUF of a repository, each checkpoint on a disk. */
#ifndef ASSAY_MODEL_CHOICES_H
#define ASSAY_MODEL_CHOICES_H

#include "model/model.h"
#include "store/walk.h"

#define CHOICES_ANY_DEPTH ANY_DEPTH

typedef struct {
    const char *source; /* names this model alone */
    str label;          /* its path below the root, or the name that its store knows it by */
    uint64_t bytes;     /* of its files; UNKNOWN_COUNT if the listing doesn't tell */
    bool is_gguf, is_companion;
    bool is_doubtful; /* by its name it may be no model at all: firmware.bin */

    source_place place;
    store_listing siblings; /* its own files, if nothing else in its folder concerns it */
} choice;

typedef LIST(choice) choice_list;

/* Adds those down to `depth` folders below the root. `problems` gets what could not be listed. */
assay_status choices_list(arena *a, store *s, size_t depth, choice_list *out, str_list *problems,
                          assay_error *err);

/* Threads may open choices of one list at once. */
assay_status choice_open(arena *a, const choice *c, const source_options *options, const model **out,
                         assay_error *err);

#endif
