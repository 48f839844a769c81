/* The sizes that most architectures have, under whichever name the settings use. Only what is stated: the
 * defaults of each class belong to the architecture rules. */
#ifndef ASSAY_MODEL_DIMENSIONS_H
#define ASSAY_MODEL_DIMENSIONS_H

#include "model/model.h"

/* Each is a number, or a list with one for each layer, or NULL. */
typedef struct {
    const datum *context, *blocks, *encoder_blocks, *width, *feed_forward;
    const datum *heads, *kv_heads, *head_size;
    const datum *experts, *experts_used, *expert_width;
    const datum *vocabulary, *sliding_window;
    const datum *rope_base, *rope_factor, *norm_epsilon;
    const datum *rope_type, *activation; /* strings */
    const datum *layer_kinds;            /* a list of strings, or of flags that mean "sliding" */
    const datum *tied;                   /* a flag */
} dimensions;

/* A vision or audio encoder beside the language model. */
typedef struct {
    const char *kind;
    str name;
    const datum *blocks, *width, *heads;
} tower;

typedef LIST(tower) tower_list;

dimensions dimensions_read(arena *a, const model *m);
tower_list towers_read(arena *a, const model *m);

/* A setting of the language model, which a config may nest under text_config or the like. NULL if it is
 * absent or null. */
const datum *text_setting(const datum *config, const char *key);

#endif
