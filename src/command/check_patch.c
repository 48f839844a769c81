/* --config and --set: a model under other settings, with no file touched. */
#include "base/suggest.h"
#include "command/check_answer.h"

/* Where a key lives. Keys are named as `meta` lists them: "unet/in_channels", "generation_config.top_k". */
typedef struct {
    size_t component; /* NOT_FOUND outside a pipeline, or if the key names none */
    const model *model;
    const char *file; /* NULL for a GGUF's keys, and for a model with no config */
    const datum *root;
    str path;
} key_place;

static key_place place_of(const model *m, str key) {
    key_place place = {NOT_FOUND, m, .path = key};
    for (size_t i = 0; i < m->components.count; i++) {
        str rest = key;
        if (str_cut_prefix(&rest, m->components.items[i]->folder) && str_cut_prefix(&rest, "/"))
            place = (key_place){i, m->components.items[i], .path = rest};
    }
    place.file = place.model->settings_file;
    place.root = place.file ? model_document(place.model, place.file) : place.model->settings;
    str rest = place.path, stem;
    if (model_is_gguf(place.model) || !str_split(&rest, '.', &stem) || datum_member(place.root, stem))
        return place;
    for (size_t i = 0; rest.data && i < place.model->documents.count; i++) {
        const document *d = &place.model->documents.items[i];
        str name = str_of(d->file);
        if (str_cut_suffix(&name, ".json") && str_equal(name, stem))
            return (key_place){place.component, place.model, d->file, d->value, rest};
    }
    if (rest.data && str_is(stem, "generation_config"))
        return (key_place){place.component, place.model, "generation_config.json", NULL, rest};
    return place;
}

const datum *patchable_value(const model *m, str key, const char **holder) {
    key_place place = place_of(m, key);
    *holder = place.file ? place.file : model_is_gguf(place.model) ? "the file" : "the config";
    return datum_path(place.root, place.path);
}

/* `file` is NULL for the settings of a model that has no file of them. */
static assay_status with_document(arena *a, const model *m, const char *file, const datum *value,
                                  const model **out, assay_error *err) {
    model changed = *m;
    changed.documents = (document_list){0};
    if (file)
        PUSH(a, changed.documents, (document){file, value});
    for (size_t i = 0; i < m->documents.count; i++)
        if (!file || strcmp(m->documents.items[i].file, file) != 0)
            PUSH(a, changed.documents, m->documents.items[i]);
    bool is_settings = !file || (m->settings_file && strcmp(file, m->settings_file) == 0);
    return model_with_settings(a, &changed, is_settings ? value : m->settings, out, err);
}

static void remark_on_new_key(request *q, const key_place *place) {
    size_t dot = model_is_gguf(place->model) ? NOT_FOUND : str_find_last(place->path, '.');
    const datum *section =
        dot == NOT_FOUND ? place->root : datum_path(place->root, str_take(place->path, dot));
    suggester nearest = {.typed = dot == NOT_FOUND ? place->path : str_drop(place->path, dot + 1)};
    for (size_t i = 0; i < datum_member_count(section); i++)
        suggest_consider(&nearest, section->members[i].key);
    if (nearest.best.data && nearest.distance <= 2)
        request_message(q, "--set adds the new key %.*s%s", STR_ARG(place->path),
                        suggestion(q->arena, &nearest, ""));
}

static assay_status set_key(request *q, const model **m, str key, datum value, assay_error *err) {
    arena *a = q->arena;
    key_place place = place_of(*m, key);
    if ((*m)->kind == KIND_PIPELINE && place.component == NOT_FOUND)
        return FAIL(err, ASSAY_USAGE, "%s is a pipeline, so --set takes COMPONENT/KEY=VALUE", (*m)->source);
    if (!datum_path(place.root, place.path))
        remark_on_new_key(q, &place);
    datum root = model_with_key(a, place.model, place.root, place.path, value);
    if (place.component == NOT_FOUND)
        return with_document(a, *m, place.file, datum_keep(a, root), m, err);

    model *pipeline = arena_copy(a, *m, 1, sizeof **m);
    const model **components =
        arena_copy(a, (*m)->components.items, (*m)->components.count, sizeof *components);
    pipeline->components.items = components;
    *m = pipeline;
    return with_document(a, place.model, place.file, datum_keep(a, root), &components[place.component], err);
}

