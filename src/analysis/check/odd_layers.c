/* With no rules, layers can only be compared with each other. They often differ by design: the first, the
 * last, every fourth. So only a single layer in the middle of a long run of equal ones stands out. */
#include "analysis/check/diagnosis.h"
#include "model/names.h"

#define FEWEST_LAYERS 8
#define MOST_LAYERS 4096

static const rule rule_odd_layer = {"odd-layer", SEVERITY_WARNING};

/* The tensors of one name in all layers of a stack. */
typedef struct {
    size_t stack;
    str after; /* what follows the layer's number */
    const weight *shapes[2];
    size_t with_shape[2], count;
    bool varied; /* there are more shapes than those two */
    uint64_t layer_sum;
} column_of_layers;

typedef struct {
    uint64_t layers;
    bool mixed; /* some tensor is in few layers, so the layers are of several kinds */
} stack;

typedef struct {
    arena *arena;
    name_map stack_names, column_names;
    LIST(stack) stacks;
    LIST(column_of_layers) columns;
    builder key;
} grid;

static void add_weight(grid *g, const weight *w) {
    str number = name_number(w->name, 0);
    uint64_t layer;
    if (!str_to_count(number, &layer) || layer >= MOST_LAYERS)
        return;
    str before = str_take(w->name, (size_t)(number.data - w->name.data));
    str after = str_drop(w->name, before.size + number.size);
    size_t in = map_add(g->arena, &g->stack_names, before);
    if (in == g->stacks.count)
        PUSH(g->arena, g->stacks, (stack){0});
    g->stacks.items[in].layers = MAX_OF(g->stacks.items[in].layers, layer + 1);

    g->key.size = 0;
    put(&g->key, before);
    put(&g->key, after);
    size_t known = map_find(&g->column_names, builder_str(&g->key));
    if (known == NOT_FOUND) {
        known = map_add(g->arena, &g->column_names, str_copy(g->arena, builder_str(&g->key)));
        PUSH(g->arena, g->columns, (column_of_layers){in, after});
    }
    column_of_layers *c = &g->columns.items[known];
    size_t which = c->shapes[0] && !shape_equal(c->shapes[0]->shape, w->shape);
    c->shapes[which] = c->shapes[which] ? c->shapes[which] : w;
    c->varied |= !shape_equal(c->shapes[which]->shape, w->shape);
    c->with_shape[which]++;
    c->count++;
    c->layer_sum += layer;
}

static bool is_inner(uint64_t layer, const stack *s) {
    return layer > 1 && layer + 1 < s->layers;
}

void check_layers_alike(checker *ck) {
    grid g = {ck->arena, .key = {.arena = ck->arena}};
    for (size_t i = 0; i < ck->model->weights.count; i++)
        add_weight(&g, &ck->model->weights.items[i]);
    EACH (const column_of_layers, c, g.columns)
        g.stacks.items[c->stack].mixed |= 2 * c->count < g.stacks.items[c->stack].layers;

    str_list absent = {0}, reshaped = {0};
    const weight *odd = NULL, *usual = NULL;
    EACH (const column_of_layers, c, g.columns) {
        const stack *s = &g.stacks.items[c->stack];
        if (s->mixed || c->count < FEWEST_LAYERS)
            continue;
        uint64_t lacking = s->layers * (s->layers - 1) / 2 - c->layer_sum;
        if (c->count + 1 == s->layers && is_inner(lacking, s) && !ck->model->partial)
            PUSH(ck->arena, absent,
                 str_format(ck->arena, "%.*s%" PRIu64 "%.*s", STR_ARG(g.stack_names.names.items[c->stack]),
                            lacking, STR_ARG(c->after)));
        for (size_t which = 0; which < 2 && c->count == s->layers; which++) {
            if (c->with_shape[which] == 1 && c->with_shape[!which] + 1 == c->count && !c->varied &&
                is_inner(name_layer(c->shapes[which]->name), s)) {
                odd = c->shapes[which], usual = c->shapes[!which];
                PUSH(ck->arena, reshaped, odd->name);
            }
        }
    }
    check_report_on(ck, &rule_odd_layer, absent, "a layer lacks %s that every other layer has",
                    plural(ck->arena, absent.count, "tensor"));
    finding *f =
        check_report_on(ck, &rule_odd_layer, reshaped, "%s of another shape than in every other layer",
                        plural(ck->arena, reshaped.count, "tensor"));
    if (f && odd)
        finding_detail(ck, f, "stored", "%s, and elsewhere %s", shape_text(ck->arena, odd->shape),
                       shape_text(ck->arena, usual->shape));
}
