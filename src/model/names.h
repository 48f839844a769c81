/* What a tensor's name tells in any architecture. */
#ifndef ASSAY_MODEL_NAMES_H
#define ASSAY_MODEL_NAMES_H

#include "base/builder.h"

/* The `position`-th dotted field that is all digits, counting from 0; absent if there are fewer. */
str name_number(str name, size_t position);

/* The first such field as a number, which is the layer's. UNKNOWN_COUNT outside the layers. */
uint64_t name_layer(str name);

/* "blk.3" or "model.layers.3"; outside the layers, the name without ".weight" or ".bias". */
str name_layer_prefix(str name);

/* Whether it belongs to the routed experts, of which each token uses a few. Shared experts don't count.
 * `name` must be NUL-terminated. */
bool name_is_expert(str name);

/* "<lead>layers 0-3,7" for the layers that these names are in; nothing if they are in none. */
void put_layers_of(builder *b, const char *lead, const str_list *names);

#endif
