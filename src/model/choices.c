#include "model/choices.h"

#include "base/checked.h"
#include "base/guard.h"
#include "model/index.h"
#include "store/environment.h"
#include "store/ollama.h"

#define SHORT_COMMIT_DIGITS 7

typedef struct {
    arena *arena;
    store *root;
    choice_list *out;
    str_list *problems;
    bool has_several_snapshots; /* the cached repository that the walk is in */
} collector;

/* One folder, while it is visited. */
typedef struct {
    collector *all;
    arena *scratch;
    store *store;
    str label;
    const store_listing *listing;
    name_map names; /* numbered as `listing` */
} folder_view;

/* In the Hub's cache, models--ORG--NAME/snapshots/COMMIT reads as ORG/NAME. */
static str label_of_folder(const collector *c, arena *a, const char *folder) {
    str path = str_of(folder), commit;
    size_t at = str_find(path, STR("/snapshots/"));
    if (at == NOT_FOUND || !str_contains(str_take(path, at), "models--"))
        return path;
    str below = str_drop(path, at + strlen("/snapshots/"));
    str_split(&below, '/', &commit);
    const char *name = name_of_folder(a, str_take(path, (size_t)(commit.data - folder) + commit.size));
    if (c->has_several_snapshots)
        name = str_format(a, "%s@%.*s", name, STR_ARG(str_take(commit, SHORT_COMMIT_DIGITS))).data;
    return str_of(path_join(a, name, below.data ? below.data : ""));
}

/* `file` is NULL if the folder itself stands for the model. */
static void add_choice(const folder_view *f, const char *file, choice c) {
    arena *a = f->all->arena;
    c.place = (source_place){f->store, file ? str_copy(a, str_of(file)).data : NULL};
    c.source = file ? source_within(a, f->store, file) : f->store->address;
    c.label = str_of(path_join(a, f->label.data, file ? file : f->label.size > 0 ? "" : f->store->name));
    PUSH(a, *f->all->out, c);
}

static uint64_t bytes_of(const folder_view *f, const str_list *files) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        size_t at = map_find(&f->names, files->items[i]);
        bytes = count_add(bytes, at == NOT_FOUND ? 0 : f->listing->items[at].size);
    }
    return bytes;
}

static bool is_stray(const weight_set *set) {
    return set_family_of(set) == FAMILY_OTHER && !set->index;
}

/* Shards may have any name. If some files may be such shards, the index has to tell. */
static name_map files_in_index(const folder_view *f, const weight_set_list *sets, const weight_set *usual) {
    shard_index index = {0};
    bool has_strays = false;
    for (size_t i = 0; usual && usual->index && i < sets->count; i++)
        has_strays |= is_stray(&sets->items[i]) && str_equal(sets->items[i].extension, usual->extension);
    assay_error unused; /* opening the model will meet it again */
    if (has_strays && index_read(f->scratch, f->store, usual->index, false, &index, &(defect_list){0},
                                 &unused) == ASSAY_NO_MEMORY)
        guard_out_of_memory();
    return index.files;
}

static void add_sets(const folder_view *f, const weight_set_list *sets, bool folder_is_taken) {
    weight_set_list preferred = sets_preferred(f->scratch, sets, NULL, FAMILY_OTHER);
    const weight_set *usual = preferred.count == 1 ? preferred.items : NULL;
    name_map indexed = files_in_index(f, sets, usual);
    for (size_t i = 0; i < sets->count; i++) {
        const weight_set *set = &sets->items[i];
        str file = set_label(set);
        bool is_usual = usual && str_equal(file, set_label(usual)), is_gguf = str_is(set->extension, "gguf");
        if (is_stray(set) && map_find(&indexed, file) != NOT_FOUND)
            continue;
        choice c = {
            .bytes = bytes_of(f, is_usual && indexed.names.count > 0 ? &indexed.names : &set->files),
            .is_gguf = is_gguf,
            .is_companion = is_companion_name(set->stem),
            .is_doubtful = is_stray(set) && !is_gguf && !str_is(set->extension, "safetensors"),
        };
        /* This spares each of a thousand LoRAs in one folder a look at all the others. */
        for (size_t j = 0; is_stray(set) && sets->count > 1 && j < set->files.count; j++)
            PUSH(f->all->arena, c.siblings, (store_entry){str_copy(f->all->arena, set->files.items[j])});
        bool is_the_folder = is_usual && !folder_is_taken && set_family_of(set) != FAMILY_OTHER;
        add_choice(f, is_the_folder ? NULL : file.data, c);
    }
}

static void note_problem(const collector *c, const assay_error *err) {
    PUSH(c->arena, *c->problems, str_copy(c->arena, str_of(err->message)));
}

static void add_ollama_models(const collector *c, store *root) {
    arena *a = c->arena;
    ollama_list models;
    assay_error err;
    if (ollama_models(a, root, &models, &err) != ASSAY_OK)
        note_problem(c, &err);
    bool is_the_usual_store = strcmp(root->location, ollama_folder(a)) == 0;
    for (size_t i = 0; i < models.count; i++) {
        choice found = {.label = str_of(models.items[i].name), .is_gguf = true};
        const store_file *blob;
        assay_status status = ollama_place(a, root, &models.items[i], &found.place, &err);
        if (status == ASSAY_OK)
            status = store_open(found.place.store, a, found.place.file, &blob, &err);
        if (status != ASSAY_OK) {
            note_problem(c, &err);
            continue;
        }
        found.bytes = blob->size;
        found.source = is_the_usual_store ? str_format(a, OLLAMA_SCHEME "%s", found.label.data).data
                                          : source_within(a, found.place.store, found.place.file);
        PUSH(a, *c->out, found);
    }
}

static bool visit(void *context, arena *scratch, const char *folder, const store_listing *listing) {
    collector *c = context;
    if (str_ends(str_of(folder), "/snapshots"))
        c->has_several_snapshots = listing->count > 1;
    weight_set_list sets = sets_find(scratch, listing);
    bool is_pipeline = listing_has(listing, "model_index.json"), is_ollama = is_ollama_store(listing);
    if (sets.count == 0 && !is_pipeline && !is_ollama)
        return true;
    folder_view f = {c, scratch, store_descend(c->arena, c->root, folder),
                     label_of_folder(c, scratch, folder), listing};
    for (size_t i = 0; i < listing->count; i++)
        map_add(scratch, &f.names, listing->items[i].name);
    if (is_ollama)
        add_ollama_models(c, f.store);
    if (is_pipeline)
        add_choice(&f, NULL, (choice){.bytes = UNKNOWN_COUNT});
    add_sets(&f, &sets, is_pipeline);
    return !is_pipeline && !is_ollama;
}

assay_status choices_list(arena *a, store *s, size_t depth, choice_list *out, str_list *problems,
                          assay_error *err) {
    collector c = {a, s, out, problems};
    return store_walk(s, &(walker){a, depth, visit, &c, problems}, err);
}

assay_status choice_open(arena *a, const choice *c, const source_options *options, const model **out,
                         assay_error *err) {
    source_options own = *options;
    own.variant = NULL;
    own.single = false;
    own.siblings = c->siblings.count > 0 ? &c->siblings : NULL;
    return model_open_at(a, c->source, c->place, &own, out, err);
}
