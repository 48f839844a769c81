#include "model/choose.h"

#include "model/choices.h"
#include "model/index.h"
#include "model/shards.h"

static const struct {
    const char *file;
    set_family family;
} settings_files[] = {
    {"config.json", FAMILY_MODEL}, {"params.json", FAMILY_MISTRAL}, {"adapter_config.json", FAMILY_ADAPTER}};

static const char *settings_for(const model *m, set_family family) {
    const char *fallback = NULL;
    for (size_t i = 0; i < COUNT_OF(settings_files); i++) {
        if (!listing_has(&m->listing, settings_files[i].file))
            continue;
        if (settings_files[i].family == family)
            return settings_files[i].file;
        bool may_stand_in = family == FAMILY_OTHER ||
                            (family != FAMILY_ADAPTER && settings_files[i].family != FAMILY_ADAPTER);
        fallback = fallback || !may_stand_in ? fallback : settings_files[i].file;
    }
    return fallback;
}

static weight_set *lone_file(arena *a, str file) {
    weight_set *set = NEW(a, weight_set);
    *set = (weight_set){.stem = file, .variant = STR(""), .extension = str_after_last(file, '.')};
    PUSH(a, set->files, file);
    return set;
}

/* "a.gguf (4.1 GiB), b.gguf (7.2 GiB)", as many as a message has room for. */
static const char *list_choices(arena *a, const choice_list *choices) {
    enum { ROOM = 1400 };
    builder b = {.arena = a};
    size_t shown = 0;
    for (; shown < choices->count && b.size < ROOM; shown++) {
        const choice *c = &choices->items[shown];
        put_separator(&b, ", ");
        put(&b, c->label);
        if (c->bytes != UNKNOWN_COUNT)
            put_format(&b, " (%s)", worded(a, put_size, c->bytes));
    }
    if (shown < choices->count)
        put_format(&b, " and %zu more, which `assay scan --list` shows", choices->count - shown);
    return builder_str(&b).data;
}

static const char *list_sets(arena *a, const weight_set_list *sets) {
    builder b = {.arena = a};
    str_list labels = {0};
    for (size_t i = 0; i < sets->count; i++)
        PUSH(a, labels, set_label(&sets->items[i]));
    put_some(&b, labels.items, labels.count, 20);
    return sets->count > 0 ? builder_str(&b).data : "none";
}

static assay_status fail_for_a_choice(arena *a, const model *m, const choice_list *choices,
                                      assay_error *err) {
    const choice *example = choices->items;
    for (size_t i = 0; i < choices->count; i++)
        example = str_contains(choices->items[i].label, "Q4_K_M") ? &choices->items[i] : example;
    str tag = example->is_gguf && m->store->takes_tags ? quantization_in_name(example->label) : (str){0};
    const char *by_tag = tag.data ? str_format(a, " or %s:%.*s", m->store->address, STR_ARG(tag)).data : "";
    builder by_name = {.arena = a};
    put_shell_word(&by_name, str_of(example->source));
    return FAIL(
        err, ASSAY_NOT_FOUND,
        "%s: it holds %s of weights. Add the name of one to the source, as in %s%s. To choose from: %s",
        m->source, plural(a, choices->count, "set"), builder_str(&by_name).data, by_tag,
        list_choices(a, choices));
}

/* Large quantizations are published in subfolders, so a GGUF at the top is not yet the only one. */
static assay_status require_no_rivals(arena *a, const model *m, const weight_set_list *best,
                                      assay_error *err) {
    bool looks_below = m->folder[0] == '\0' && (best->count == 0 || str_is(best->items->extension, "gguf"));
    if (best->count <= 1 && !looks_below)
        return ASSAY_OK;
    bool is_cached_repository =
        looks_below && listing_has(&m->listing, "snapshots") && listing_has(&m->listing, "blobs");
    store *here = store_descend(a, m->store, m->folder);
    choice_list all = {0}, rivals = {0};
    TRY(choices_list(a, here, is_cached_repository ? 2 : looks_below, &all, &(str_list){0}, err));
    name_map labels = {0};
    EACH (const weight_set, set, *best)
        map_add(a, &labels, set_label(set));
    size_t below = 0;
    for (size_t i = 0; i < all.count; i++) {
        const choice *c = &all.items[i];
        bool is_here = c->place.store == here;
        bool is_rival = is_here ? map_find(&labels, str_of(c->place.file)) != NOT_FOUND
                                : is_cached_repository || (c->is_gguf && !c->is_companion);
        below += is_rival && !is_here;
        if (is_rival)
            PUSH(a, rivals, *c);
    }
    return below > 0 || rivals.count > 1 ? fail_for_a_choice(a, m, &rivals, err) : ASSAY_OK;
}

