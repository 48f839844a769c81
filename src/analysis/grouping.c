#include "analysis/grouping.h"

#include "arch/layout.h"
#include "model/names.h"

struct grouping {
    group_by by;
    name_map names; /* for GROUP_ROLE: of every weight and every tensor */
    str_list roles; /* numbered likewise */
};

static str role_from_name(arena *a, str name) {
    str layer = name_number(name, 0), module = name;
    if (layer.data && layer.data + layer.size < name.data + name.size)
        module = str_drop(name, (size_t)(layer.data - name.data) + layer.size + 1);
    if (!str_cut_suffix(&module, ".weight"))
        str_cut_suffix(&module, ".bias");
    builder role = {.arena = a};
    uint64_t number;
    for (str field; str_split(&module, '.', &field);) {
        if (str_to_count(field, &number))
            continue;
        put_separator(&role, ".");
        put(&role, field);
    }
    return role.size > 0 ? builder_str(&role) : name;
}

static void add_role(arena *a, grouping *g, str name, str role) {
    if (map_add(a, &g->names, name) == g->roles.count)
        PUSH(a, g->roles, role.data ? role : role_from_name(a, name));
}

/* A pipeline has no rules of its own, so its names speak for themselves. */
static assay_status find_roles(arena *a, const model *m, grouping *g, assay_error *err) {
    layout l;
    arena *scratch = arena_child(a);
    TRY(layout_of(scratch, m, NULL, &l, err));
    map_reserve(a, &g->names, m->tensors.count);
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = &m->weights.items[i];
        str placed = l.has_rules ? l.placements[i].role : (str){0};
        add_role(a, g, w->name, placed.data ? str_copy(a, placed) : placed);
        str role = g->roles.items[g->roles.count - 1];
        for (size_t part = 0; w->packed && weight_part(w, part); part++)
            add_role(a, g, weight_part(w, part)->name, role);
    }
    arena_free(scratch);
    for (size_t i = 0; i < m->tensors.count; i++)
        add_role(a, g, m->tensors.items[i]->name, (str){0});
    return ASSAY_OK;
}

assay_status grouping_make(arena *a, const model *m, group_by by, const grouping **out, assay_error *err) {
    grouping *g = NEW(a, grouping);
    g->by = by;
    *out = g;
    return by == GROUP_ROLE ? find_roles(a, m, g, err) : ASSAY_OK;
}

str group_of(const grouping *g, str name, const char *type) {
    size_t known = map_find(&g->names, name);
    if (known != NOT_FOUND)
        return g->roles.items[known];
    return g->by == GROUP_TYPE ? str_of(type) : g->by == GROUP_LAYER ? name_layer_prefix(name) : name;
}