/* `source` is a JSON file of any name, or a model that has a file called `usual`. */
static assay_status read_config(request *q, const char *source, const char *usual, const datum **out,
                                assay_error *err) {
    arena *a = q->arena;
    source_place place;
    const store_file *file;
    TRY(source_resolve(a, source, &q->source, &place, err));
    TRY(store_open(place.store, a, place.file ? place.file : usual, &file, err));
    defect_list defects = {0};
    defect_log log = {a, &defects, source_shown(a, source)};
    cursor c = cursor_make(a, err);
    json_reader j = json_file_begin(&c, file, &log);
    *out = datum_keep(a, json_value(&j, a));
    json_end(&j);
    TRY(json_file_end(&j, &log));
    if (defects.count > 0)
        return FAIL(err, ASSAY_USAGE, "--config %s", defect_text(a, defects.items).data);
    return datum_is(*out, DATUM_OBJECT)
               ? ASSAY_OK
               : FAIL(err, ASSAY_USAGE, "--config %s: it is no JSON object", log.file);
}

static assay_status replace_config(request *q, const char *source, const model **m, assay_error *err) {
    if (model_is_gguf(*m) || (*m)->kind == KIND_PIPELINE)
        return FAIL(err, ASSAY_USAGE, "%s has no one config for --config to replace. Use --set",
                    (*m)->source);
    model changed = **m;
    if (!changed.settings_file)
        changed.settings_file = changed.kind == KIND_ADAPTER ? "adapter_config.json" : "config.json";
    changed.defects = (defect_list){0}; /* those of the replaced file go with it */
    for (size_t i = 0; i < (*m)->defects.count; i++)
        if (!str_is(str_of((*m)->defects.items[i].file), changed.settings_file))
            PUSH(q->arena, changed.defects, (*m)->defects.items[i]);
    const datum *config;
    TRY(read_config(q, source, changed.settings_file, &config, err));
    return with_document(q->arena, &changed, changed.settings_file, config, m, err);
}

/* JSON, or Python's spelling of its three words, or else a string. */
static datum value_of(arena *a, str text) {
    const datum *typed = json_parse(a, text);
    if (typed)
        return *typed;
    if (str_is(text, "True") || str_is(text, "False"))
        return datum_of_bool(str_is(text, "True"));
    return str_is(text, "None") ? (datum){DATUM_NULL} : datum_of_string(text);
}

/* The first "=", unless a later one ends a key that the model has: a pattern in a config may hold some. */
static size_t end_of_key(const model *m, str text) {
    const char *holder;
    for (size_t at = text.size; at-- > 0;)
        if (text.data[at] == '=' && patchable_value(m, str_take(text, at), &holder))
            return at;
    return str_find(text, STR("="));
}

assay_status patch_model(request *q, check_request *asked, const model **m, assay_error *err) {
    if (asked->config)
        TRY(replace_config(q, asked->config, m, err));
    for (size_t i = 0; i < asked->set.count; i++) {
        str text = asked->set.items[i], key = str_take(text, end_of_key(*m, text));
        if (key.size == 0 || key.size == text.size)
            return FAIL(err, ASSAY_USAGE, "--set takes KEY=VALUE, not \"%s\"", text.data);
        PUSH(q->arena, asked->check.changed_keys, key);
        TRY(set_key(q, m, key, value_of(q->arena, str_drop(text, key.size + 1)), err));
    }
    return ASSAY_OK;
}
