/* A diff in one sentence. */
#include "analysis/diff/diff.h"

#include "model/names.h"

#define MOST_MODULES_NAMED 3
#define MOST_UNREAD_NAMED 4

/* "o_proj" for model.layers.3.self_attn.o_proj.weight. */
static str module_of(str name) {
    if (!str_cut_suffix(&name, ".weight"))
        str_cut_suffix(&name, ".bias");
    return str_after_last(name, '.');
}

static void put_changed(builder *b, const diff *d) {
    str_list names = {0};
    name_map modules = {0};
    size_t in_layers = 0;
    for (size_t i = 0; i < d->rows.count; i++) {
        diff_row row = diff_row_at(d, i);
        if (row.state != PAIR_CHANGED)
            continue;
        PUSH(b->arena, names, row.name);
        map_add(b->arena, &modules, module_of(row.name));
        in_layers += name_layer(row.name) != UNKNOWN_COUNT;
    }
    put_format(b, "%s of %s changed", worded(b->arena, put_grouped, names.count),
               plural(b->arena, d->rows.count, "tensor"));
    if (names.count == 1) {
        put_format(b, ", %s", names.items[0].data);
        return;
    }
    size_t named = modules.names.count <= MOST_MODULES_NAMED ? modules.names.count : 0;
    for (size_t i = 0; i < named; i++)
        put_format(b, "%s%.*s",
                   i == 0          ? ", all "
                   : i + 1 < named ? ", "
                                   : " and ",
                   STR_ARG(modules.names.items[i]));
    if (in_layers == names.count)
        put_layers_of(b, named > 0 ? " in " : ", all in ", &names);
}

static void put_clause(builder *b, size_t count, const char *noun, const char *predicate) {
    if (count == 0)
        return;
    put_separator(b, "; ");
    put_format(b, "%s %s", plural(b->arena, count, noun), predicate);
}

str diff_verdict(arena *a, const diff *d) {
    builder b = {.arena = a};
    size_t identical = d->in_state[PAIR_IDENTICAL], unread = d->in_state[PAIR_UNREAD];
    if (d->in_state[PAIR_CHANGED] > 0)
        put_changed(&b, d);
    else if (identical > 0)
        put_format(&b, "%s%s identical in value", identical == d->rows.count && identical > 1 ? "All " : "",
                   plural(a, identical, "tensor"));
    put_clause(&b, unread, "tensor", "alike in shape, values not read");
    put_clause(&b, d->in_state[PAIR_RESHAPED], "tensor", "reshaped");
    put_clause(&b, d->retyped, "tensor", "retyped");
    put_clause(&b, d->only_in[0].count, "tensor", "only in A");
    put_clause(&b, d->only_in[1].count, "tensor", "only in B");
    put_clause(&b, d->in_state[PAIR_INCOMPARABLE] + d->unpaired[0].count + d->unpaired[1].count, "tensor",
               "not comparable");
    if (b.size == 0)
        put_c(&b, "No tensors to compare");
    put_clause(&b, d->settings.count, "setting", d->settings.count == 1 ? "differs" : "differ");
    if (d->unread.count > 0) {
        put_c(&b, "; could not read ");
        put_some(&b, d->unread.items, d->unread.count, MOST_UNREAD_NAMED);
    }
    put_char(&b, '.');
    return builder_str(&b);
}
