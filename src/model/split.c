#include "model/split.h"

#include "model/shards.h"

static const rule rule_split_mismatch = {"split-mismatch", SEVERITY_ERROR};

static uint64_t split_key(const container *c, const char *name) {
    const file_key *key = container_key(c, name);
    return key ? datum_count_or(&key->value, UNKNOWN_COUNT) : UNKNOWN_COUNT;
}

static void verify_key(const defect_log *log, const container *c, const char *name, const char *type) {
    const file_key *key = container_key(c, name);
    if (!key)
        log_defect(log, &rule_split_mismatch, "it is named as a part, and lacks %s", name);
    else if (strcmp(key->type, type) != 0)
        log_defect(log, &rule_split_mismatch, "%s has the type %s, and llama.cpp wants %s", name, key->type,
                   type);
}

/* llama.cpp reads the counts from the first part alone, and makes the names of the others from its name. */
static void verify_first_part(const defect_log *log, const container *c, size_t count) {
    verify_key(log, c, "split.count", "u16");
    verify_key(log, c, "split.tensors.count", "i32");
    str ending = str_format(log->arena, "-00001-of-%05zu.gguf", count);
    if (!str_ends(str_of(c->file->name), ending.data))
        log_defect(log, &rule_split_mismatch,
                   "llama.cpp finds the parts only as NAME%s and so on. Rename them", ending.data);
}

static void verify_parts(arena *a, model *m) {
    uint64_t held = 0, promised = split_key(m->files.items[0], "split.tensors.count");
    for (size_t i = 0; i < m->files.count; i++) {
        const container *c = m->files.items[i];
        uint64_t number = split_key(c, "split.no"), count = split_key(c, "split.count");
        defect_log log = {a, &m->defects, c->file->name};
        held += c->tensor_count;
        verify_key(&log, c, "split.no", "u16");
        if (i == 0)
            verify_first_part(&log, c, m->files.count);
        count = count == UNKNOWN_COUNT ? m->files.count : count;
        if (number != UNKNOWN_COUNT && (number != i || count != m->files.count))
            log_defect(&log, &rule_split_mismatch,
                       "it is named as part %zu of %zu, and its keys say part %" PRIu64 " of %" PRIu64, i + 1,
                       m->files.count, number + 1, count);
    }
    if (promised != UNKNOWN_COUNT && promised != held)
        log_defect(&(defect_log){a, &m->defects, NULL}, &rule_split_mismatch,
                   "the parts hold %s, and split.tensors.count says %" PRIu64 ": they are not from one split",
                   plural(a, held, "tensor"), promised);
}

void split_verify(arena *a, model *m, bool single) {
    const container *first = m->files.items[0];
    uint64_t count = split_key(first, "split.count");
    if (m->files_expected > 1) {
        if (!m->partial)
            verify_parts(a, m);
        return;
    }
    defect_log log = {a, &m->defects, first->file->name};
    if (container_key(first, "split.count"))
        verify_key(&log, first, "split.count", "u16");
    /* A file that was merged again keeps the keys, with a count of 0. */
    if (count <= 1 || count > MAX_SHARDS)
        return;
    m->files_expected = (size_t)count;
    m->partial = true;
    if (!single)
        log_defect(&log, &rule_missing_shard,
                   "it is part %" PRIu64 " of %" PRIu64
                   ", and the others can't be found: llama.cpp wants them beside it, "
                   "named NAME-00001-of-%05" PRIu64 ".gguf and so on",
                   split_key(first, "split.no") + 1, count, count);
}
