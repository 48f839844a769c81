#include "analysis/grouping.h"

#include "model/names.h"

struct grouping {
    group_by by;
};

assay_status grouping_make(arena *a, const model *m, group_by by, const grouping **out, assay_error *err) {
    (void)m, (void)err;
    grouping *g = NEW(a, grouping);
    g->by = by;
    *out = g;
    return ASSAY_OK;
}

str group_of(const grouping *g, str name, const char *type) {
    return g->by == GROUP_TYPE ? str_of(type) : g->by == GROUP_LAYER ? name_layer_prefix(name) : name;
}
