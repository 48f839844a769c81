#include "model/shards.h"

#include "base/sort.h"
#include "format/damage.h"
#include "model/fetch.h"
#include "model/names.h"
#include "model/split.h"

const rule rule_missing_shard = {"missing-shard", SEVERITY_ERROR};
static const rule rule_missing_index = {"missing-index", SEVERITY_ERROR};
static const rule rule_stale_index = {"stale-index", SEVERITY_ERROR};
static const rule rule_index_escape = {"index-escape", SEVERITY_ERROR};
static const rule rule_index_metadata = {"index-metadata", SEVERITY_ERROR};
static const rule rule_index_mismatch = {"index-mismatch", SEVERITY_WARNING};
static const rule rule_unlisted_shard = {"unlisted-shard", SEVERITY_WARNING};
static const rule rule_in_two_shards = {"tensor-in-two-shards", SEVERITY_WARNING};

typedef struct {
    arena *arena;
    model *model;
    fetcher fetcher;
    const shard_index *index; /* NULL unless the shards are those that an index names */
    fetch_list shards;
} loader;

static defect_log log_for(const loader *l, const char *file) {
    return (defect_log){l->arena, &l->model->defects,
                        file ? path_join(l->arena, l->model->folder, file) : NULL};
}

static void add_defects(const loader *l, const defect_list *defects) {
    for (size_t i = 0; i < defects->count; i++)
        PUSH(l->arena, l->model->defects, defects->items[i]);
}

static void add_items(arena *a, fetch_list *items, item_kind kind, const str_list *names) {
    for (size_t i = 0; i < names->count; i++)
        PUSH(a, *items, (fetch_item){.kind = kind, .name = names->items[i]});
}

/* The numbered shards are read while their index is, on the guess that it names them. */
static assay_status fetch_first(loader *l, const str_list *documents, assay_error *err) {
    model *m = l->model;
    fetch_list items = {0};
    if (m->set && m->set->index)
        PUSH(l->arena, items, (fetch_item){.kind = ITEM_INDEX, .name = str_of(m->set->index)});
    add_items(l->arena, &items, ITEM_DOCUMENT, documents);
    if (m->set)
        add_items(l->arena, &items, ITEM_SHARD, &m->set->files);
    TRY(fetch_items(l->arena, &l->fetcher, items.items, items.count, err));

    for (size_t i = 0; i < items.count; i++) {
        const fetch_item *item = &items.items[i];
        add_defects(l, &item->defects);
        if (item->kind == ITEM_SHARD)
            PUSH(l->arena, l->shards, *item);
        else if (item->kind == ITEM_DOCUMENT)
            PUSH(l->arena, m->documents, (document){item->name.data, item->document});
        else if (item->index->readable)
            l->index = item->index;
    }
    return ASSAY_OK;
}

/* The index names none of the shards, and they are a whole set by their own numbering. */
static bool index_is_stale(const loader *l) {
    EACH (const store_entry, entry, l->model->listing)
        if (map_find(&l->index->files, entry->name) != NOT_FOUND)
            return false;
    return l->shards.count > 0 && l->shards.count >= l->model->set->shard_count;
}

static int compare_items(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare_natural(((const fetch_item *)a)->name, ((const fetch_item *)b)->name);
}

