/* The public functions on models. */
#include "analysis/damage.h"
#include "command/command.h"
#include "command/entry.h"

/* The handle that the commands know comes first. */
typedef struct {
    assay_model handle;
    str_list damage;
} opened_model;

typedef struct {
    const char *source;
    const assay_options *options;
    arena *arena;
    assay_model *handle;
} opening;

static assay_status open_model(void *context, assay_error *err) {
    opening *o = context;
    arena *a = o->arena = arena_create();
    source_options *options = NEW(a, source_options);
    *options = DEFAULT_SOURCE_OPTIONS;
    opened_model *opened = NEW(a, opened_model);
    assay_model *handle = &opened->handle;
    handle->arena = a;
    TRY(options_bind(a, o->options, &(option_binding){source_option_table, options}, 1, err));
    TRY(model_open(a, o->source, options, &handle->model, err));
    TRY(model_require_readable(a, handle->model, err));
    damage_list causes = damage_of(a, handle->model, SEVERITY_WARNING);
    for (size_t i = 0; i < causes.count; i++) {
        builder line = {.arena = a};
        put_shown(&line, causes.items[i].message);
        PUSH(a, opened->damage, builder_str(&line));
    }
    o->handle = handle;
    return ASSAY_OK;
}

assay_status assay_model_open(assay_model **out, const char *source, const assay_options *options,
                              assay_error *err) {
    opening o = {.source = source, .options = options};
    assay_status status = enter_library(open_model, &o, options, err);
    if (status != ASSAY_OK)
        arena_free(o.arena);
    *out = o.handle;
    return status;
}

const char *assay_model_format(const assay_model *handle) {
    return handle->model->format ? handle->model->format->name : NULL;
}

const char *assay_model_architecture(const assay_model *handle) {
    return model_architecture(handle->model).data;
}

size_t assay_model_tensor_count(const assay_model *handle) {
    return handle->model->tensors.count;
}

bool assay_model_tensor(const assay_model *handle, size_t index, assay_tensor *out) {
    if (index >= handle->model->tensors.count)
        return false;
    const tensor *t = handle->model->tensors.items[index];
    *out = (assay_tensor){
        .name = t->name.data,
        .name_size = t->name.size,
        .type = t->type->name,
        .shape = t->shape.dims,
        .rank = t->shape.rank,
        .bytes = t->bytes,
        .offset = t->offset,
        .file = t->container->file->name,
    };
    return true;
}

const char *assay_model_damage(const assay_model *handle, size_t index) {
    const str_list *lines = &((const opened_model *)handle)->damage;
    return index < lines->count ? lines->items[index].data : NULL;
}

void assay_model_free(assay_model *handle) {
    if (handle)
        arena_free(handle->arena);
}