static assay_status choose_in_folder(arena *a, model *m, set_family family, const char *variant,
                                     assay_error *err) {
    weight_set_list best = sets_preferred(a, &m->sets, variant, family);
    bool is_component = m->folder[0] != '\0';
    if (best.count == 0 && variant && !is_component)
        return FAIL(err, ASSAY_NOT_FOUND, "%s: there is no variant \"%s\". The weights here: %s", m->source,
                    variant, list_sets(a, &m->sets));
    if (best.count == 0)
        best = sets_preferred(a, &m->sets, NULL, variant ? family : FAMILY_OTHER);
    if (best.count > 0 || family == FAMILY_OTHER)
        TRY(require_no_rivals(a, m, &best, err));
    m->set = best.count > 0 ? best.items : NULL;
    if (!m->set || !str_is(m->set->extension, "gguf"))
        m->settings_file = settings_for(m, m->set ? set_family_of(m->set) : family);
    return ASSAY_OK;
}

/* Shards may have any name, so one that no loader asks for may yet be in the folder's index. */
static assay_status find_in_index(arena *a, const model *m, str file, const weight_set **set,
                                  assay_error *err) {
    weight_set_list usual = sets_preferred(a, &m->sets, NULL, FAMILY_OTHER);
    if (usual.count != 1 || !usual.items->index || (*set && set_family_of(*set) != FAMILY_OTHER))
        return ASSAY_OK;
    shard_index index;
    TRY(index_read(a, m->store, usual.items->index, false, &index, &(defect_list){0}, err));
    if (map_find(&index.files, file) != NOT_FOUND)
        *set = usual.items;
    return ASSAY_OK;
}

static assay_status choose_by_file(arena *a, model *m, str file, bool single, assay_error *err) {
    const weight_set *found = set_holding(&m->sets, file);
    TRY(find_in_index(a, m, file, &found, err));
    bool alone = !found || (single && !str_ends(file, ".json"));
    weight_set *set = alone ? lone_file(a, file) : arena_copy(a, found, 1, sizeof *found);
    set->named_by_user = true;
    m->set = set;
    if (!found)
        return ASSAY_OK;
    m->partial = alone && (found->index || found->shard_count > 1);

    /* A config describes a file of any name only if nothing else here could be meant. */
    set_family family = set_family_of(found);
    if (!str_is(found->extension, "gguf") && (family != FAMILY_OTHER || found->index || m->sets.count == 1))
        m->settings_file = settings_for(m, family);
    return ASSAY_OK;
}

assay_status choose_weights(arena *a, model *m, const char *file, const source_options *options,
                            assay_error *err) {
    if (file && name_stands_alone(a, str_of(file)))
        return choose_by_file(a, m, str_of(file), false, err);
    if (options->siblings)
        m->listing = *options->siblings;
    else
        TRY(store_list(m->store, a, m->folder, &m->listing, err));
    m->sets = sets_find(a, &m->listing);
    if ((!file || strcmp(file, "model_index.json") == 0) && m->folder[0] == '\0' &&
        listing_has(&m->listing, "model_index.json")) {
        m->kind = KIND_PIPELINE;
        m->settings_file = "model_index.json";
        return ASSAY_OK;
    }
    if (!file)
        return choose_in_folder(a, m, FAMILY_OTHER, options->variant, err);
    for (size_t i = 0; i < COUNT_OF(settings_files); i++)
        if (strcmp(file, settings_files[i].file) == 0)
            return choose_in_folder(a, m, settings_files[i].family, options->variant, err);
    return choose_by_file(a, m, str_of(file), options->single, err);
}

/* For a file that the folder's listing doesn't have, as in a subfolder. `*out` stays NULL if it is absent. */
static assay_status find_unlisted(arena *a, const model *m, str name, const weight_set **out,
                                  assay_error *err) {
    bool is_index = str_ends(name, ".safetensors.index.json");
    if (!name_stays_inside(name) || !(is_index || str_ends(name, ".safetensors")))
        return ASSAY_OK;
    const store_file *file;
    assay_status status = store_open(m->store, a, path_join(a, m->folder, name.data), &file, err);
    if (status != ASSAY_OK)
        return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
    weight_set indexed = {
        .stem = name, .variant = STR(""), .extension = STR("safetensors"), .index = name.data};
    *out = is_index ? arena_copy(a, &indexed, 1, sizeof indexed) : lone_file(a, name);
    return ASSAY_OK;
}

assay_status weights_named_by_config(arena *a, model *m, const weight_set **out, assay_error *err) {
    *out = NULL;
    str name = datum_string(datum_get(model_document(m, "config.json"), "transformers_weights"));
    if (!name.data || m->kind == KIND_PIPELINE || (m->set && m->set->variant.size > 0))
        return ASSAY_OK;
    str_cut_prefix(&name, "./");
    const weight_set *set = set_holding(&m->sets, name);
    if (!set)
        TRY(find_unlisted(a, m, name, &set, err));
    if (set && !(m->set && str_equal(set_label(set), set_label(m->set))))
        *out = set;

    /* A config that was copied along with a conversion or an adapter says nothing about those. */
    if (!set && m->set && str_is(str_of(m->settings_file), "config.json") && !saved_by_mlx(m))
        log_defect(
            &(defect_log){a, &m->defects, path_join(a, m->folder, "config.json")}, &rule_missing_shard,
            "transformers_weights names %s, and no such weights are here. Fetch them, or remove the key",
            name.data);
    return ASSAY_OK;
}
