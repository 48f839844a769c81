/* --explain: expected against stored, once for each kind of tensor in each kind of layer. */
#include "analysis/check/diagnosis.h"
#include "base/sort.h"
#include "model/names.h"

typedef struct {
    explanation row;
    str_list names;
} kind_of_tensor;

typedef struct {
    arena *arena;
    builder key;
    name_map keys;
    LIST(kind_of_tensor) kinds; /* numbered as `keys` */
} explainer;

static void add(explainer *x, str name, const weight *w, expected_shape expected, weight_verdict verdict) {
    builder *key = &x->key;
    key->size = 0;
    put_name_pattern(key, name);
    size_t pattern_size = key->size;
    if (w)
        put_shape(key, w->shape);
    else
        put_c(key, "missing");
    size_t stored_end = key->size;
    if (expected.extents)
        put_expected(key, expected);
    else
        put_c(key, verdict == WEIGHT_SURPLUS ? "not expected" : "unchecked");

    size_t known = map_find(&x->keys, builder_str(key));
    if (known == NOT_FOUND) {
        str text = str_copy(x->arena, builder_str(key));
        known = map_add(x->arena, &x->keys, text);
        explanation row = {.name = str_take(text, pattern_size),
                           .stored = str_drop(str_take(text, stored_end), pattern_size),
                           .expected = str_drop(text, stored_end),
                           .agrees = verdict == WEIGHT_AGREES || verdict == WEIGHT_UNCHECKED};
        PUSH(x->arena, x->kinds, (kind_of_tensor){row});
    }
    PUSH(x->arena, x->kinds.items[known].names, name);
}

static int by_layers_then_name(const void *a, const void *b, const void *unused) {
    (void)unused;
    const explanation *x = a, *y = b;
    int order = str_compare_natural(x->layers, y->layers);
    return order != 0 ? order : str_compare_natural(x->name, y->name);
}

void explain_layout(checker *ck, const layout *l) {
    explainer x = {ck->arena, {.arena = ck->arena}};
    const weight_table *weights = &ck->model->weights;
    for (size_t i = 0; i < weights->count; i++)
        add(&x, weights->items[i].name, &weights->items[i], l->placements[i].expected, l->verdicts[i]);
    EACH (const problem, p, l->problems)
        if (p->kind == PROBLEM_MISSING)
            add(&x, p->name, NULL, p->expected, WEIGHT_DIFFERS);
    EACH (kind_of_tensor, kind, x.kinds) {
        builder layers = {.arena = ck->arena};
        put_layers_of(&layers, "", &kind->names);
        kind->row.layers = str_after_last(builder_str(&layers), ' ');
        PUSH(ck->arena, ck->explanations, kind->row);
    }
    sort_stable(ck->arena, ck->explanations.items, ck->explanations.count, sizeof(explanation),
                by_layers_then_name, NULL);
}
