#include "analysis/listing.h"

#include "analysis/fold.h"
#include "base/checked.h"
#include "base/sort.h"
#include "model/names.h"

static listing_rows select_rows(arena *a, const model *m, const listing_options *options) {
    listing_rows rows = {0};
    RESERVE(a, rows, m->tensors.count);
    for (size_t i = 0; i < m->tensors.count; i++) {
        const tensor *t = m->tensors.items[i];
        if ((options->match && !glob_matches(options->match, t->name)) ||
            (options->moe_only && !name_is_expert(t->name)))
            continue;
        rows.items[rows.count++] = (listing_row){
            .name = t->name,
            .type = t->type->name,
            .shape = t->shape,
            .ne = model_is_gguf(m) ? shape_reversed(a, t->shape) : t->shape,
            .count = 1,
            .bytes = t->bytes,
            .offset = t->offset,
            .file = t->container->file->name,
            .alias_of = t->alias_of,
        };
    }
    return rows;
}

static assay_status add_roles(arena *a, const model *m, listing_rows *rows, assay_error *err) {
    const grouping *roles;
    TRY(grouping_make(a, m, GROUP_ROLE, &roles, err));
    EACH (listing_row, row, *rows) {
        row->role = group_of(roles, row->name, row->type);
        row->layer = name_layer(row->name);
    }
    return ASSAY_OK;
}

static const char *with_type(arena *a, const char *types, const char *type) {
    enum { LONGEST_LIST = 120 };
    for (str rest = str_of(types), listed; str_split(&rest, ' ', &listed);)
        if (str_is(listed, type))
            return types;
    return strlen(types) < LONGEST_LIST ? str_format(a, "%s %s", types, type).data : types;
}

static listing_rows group_rows(arena *a, const grouping *g, const listing_rows *rows) {
    listing_rows groups = {0};
    name_map names = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const listing_row *row = &rows->items[i];
        str name = group_of(g, row->name, row->type);
        size_t at = map_add(a, &names, name);
        if (at >= groups.count)
            PUSH(a, groups, (listing_row){.name = name, .type = row->type});
        listing_row *group = &groups.items[at];
        group->type = with_type(a, group->type, row->type);
        group->count++;
        group->bytes = count_add(group->bytes, row_own_bytes(row));
    }
    return groups;
}

static int compare_rows(const void *a, const void *b, const void *order) {
    const listing_row *x = a, *y = b;
    if (*(const listing_order *)order == ORDER_SIZE)
        return compare_counts(y->bytes, x->bytes);
    return str_compare_natural(x->name, y->name);
}

assay_status list_tensors(arena *a, const model *m, const listing_options *options, listing *out,
                          assay_error *err) {
    if (options->fold && options->group != GROUP_NONE)
        return FAIL(err, ASSAY_USAGE, "--fold and --group are two ways to shorten the list: choose one");
    *out = (listing){m, *options, select_rows(a, m, options), .total_count = m->tensors.count,
                     .total_bytes = model_tensor_bytes(m)};
    out->shown_count = out->rows.count;
    for (size_t i = 0; i < out->rows.count; i++) {
        out->shown_bytes = count_add(out->shown_bytes, row_own_bytes(&out->rows.items[i]));
        out->has_aliases |= out->rows.items[i].alias_of != NULL;
    }

    if (options->roles)
        TRY(add_roles(a, m, &out->rows, err));
    if (options->fold)
        fold_rows(a, &out->rows);
    if (options->group != GROUP_NONE) {
        const grouping *g;
        TRY(grouping_make(a, m, options->group, &g, err));
        out->rows = group_rows(a, g, &out->rows);
    }
    for (size_t i = 0; i < out->rows.count && out->shown_bytes > 0; i++)
        out->rows.items[i].share = (double)row_own_bytes(&out->rows.items[i]) / (double)out->shown_bytes;

    /* Shards interleave their layers, so the order in which layers first appear on disk means little. */
    listing_order order =
        options->sort == ORDER_DISK && options->group == GROUP_LAYER ? ORDER_NAME : options->sort;
    if (order != ORDER_DISK)
        sort_stable(a, out->rows.items, out->rows.count, sizeof(listing_row), compare_rows, &order);
    return ASSAY_OK;
}