/* Drops the shards that the index doesn't name, and reads those that the guess missed. */
static assay_status follow_index(loader *l, assay_error *err) {
    const str_list *named = &l->index->files.names;
    defect_log log = log_for(l, l->model->set->index);
    bool *fetched = NEW_ARRAY(l->arena, bool, named->count);
    fetch_list shards = {0};
    for (size_t i = 0; i < l->shards.count; i++) {
        const fetch_item *shard = &l->shards.items[i];
        size_t at = map_find(&l->index->files, shard->name);
        if (at != NOT_FOUND) {
            fetched[at] = true;
            PUSH(l->arena, shards, *shard);
        } else {
            log_defect(&log, &rule_unlisted_shard, "it leaves out %s, so loaders never read that file",
                       shard->name.data);
        }
    }
    size_t guessed = shards.count;
    for (size_t i = 0; i < named->count; i++) {
        if (!name_stays_inside(named->items[i])) {
            l->model->partial = true;
            log_defect(&log, &rule_index_escape, "it names %s, which is outside its folder and was not read",
                       named->items[i].data);
        } else if (!fetched[i]) {
            PUSH(l->arena, shards, (fetch_item){.kind = ITEM_SHARD, .name = named->items[i]});
        }
    }
    if (shards.count > guessed)
        TRY(fetch_items(l->arena, &l->fetcher, shards.items + guessed, shards.count - guessed, err));
    sort_stable(l->arena, shards.items, shards.count, sizeof *shards.items, compare_items, NULL);
    l->shards = shards;
    return ASSAY_OK;
}

static void follow_numbering(loader *l) {
    const weight_set *set = l->model->set;
    str_list missing = set_missing_shards(l->arena, set);
    add_items(l->arena, &l->shards, ITEM_SHARD, &missing);
    if (set->shard_count > 0 && !set->index && set_family_of(set) == FAMILY_MODEL) {
        defect_log log = log_for(l, NULL);
        log_defect(&log, &rule_missing_index,
                   "the shards have no %.*s.%s.index.json, so transformers finds no weights",
                   STR_ARG(set->stem), set->extension.data);
    }
}

static assay_status choose_shards(loader *l, assay_error *err) {
    model *m = l->model;
    if (l->index) {
        defect_log log = log_for(l, m->set->index);
        if (!datum_is(l->index->metadata, DATUM_OBJECT))
            log_defect(&log, &rule_index_metadata,
                       "it has no \"metadata\" object, and transformers fails without one");
        else
            PUSH(l->arena, m->documents,
                 (document){m->set->index, datum_keep(l->arena, datum_with(l->arena, NULL, STR("metadata"),
                                                                           *l->index->metadata))});
        if (!index_is_stale(l))
            return follow_index(l, err);
        log_defect(&log, &rule_stale_index,
                   "it is from another build: it names %s that %s not here, while a complete set of %zu is. "
                   "Rebuild the index; the weights need no download",
                   plural(l->arena, l->index->shards.count, "shard"),
                   l->index->shards.count == 1 ? "is" : "are", l->shards.count);
        l->index = NULL;
    }
    follow_numbering(l);
    return ASSAY_OK;
}

static void join_tensors(const loader *l, const fetch_item *shard) {
    enum { AHEAD = 16 };
    tensor_table *table = &l->model->tensors;
    const container *c = shard->container;
    for (size_t i = 0; i < c->tensor_count; i++) {
        const tensor *t = &c->tensors[i];
        if (i + AHEAD < c->tensor_count)
            map_expect(&table->names, shard->name_hashes[i + AHEAD]);
        size_t at = map_add_hashed(l->arena, &table->names, t->name, shard->name_hashes[i]);
        if (at == table->count) {
            table->items[table->count++] = t;
            continue;
        }
        defect_log log = log_for(l, shard->name.data);
        const container *other = table->items[at]->container;
        if (other == c)
            log_tensor_defect(&log, &rule_duplicate_tensor, t->name, "two tensors are named %s",
                              t->name.data);
        else
            log_tensor_defect(&log, model_is_gguf(l->model) ? &rule_duplicate_tensor : &rule_in_two_shards,
                              t->name, "%s is also in %s, and loaders differ in which copy they take",
                              t->name.data, other->file->name);
    }
}

static void join_shards(const loader *l) {
    model *m = l->model;
    size_t total = l->fetcher.tensors_read;
    m->tensors.items = arena_alloc_unzeroed(l->arena, total, sizeof *m->tensors.items);
    map_reserve(l->arena, &m->tensors.names, total);

    m->files_expected = l->index ? l->index->shards.count : l->shards.count;
    for (size_t i = 0; i < l->shards.count; i++) {
        const container *c = l->shards.items[i].container;
        if (c)
            add_defects(l, &c->defects);
        if (!c || !c->readable)
            continue;
        m->format = m->format ? m->format : c->format;
        PUSH(l->arena, m->files, c);
        join_tensors(l, &l->shards.items[i]);
    }
    m->partial |= m->files.count < m->files_expected || m->files_expected == 0;
}

