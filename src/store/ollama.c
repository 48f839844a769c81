#include "store/ollama.h"

#include "base/json.h"
#include "store/environment.h"
#include "store/local.h"
#include "store/names.h"
#include "store/records.h"
#include "store/walk.h"

#define MANIFEST_DEPTH 3
#define MAX_MANIFEST_BYTES (4 * MIB)
#define SHOWN_MODELS 30

bool is_ollama_store(const store_listing *root) {
    return listing_has(root, "manifests") && listing_has(root, "blobs");
}

static str without_defaults(str name) {
    str_cut_prefix(&name, "registry.ollama.ai/");
    str_cut_prefix(&name, "library/");
    return name;
}

typedef struct {
    arena *arena;
    ollama_list *models;
} gathering;

static bool gather(void *context, arena *scratch, const char *folder, const store_listing *listing) {
    const gathering *g = context;
    bool holds_tags = parent_of(parent_of(str_of(folder))).size > 0;
    for (size_t i = 0; holds_tags && i < listing->count; i++) {
        const char *tag = listing->items[i].name.data;
        ollama_model model = {str_format(g->arena, "%s:%s", without_defaults(str_of(folder)).data, tag).data,
                              path_join(g->arena, "manifests", path_join(scratch, folder, tag))};
        PUSH(g->arena, *g->models, model);
    }
    return true;
}

assay_status ollama_models(arena *a, store *root, ollama_list *out, assay_error *err) {
    *out = (ollama_list){0};
    return store_walk(store_descend(a, root, "manifests"),
                      &(walker){a, MANIFEST_DEPTH, gather, &(gathering){a, out}}, err);
}

static str digest_of_weights(const datum *manifest) {
    const datum *layers = datum_get(manifest, "layers");
    for (size_t i = 0; i < datum_item_count(layers); i++) {
        str type = datum_string(datum_get(&layers->items[i], "mediaType"));
        str digest = datum_string(datum_get(&layers->items[i], "digest"));
        if (str_is(type, "application/vnd.ollama.image.model") && str_cut_prefix(&digest, "sha256:") &&
            is_hex(digest, SHA256_DIGITS))
            return digest;
    }
    return (str){0};
}

assay_status ollama_place(arena *a, store *root, const ollama_model *model, source_place *out,
                          assay_error *err) {
    const store_file *file;
    str text;
    TRY(store_open(root, a, model->manifest, &file, err));
    TRY(store_read_start(file, a, MAX_MANIFEST_BYTES, &text, err));
    const datum *manifest = json_parse(a, text);
    str digest = digest_of_weights(manifest);
    if (!digest.data)
        return FAIL(err, manifest ? ASSAY_NOT_FOUND : ASSAY_DAMAGED, "%s: %s",
                    path_join(a, root->location, model->manifest),
                    manifest ? "it names no GGUF, as with a model that runs in the cloud"
                             : "it is not JSON. Pull the model again");
    *out = (source_place){store_descend(a, root, "blobs"), str_format(a, "sha256-%s", digest.data).data};
    return ASSAY_OK;
}

assay_status ollama_resolve(arena *a, const char *name, source_place *out, assay_error *err) {
    const char *folder = ollama_folder(a);
    if (!is_local_folder(path_join(a, folder, "manifests")))
        return FAIL(err, ASSAY_NOT_FOUND,
                    OLLAMA_SCHEME "%s: there is no Ollama store at %s. If it is elsewhere, set OLLAMA_MODELS",
                    name, folder);
    store *root;
    ollama_list models;
    TRY(local_store_open(a, folder, &root, err));
    TRY(ollama_models(a, root, &models, err));
    bool has_tag = str_contains(str_after_last(str_of(name), '/'), ":");
    str wanted = str_format(a, "%s%s", without_defaults(str_of(name)).data, has_tag ? "" : ":latest");
    str_list names = {0};
    for (size_t i = 0; i < models.count; i++) {
        if (str_is_caseless(wanted, models.items[i].name))
            return ollama_place(a, root, &models.items[i], out, err);
        PUSH(a, names, str_of(models.items[i].name));
    }
    builder held = {.arena = a};
    put_some(&held, names.items, names.count, SHOWN_MODELS);
    return FAIL(err, ASSAY_NOT_FOUND,
                "%s is not in Ollama's store at %s; `ollama pull` fetches it. The store has %s", wanted.data,
                folder, names.count > 0 ? builder_str(&held).data : "no models");
}
