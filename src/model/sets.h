/* The sets of weights in a folder, told from file names, and the one that a loader would choose. */
#ifndef ASSAY_MODEL_SETS_H
#define ASSAY_MODEL_SETS_H

#include "store/names.h"
#include "store/store.h"

/* One whole copy of some weights: a file, or numbered shards, or an index and whatever it names. */
typedef struct {
    str stem;      /* "model", "consolidated", "Llama-3-Q4_K_M" */
    str variant;   /* "fp16", or empty */
    str extension; /* "safetensors", "gguf", "bin" */
    const char *index;
    str_list files;       /* those that are there; with an index, the numbered ones that it probably names */
    uint64_t shard_count; /* the N of "-of-N"; 0 if they are not numbered */
    bool named_by_user;
} weight_set;

typedef LIST(weight_set) weight_set_list;

/* In order of preference. */
typedef enum { FAMILY_MODEL, FAMILY_MISTRAL, FAMILY_ADAPTER, FAMILY_OTHER } set_family;

weight_set_list sets_find(arena *a, const store_listing *listing);

/* Which loader's naming the set follows, which decides the config that belongs to it. */
set_family set_family_of(const weight_set *set);

/* Whether a file of this name can be read with no look at its folder. */
bool name_stands_alone(arena *a, str file);

/* The set that has `file` as its index or among its files; NULL if none. */
const weight_set *set_holding(const weight_set_list *sets, str file);

/* The sets that a loader would take first: one, or several if it can't be told, or none. `variant` may be
 * NULL, and a `family` of FAMILY_OTHER allows any. */
weight_set_list sets_preferred(arena *a, const weight_set_list *sets, const char *variant, set_family family);

/* The names that the numbering calls for and the folder lacks. */
str_list set_missing_shards(arena *a, const weight_set *set);

str set_label(const weight_set *set); /* its index, or its first file */

#endif