static const index_shard *listed_shard(const shard_index *index, const fetch_item *shard) {
    size_t at = index ? map_find(&index->files, shard->name) : NOT_FOUND;
    return at == NOT_FOUND ? NULL : &index->shards.items[at];
}

static bool agrees_with_index(const loader *l, const fetch_item *shard) {
    const container *c = shard->container;
    if (!c || !c->readable)
        return c != NULL; /* an unreadable one already has its defect */
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < c->tensor_count; i++)
        fingerprint += shard->name_hashes[i];
    return !l->index || fingerprint == listed_shard(l->index, shard)->fingerprint;
}

static void note_missing_shard(const loader *l, const fetch_item *shard, const index_shard *listed) {
    builder holds = {.arena = l->arena};
    if (listed) {
        put_format(&holds, ", with %s", plural(l->arena, listed->tensor_count, "tensor"));
        put_layers_of(&holds, " in ", &listed->tensors);
    }
    defect_log log = log_for(l, shard->name.data);
    log_defect(&log, &rule_missing_shard, "this shard is missing%s. Fetch it", builder_str(&holds).data);
}

static void note_mismatches(const loader *l, const fetch_item *shard, const index_shard *listed) {
    defect_log log = log_for(l, l->model->set->index);
    const container *c = shard->container;
    name_map held = {0}, named = {0};
    for (size_t i = 0; i < c->tensor_count; i++)
        map_add(l->arena, &held, c->tensors[i].name);
    for (size_t i = 0; i < listed->tensors.count; i++) {
        str name = listed->tensors.items[i];
        map_add(l->arena, &named, name);
        if (map_find(&held, name) == NOT_FOUND)
            log_tensor_defect(&log, &rule_index_mismatch, name, "it lists %s in %s, which does not hold it",
                              name.data, shard->name.data);
    }
    for (size_t i = 0; i < c->tensor_count; i++) {
        str name = c->tensors[i].name;
        bool is_second_copy = tensor_find(&l->model->tensors, name) != &c->tensors[i];
        if (map_find(&named, name) == NOT_FOUND && !is_second_copy)
            log_tensor_defect(&log, &rule_index_mismatch, name, "it does not list %s in %s, which holds it",
                              name.data, shard->name.data);
    }
}

/* Only a disagreement makes the index worth reading again, with its names. */
static assay_status compare_with_index(const loader *l, assay_error *err) {
    const model *m = l->model;
    shard_index full = {0};
    for (size_t i = 0; i < l->shards.count; i++) {
        const fetch_item *shard = &l->shards.items[i];
        if (agrees_with_index(l, shard))
            continue;
        if (l->index && !full.readable)
            TRY(index_read(l->arena, m->store, path_join(l->arena, m->folder, m->set->index), true, &full,
                           &(defect_list){0}, err));
        const index_shard *listed = listed_shard(&full, shard);
        if (!shard->container)
            note_missing_shard(l, shard, listed);
        else if (listed)
            note_mismatches(l, shard, listed);
    }
    return ASSAY_OK;
}

assay_status shards_load(arena *a, model *m, const str_list *documents, const source_options *options,
                         assay_error *err) {
    loader l = {.arena = a, .model = m, .fetcher = {.model = m, .threads = options->threads}};
    TRY(fetch_first(&l, documents, err));
    if (!m->set)
        return ASSAY_OK;
    TRY(choose_shards(&l, err));
    join_shards(&l);
    TRY(compare_with_index(&l, err));
    if (model_is_gguf(m))
        split_verify(a, m, options->single);
    return ASSAY_OK;
}
