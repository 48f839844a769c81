#include "packing/weights.h"

#include "base/checked.h"

assay_status weights_resolve(arena *a, const tensor_table *tensors, const quant_config *config,
                             weight_table *out, assay_error *err) {
    (void)config, (void)err;
    weight *items = arena_alloc_unzeroed(a, tensors->count, sizeof *items);
    *out = (weight_table){.items = items, .count = tensors->count, .names = tensors->names};
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = tensors->items[i];
        items[i] = (weight){.name = t->name, .shape = t->shape, .data = t};
        out->parameters = count_add(out->parameters, weight_parameters(&items[i]));
    }
    return ASSAY_OK;
}

const tensor *weight_part(const weight *w, size_t index) {
    return index == 0 ? w->data : NULL;
}

uint64_t weight_parameters(const weight *w) {
    return shape_elements(w->shape);
}

uint64_t weight_bytes(const weight *w) {
    return w->data->bytes;
}

const char *weight_type_name(const weight *w) {
    return w->data->type->name;
}
