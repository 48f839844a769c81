/* The groups that `--group` sorts tensors and weights into. */
#ifndef ASSAY_ANALYSIS_GROUPING_H
#define ASSAY_ANALYSIS_GROUPING_H

#include "model/model.h"

#define GROUP_CHOICES "none|layer|type|role"
typedef enum { GROUP_NONE, GROUP_LAYER, GROUP_TYPE, GROUP_ROLE } group_by;

typedef struct grouping grouping;

assay_status grouping_make(arena *a, const model *m, group_by by, const grouping **out, assay_error *err);

/* The group of the tensor or weight that has this name and type. A role is never absent: where the rules give
 * none, it is what follows the layer's number in the name, less any other numbers. */
str group_of(const grouping *g, str name, const char *type);

#endif
