#include "model/model.h"

#include "base/checked.h"
#include "format/gguf.h"

bool model_is_gguf(const model *m) {
    return m->format == &gguf_format;
}

str model_architecture(const model *m) {
    const char *key = model_is_gguf(m) ? "general.architecture" : "model_type";
    str stated = datum_string(datum_get(m->settings, key));
    return stated.data || model_is_gguf(m) ? stated : datum_string(datum_get(m->settings, "_class_name"));
}

const char *model_kind_name(model_kind kind) {
    static const char *const names[] = {
        [KIND_MODEL] = "model",
        [KIND_ADAPTER] = "adapter",
        [KIND_PROJECTOR] = "projector",
        [KIND_IMATRIX] = "importance matrix",
        [KIND_VOCABULARY] = "vocabulary",
        [KIND_PIPELINE] = "pipeline",
        [KIND_SETTINGS] = "config without weights",
    };
    return names[kind];
}

const datum *model_document(const model *m, const char *file) {
    for (size_t i = 0; i < m->documents.count; i++)
        if (strcmp(m->documents.items[i].file, file) == 0)
            return m->documents.items[i].value;
    return NULL;
}

const file_key *model_file_key(const model *m, const char *name) {
    return m->files.count > 0 ? container_key(m->files.items[0], name) : NULL;
}

bool saved_by_mlx(const model *m) {
    const file_key *format = model_file_key(m, "format");
    return (format && str_is(datum_string(&format->value), "mlx")) ||
           datum_path(m->settings, STR("quantization.bits"));
}

uint64_t model_tensor_bytes(const model *m) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < m->tensors.count; i++)
        bytes = count_add(bytes, m->tensors.items[i]->alias_of ? 0 : m->tensors.items[i]->bytes);
    return bytes;
}

assay_status model_require_readable(arena *a, const model *m, assay_error *err) {
    bool named_a_file = m->set && m->set->named_by_user && m->files_expected == 1;
    if (m->format || (m->settings && !named_a_file) || m->defects.count == 0)
        return ASSAY_OK;
    const defect *cause = &m->defects.items[m->defects.count - 1];
    const char *folder = strcmp(m->store->location, ".") == 0 ? "" : m->store->location;
    return FAIL(err, ASSAY_DAMAGED, "%s: %s", cause->file ? path_join(a, folder, cause->file) : m->source,
                cause->message.data);
}
