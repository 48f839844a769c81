/* The steps of opening a model, in order. */
#include "model/model.h"

#include "model/choose.h"
#include "model/mistyped.h"
#include "model/pipeline.h"
#include "model/shards.h"
#include "model/vocabulary.h"

static const rule rule_broken_link = {"broken-link", SEVERITY_ERROR};

static const datum *keys_as_settings(arena *a, const container *c) {
    member *members = NEW_ARRAY(a, member, c->keys.count);
    for (size_t i = 0; i < c->keys.count; i++)
        members[i] = (member){c->keys.items[i].name, c->keys.items[i].value};
    return datum_keep(a, datum_of_object(a, members, c->keys.count));
}

static model_kind kind_of_gguf(const model *m) {
    str type = datum_string(datum_get(m->settings, "general.type"));
    if (str_is(type, "adapter") || datum_get(m->settings, "adapter.type"))
        return KIND_ADAPTER;
    if (str_is(type, "imatrix"))
        return KIND_IMATRIX;
    if (str_is(type, "mmproj") || str_is(model_architecture(m), "clip"))
        return KIND_PROJECTOR;
    bool only_tokens =
        m->tensors.count == 0 && !m->partial && datum_get(m->settings, "tokenizer.ggml.tokens");
    return only_tokens ? KIND_VOCABULARY : KIND_MODEL;
}

/* Diffusion LoRAs come with no config, so their names have to tell. */
static bool is_mostly_lora(const tensor_table *tensors) {
    size_t sampled = MIN_OF(tensors->count, 64), lora = 0;
    for (size_t i = 0; i < sampled; i++)
        lora += str_contains(tensors->items[i * tensors->count / sampled]->name, "lora");
    return lora > sampled * 3 / 4;
}

static model_kind kind_of(const model *m) {
    if (model_is_gguf(m))
        return kind_of_gguf(m);
    if (!m->set)
        return KIND_SETTINGS;
    bool has_adapter_config = m->settings_file && strcmp(m->settings_file, "adapter_config.json") == 0;
    bool adapter = has_adapter_config || set_family_of(m->set) == FAMILY_ADAPTER ||
                   (!m->settings_file && is_mostly_lora(&m->tensors));
    return adapter ? KIND_ADAPTER : KIND_MODEL;
}

static assay_status resolve_weights(arena *a, model *m, assay_error *err) {
    const datum *side_file = model_document(m, "quantize_config.json");
    quant_sources sources = {
        .config = m->settings,
        .hf_quant_config = model_document(m, "hf_quant_config.json"),
        .quantize_config = side_file ? side_file : model_document(m, "quant_config.json"),
        .recipe = model_document(m, "recipe.yaml"),
        .first_file = m->files.count > 0 ? m->files.items[0] : NULL,
    };
    m->quantization = quant_config_read(a, &sources);
    return weights_resolve(a, &m->tensors, &m->quantization, &m->weights, err);
}

/* A shard that is such a link is reported as missing, and a model card is no loss. */
static void note_broken_links(arena *a, model *m) {
    str vocabulary = str_of(vocabulary_file(m));
    for (size_t i = 0; i < m->listing.count; i++) {
        str name = m->listing.items[i].name;
        if (!m->listing.items[i].leads_nowhere)
            continue;
        bool is_needed = str_equal(name, vocabulary);
        for (size_t j = 0; j < m->documents.count; j++)
            is_needed |= str_is(name, m->documents.items[j].file) && !str_ends(name, ".md");
        if (is_needed)
            log_defect(
                &(defect_log){a, &m->defects, path_join(a, m->folder, name.data)}, &rule_broken_link,
                "it is a link to a file that is not there. Fetch it, or copy the folder with `cp -rL`");
    }
}

static assay_status read_files(arena *a, model *m, const char *file, const source_options *options,
                               assay_error *err) {
    TRY(choose_weights(a, m, file, options, err));
    model unread = *m;
    str_list documents = m->settings_file || !file ? documents_present(a, &m->listing) : (str_list){0};
    TRY(shards_load(a, m, &documents, options, err));
    const weight_set *named = NULL;
    if (!file || strcmp(file, "config.json") == 0)
        TRY(weights_named_by_config(a, m, &named, err));
    if (!named)
        return ASSAY_OK;
    *m = unread;
    m->set = named;
    m->settings_file = "config.json";
    return shards_load(a, m, &documents, options, err);
}

assay_status model_load(arena *a, model *m, const char *file, const source_options *options,
                        assay_error *err) {
    TRY(read_files(a, m, file, options, err));
    note_broken_links(a, m);
    if (model_is_gguf(m)) {
        m->settings_file = NULL;
        m->settings = keys_as_settings(a, m->files.items[0]);
    } else if (m->settings_file) {
        m->settings = mistyped_mend(a, model_document(m, m->settings_file));
    }
    if (m->kind == KIND_PIPELINE)
        return pipeline_load(a, m, options, err);
    m->kind = kind_of(m);
    return resolve_weights(a, m, err);
}

static assay_status fail_as_empty(const model *m, assay_error *err) {
    for (size_t i = 0; i < m->listing.count; i++)
        if (m->listing.items[i].is_folder)
            return FAIL(
                err, ASSAY_NOT_FOUND,
                "%s: no weights or config here. If the model is in a subfolder, such as %s, name that",
                m->source, m->listing.items[i].name.data);
    return FAIL(err, ASSAY_NOT_FOUND, "%s: no weights or config here", m->source);
}

assay_status model_open_at(arena *a, const char *source, source_place place, const source_options *options,
                           const model **out, assay_error *err) {
    model *m = NEW(a, model);
    *m = (model){.source = source_shown(a, source), .store = place.store, .folder = ""};
    TRY(model_load(a, m, place.file, options, err));
    if (!m->set && !m->settings_file)
        return fail_as_empty(m, err);
    *out = m;
    return ASSAY_OK;
}

assay_status model_open(arena *a, const char *source, const source_options *options, const model **out,
                        assay_error *err) {
    source_place place;
    TRY(source_resolve(a, source, options, &place, err));
    return model_open_at(a, source, place, options, out, err);
}

datum model_with_key(arena *a, const model *m, const datum *root, str key, datum value) {
    if (!model_is_gguf(m) || datum_path(root, key))
        return datum_with(a, root, key, value);
    member_list members = {0}; /* a GGUF's keys are flat, whatever dots they have */
    for (size_t i = 0; i < datum_member_count(root); i++)
        PUSH(a, members, root->members[i]);
    PUSH(a, members, (member){str_copy(a, key), value});
    return datum_of_object(a, members.items, members.count);
}

assay_status model_with_settings(arena *a, const model *m, const datum *settings, const model **out,
                                 assay_error *err) {
    model *changed = arena_copy(a, m, 1, sizeof *m);
    changed->settings = mistyped_mend(a, settings);
    *out = changed;
    return m->kind == KIND_PIPELINE ? ASSAY_OK : resolve_weights(a, changed, err);
}
