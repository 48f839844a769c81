/* Which of the rules' objections count. */
#include "analysis/check/diagnosis.h"
#include "model/names.h"

static str module_of(str name) {
    size_t dot = str_find_last(name, '.');
    return dot == NOT_FOUND ? name : str_take(name, dot);
}

static const weight *module_weight(const diagnosis *d, str name) {
    return weight_find(&d->model->weights, str_format(d->arena, "%.*s.weight", STR_ARG(module_of(name))));
}

/* GPTQ and AWQ tools write a bias of zeros for every packed weight, and llama.cpp takes a scale
 * beside any. */
static bool is_expected_extra(const diagnosis *d, const weight *w) {
    bool gguf = model_is_gguf(d->model);
    if (gguf ? !str_ends(w->name, ".scale") && !str_ends(w->name, ".input_scale")
             : !str_ends(w->name, ".bias") || d->model->weights.packed_count == 0)
        return false;
    const weight *owner = module_weight(d, w->name);
    return owner && (gguf || owner->packed) &&
           d->layout.verdicts[owner - d->model->weights.items] != WEIGHT_SURPLUS;
}

static bool is_excused(const diagnosis *d, const problem *p) {
    const model *m = d->model;
    if (p->rule == &rule_no_size) /* only the built-in classes are known to have no meaning for a null */
        return (d->free_names || d->layout.by_user) && p->setting->value.kind == DATUM_NULL;
    if (p->kind == PROBLEM_SETTING)
        return p->rule == &rule_key_type && !check_stored_key(d->ck, p->setting->path.data);
    if (map_find(&d->excused, module_of(p->name)) != NOT_FOUND)
        return true;
    bool unknown_packing = m->weights.why_uncounted && m->quantization.method.data;
    switch (p->kind) {
    case PROBLEM_SHAPE:
        if (p->weight->shape.rank == 1 && p->weight->shape.dims[0] <= 1 && check_has(d->ck, "empty-tensors"))
            return true;
        return unknown_packing && p->weight->data->type->number != NUMBER_FLOAT;
    case PROBLEM_SURPLUS:
        return unknown_packing || p->weight->data->alias_of || is_expected_extra(d, p->weight);
    default: return unknown_packing;
    }
}

static void excuse_packing_faults(diagnosis *d) {
    const weight_table *weights = &d->model->weights;
    for (size_t i = 0; i < weights->defects.count; i++)
        if (weights->defects.items[i].tensor.data)
            map_add(d->arena, &d->excused, module_of(weights->defects.items[i].tensor));
    for (size_t i = 0; i < weights->strays.count; i++)
        map_add(d->arena, &d->excused, module_of(weights->strays.items[i]->name));
}

void diagnosis_adopt(diagnosis *d, layout l) {
    d->layout = l;
    d->problems = (problem_list){0};
    excuse_packing_faults(d);
    for (size_t i = 0; i < l.problems.count; i++)
        if (!is_excused(d, &l.problems.items[i]))
            PUSH(d->arena, d->problems, &l.problems.items[i]);
    for (size_t i = 0; i < d->model->weights.count && !l.stopped; i++) {
        if (l.verdicts[i] != WEIGHT_SURPLUS)
            continue;
        problem surplus = {PROBLEM_SURPLUS, d->model->weights.items[i].name, &d->model->weights.items[i]};
        if (!is_excused(d, &surplus))
            PUSH(d->arena, d->problems, arena_copy(d->arena, &surplus, 1, sizeof surplus));
    }
}

size_t count_problems(const problem_list *problems, problem_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < problems->count; i++)
        count += problems->items[i]->kind == kind;
    return count;
}

problem_list take_problems(diagnosis *d, bool (*chosen)(const problem *p, const void *context),
                           const void *context) {
    problem_list taken = {0};
    size_t kept = 0;
    for (size_t i = 0; i < d->problems.count; i++) {
        if (chosen(d->problems.items[i], context))
            PUSH(d->arena, taken, d->problems.items[i]);
        else
            d->problems.items[kept++] = d->problems.items[i];
    }
    d->problems.count = kept;
    return taken;
}

static bool is_of_kind(const problem *p, const void *kind) {
    return p->kind == *(const problem_kind *)kind;
}

problem_list take_kind(diagnosis *d, problem_kind kind) {
    return take_problems(d, is_of_kind, &kind);
}

/* Axes are matched from the innermost, because a GGUF may have dropped outer extents of one. */
bool first_difference(const problem *p, size_t *axis, uint64_t *stored) {
    shape have = p->weight->shape;
    for (*axis = 0; *axis < p->expected.rank && have.rank <= p->expected.rank; ++*axis) {
        size_t dropped = p->expected.rank - have.rank;
        const value *want = &p->expected.extents[*axis];
        *stored = *axis < dropped ? 1 : have.dims[*axis - dropped];
        if (want->state != VALUE_UNKNOWN && datum_count_or(&want->datum, UNKNOWN_COUNT) != *stored)
            return true;
    }
    return false;
}

str_list modules_with(const diagnosis *d, unsigned verdicts) {
    name_map modules = {0};
    for (size_t i = 0; i < d->model->weights.count; i++) {
        if (!(verdicts >> d->layout.verdicts[i] & 1))
            continue;
        str module = name_layer_prefix(d->model->weights.items[i].name), layer = name_number(module, 0);
        map_add(d->arena, &modules, layer.data ? module_of(module) : module);
    }
    return modules.names;
}

bool run_trial(diagnosis *d, arena *a, const model *m, const match_options *options, layout *out) {
    assay_error mistake; /* in a branch of the rules that only this trial takes */
    if (d->work_left == 0 || layout_match(a, d->book, m, options, out, &mistake) != ASSAY_OK)
        return false;
    d->work_left -= MIN_OF(d->work_left, out->work + m->weights.count / 64);
    return !out->stopped;
}
