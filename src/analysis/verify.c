#include "analysis/verify.h"

#include "analysis/hashing.h"
#include "model/shards.h"
#include "model/vocabulary.h"
#include "store/records.h"

typedef struct {
    arena *arena;
    const model *model;
    name_map names; /* numbered as the files of `out` */
    verification *out;
} verifier;

static void add_file(verifier *v, const char *folder, const char *file, bool holds_weights) {
    const char *name = path_join(v->arena, folder, file);
    if (map_add(v->arena, &v->names, str_of(name)) == v->out->files.count)
        PUSH(v->arena, v->out->files,
             (verified_file){name, .bytes = UNKNOWN_COUNT, .holds_weights = holds_weights});
}

/* Damaged files matter most here, and they are not among those that the model could read. */
static void add_files_of(verifier *v, const model *m) {
    for (size_t i = 0; m->set && i < m->set->files.count; i++)
        add_file(v, m->folder, m->set->files.items[i].data, true);
    for (size_t i = 0; i < m->files.count; i++)
        add_file(v, "", m->files.items[i]->file->name, true);
    for (size_t i = 0; i < m->defects.count; i++)
        if (m->defects.items[i].file && m->defects.items[i].rule == &rule_missing_shard)
            add_file(v, "", m->defects.items[i].file, true);
    if (m->set && m->set->index)
        add_file(v, m->folder, m->set->index, false);
    for (size_t i = 0; i < m->documents.count; i++)
        add_file(v, m->folder, m->documents.items[i].file, false);
    if (vocabulary_file(m))
        add_file(v, m->folder, vocabulary_file(m), false);
    for (size_t i = 0; i < m->components.count; i++)
        add_files_of(v, m->components.items[i]);
}

/* One file that is named on both sides may have been renamed. */
static assay_status find_record(const verifier *v, const source_place *publisher, const store_file *file,
                                str *out, assay_error *err) {
    bool renamed = publisher && publisher->file && v->out->files.count == 1;
    assay_status status =
        publisher ? store_open(publisher->store, v->arena, renamed ? publisher->file : file->name, &file, err)
                  : ASSAY_OK;
    *out = status == ASSAY_OK ? store_recorded_digest(file, v->arena) : (str){0};
    return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
}

static void conclude(verification *out, const hash_item *hashed) {
    static const char *const words[] = {"matches", "differs", "no record", "missing"};
    out->covers_weights = out->files.count > 0 && out->files.items[0].holds_weights;
    for (size_t i = 0; i < out->files.count; i++) {
        verified_file *f = &out->files.items[i];
        f->state = f->bytes == UNKNOWN_COUNT ? FILE_MISSING : FILE_UNRECORDED;
        if (f->recorded.data) {
            f->algorithm = hash_algorithm_name(hashed->algorithm);
            f->digest = hashed++->digest;
            f->state = str_is_caseless(f->recorded, f->digest.data) ? FILE_MATCHES : FILE_DIFFERS;
        }
        f->status = words[f->state];
        out->counts[f->state]++;
        out->covers_weights &= !f->holds_weights || f->recorded.data;
    }
}

assay_status verify_files(arena *a, const model *m, const source_place *publisher, uint64_t threads,
                          verification *out, assay_error *err) {
    *out = (verification){0};
    verifier v = {a, m, .out = out};
    add_files_of(&v, m);
    hash_item *items = NEW_ARRAY(a, hash_item, out->files.count);
    size_t count = 0;
    for (size_t i = 0; i < out->files.count; i++) {
        verified_file *f = &out->files.items[i];
        const store_file *file;
        assay_status status = store_open(m->store, a, f->name, &file, err);
        if (status == ASSAY_NOT_FOUND)
            continue;
        TRY(status);
        f->bytes = file->size;
        TRY(find_record(&v, publisher, file, &f->recorded, err));
        if (f->recorded.data)
            items[count++] =
                hash_item_of_file(a, file, f->recorded.size == GIT_ID_DIGITS ? HASH_GIT : HASH_SHA256);
    }
    TRY(hash_items(a, m->store, items, count, threads, err));
    conclude(out, items);
    return ASSAY_OK;
}
