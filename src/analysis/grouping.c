#include "analysis/grouping.h"

#include "arch/layout.h"
#include "model/names.h"

struct grouping {
    group_by by;
    const model *model;
    name_map roles;
    uint32_t *of_weights,
        *of_tensors; /* for GROUP_ROLE: numbers in `roles`. The second only where tensors are not weights */
};

static str role_from_name(builder *role, str name) {
    str layer = name_number(name, 0), module = name;
    if (layer.data && layer.data + layer.size < name.data + name.size)
        module = str_drop(name, (size_t)(layer.data - name.data) + layer.size + 1);
    if (!str_cut_suffix(&module, ".weight"))
        str_cut_suffix(&module, ".bias");
    uint64_t number;
    role->size = 0;
    for (str field; str_split(&module, '.', &field);) {
        if (str_to_count(field, &number))
            continue;
        put_separator(role, ".");
        put(role, field);
    }
    return role->size > 0 ? builder_str(role) : name;
}

static uint32_t number_of(arena *a, grouping *g, str role) {
    size_t known = map_find(&g->roles, role);
    return (uint32_t)(known != NOT_FOUND ? known : map_add(a, &g->roles, str_copy(a, role)));
}

/* The parts of a packed weight have its role. */
static void find_roles_of_parts(arena *a, grouping *g, builder *spare) {
    const model *m = g->model;
    g->of_tensors = NEW_ARRAY(a, uint32_t, m->tensors.count);
    for (size_t i = 0; i < m->tensors.count; i++)
        g->of_tensors[i] = number_of(a, g, role_from_name(spare, m->tensors.items[i]->name));
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = &m->weights.items[i];
        for (size_t part = 0; w->packed && weight_part(w, part); part++)
            g->of_tensors[map_find(&m->tensors.names, weight_part(w, part)->name)] = g->of_weights[i];
    }
}

/* A pipeline has no rules of its own, so its names speak for themselves. */
static assay_status find_roles(arena *a, grouping *g, assay_error *err) {
    const model *m = g->model;
    layout l;
    arena *scratch = arena_child(a);
    builder spare = {.arena = scratch};
    TRY(layout_of(scratch, m, NULL, &l, err));
    g->of_weights = NEW_ARRAY(a, uint32_t, m->weights.count);
    for (size_t i = 0; i < m->weights.count; i++) {
        str placed = l.has_rules ? l.placements[i].role : (str){0};
        g->of_weights[i] =
            number_of(a, g, placed.data ? placed : role_from_name(&spare, m->weights.items[i].name));
    }
    if (m->weights.packed_count > 0 || m->weights.count != m->tensors.count)
        find_roles_of_parts(a, g, &spare);
    arena_free(scratch);
    return ASSAY_OK;
}

assay_status grouping_make(arena *a, const model *m, group_by by, const grouping **out, assay_error *err) {
    grouping *g = NEW(a, grouping);
    *g = (grouping){by, m};
    *out = g;
    return by == GROUP_ROLE ? find_roles(a, g, err) : ASSAY_OK;
}

static str role_of(const grouping *g, str name) {
    size_t at = map_find(&g->model->weights.names, name);
    if (at != NOT_FOUND)
        return g->roles.names.items[g->of_weights[at]];
    at = map_find(&g->model->tensors.names, name);
    return at != NOT_FOUND && g->of_tensors ? g->roles.names.items[g->of_tensors[at]] : name;
}

str group_of(const grouping *g, str name, const char *type) {
    return g->by == GROUP_ROLE   ? role_of(g, name)
           : g->by == GROUP_TYPE ? str_of(type)
                                 : name_layer_prefix(name);
}
