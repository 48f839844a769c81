#include "model/index.h"

#include "format/damage.h"
#include "model/sets.h"

static size_t shard_named(arena *a, shard_index *index, str file) {
    size_t at = map_find(&index->files, file);
    if (at != NOT_FOUND)
        return at;
    PUSH(a, index->shards, (index_shard){0});
    return map_add(a, &index->files, str_copy(a, file));
}

static void read_weight_map(arena *a, json_reader *j, bool keep_names, shard_index *out) {
    size_t at = NOT_FOUND, total = 0;
    for (json_enter(j, '{'); json_member(j);) {
        str file = json_string(j);
        str_cut_prefix(&file, "./");
        if (at == NOT_FOUND || !str_equal(file, out->files.names.items[at]))
            at = shard_named(a, out, file);
        index_shard *shard = &out->shards.items[at];
        shard->fingerprint += name_hash(j->key);
        shard->tensor_count++;
        if (keep_names)
            PUSH(a, shard->tensors, str_copy(a, j->key));
        if (++total > MAX_TENSORS || at >= MAX_SHARDS)
            json_fail(j, "more than the limit of 4,000,000 tensors or 100,000 shards");
    }
}

assay_status index_read(arena *a, store *s, const char *name, bool keep_names, shard_index *out,
                        defect_list *defects, assay_error *err) {
    *out = (shard_index){0};
    const store_file *file;
    TRY(store_open(s, a, name, &file, err));
    defect_log log = {a, defects, file->name};
    arena *scratch = arena_child(a);
    cursor c = cursor_make(scratch, err);
    json_reader j = json_file_begin(&c, file, &log);
    for (json_enter(&j, '{'); json_member(&j);) {
        if (str_is(j.key, "weight_map")) {
            read_weight_map(a, &j, keep_names, out);
        } else if (str_is(j.key, "metadata")) {
            out->metadata = datum_keep(a, json_value(&j, a));
        } else {
            json_skip(&j);
        }
    }
    json_end(&j);
    out->readable = json_ok(&j) && out->shards.count > 0;
    if (json_ok(&j) && !out->readable)
        log_defect(&log, &rule_unreadable_json, "it has no weight_map, or an empty one");
    assay_status status = json_file_end(&j, &log);
    arena_free(scratch);
    return status;
}
