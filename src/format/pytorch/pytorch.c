#include "format/pytorch/pytorch.h"

#include "base/checked.h"
#include "format/damage.h"
#include "format/impostor.h"
#include "format/pytorch/imports.h"
#include "format/pytorch/views.h"
#include "format/pytorch/zip.h"

/* The first pickle of the legacy layout is this number, after a protocol and perhaps a frame. */
#define LEGACY_MAGIC "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19"
#define LEGACY_COUNT_BYTES 8
#define CUT_OFF "the file is truncated"

static const rule rule_compressed = {"compressed-archive", SEVERITY_WARNING};

typedef struct {
    arena *temporary;
    container *container;
    cursor *in;
    const defect_log *log;
    bool is_legacy;
    unpickler pickle;
    pickled root;
    storage_table storages;
} reader;

static bool recognizes(str start) {
    return str_starts(start, ZIP_MAGIC) ||
           (str_starts(start, "\x80") && str_contains(str_take(start, 24), LEGACY_MAGIC));
}

/* Python imports as it reads, so even a pickle that breaks halfway has its imports told. */
static bool conclude_pickle(reader *r, bool is_torchscript) {
    const unpickler *u = &r->pickle;
    if (cursor_ok(r->in) || u->imports.names.count > 0)
        log_imports(r->log, &u->imports.names, is_torchscript);
    if (cursor_ok(r->in))
        log_refused_form(r->log, r->is_legacy, u->protocol);
    else if (u->problem)
        log_defect(r->log, u->over_limit ? &rule_over_limit : &rule_bad_header,
                   "its pickle can't be read past byte %" PRIu64 ": %s", r->in->failed_at, u->problem);
    else if (r->in->state == CURSOR_PAST_END)
        log_defect(r->log, &rule_truncated,
                   "truncated: it ends after %s, inside its pickle. Fetch this file again",
                   plural(r->log->arena, r->in->limit, "byte"));
    r->container->header_bytes = cursor_offset(r->in) - r->in->start;
    r->storages = storages_referred_to(r->temporary, &u->persistent);
    return cursor_ok(r->in);
}

static void log_truncation(const reader *r, const char *precision) {
    arena *a = r->log->arena;
    log_defect(r->log, &rule_truncated, "truncated: it has %s of %s%s bytes. Fetch this file again",
               worded(a, put_grouped, r->container->file->size), precision,
               worded(a, put_grouped, r->container->expected_bytes));
}

/* Five pickles: the magic number, a version, facts about the machine, the object, its storages' keys. */
static bool read_legacy(reader *r) {
    container *c = r->container;
    for (int i = 0; i < 4; i++)
        r->root = unpickle(&r->pickle);
    pickled_list keys = pickled_sequence(unpickle(&r->pickle));
    if (!conclude_pickle(r, false))
        return false;

    c->expected_bytes = c->header_bytes;
    for (size_t i = 0; i < keys.count; i++) {
        storage *s = storage_find(&r->storages, pickled_str(keys.items[i], PICKLED_TEXT));
        if (!s || s->bytes == UNKNOWN_COUNT) {
            log_defect(r->log, &rule_bad_header, "it lists a storage whose size its pickle does not tell");
            return false;
        }
        s->offset = count_add(c->expected_bytes, LEGACY_COUNT_BYTES);
        c->expected_bytes = count_add(s->offset, s->bytes);
        s->unreadable = c->expected_bytes > c->file->size ? CUT_OFF : NULL;
        s->fault = NULL;
    }
    if (c->expected_bytes > c->file->size)
        log_truncation(r, "");
    return true;
}

/* Entries lie in one top folder, which may be called anything. This includes the slash. */
static str folder_of(str name) {
    size_t slash = str_find(name, STR("/"));
    return str_take(name, slash == NOT_FOUND ? name.size : slash + 1);
}

static str inner_name(str name) {
    return str_drop(name, folder_of(name).size);
}

/* An interrupted download has no directory, but torch writes the pickle first, so it can still be listed. */
static bool read_cut_archive(reader *r) {
    container *c = r->container;
    bool has_pickle = str_is(inner_name(zip_enter_first(r->temporary, r->in, c->file)), "data.pkl");
    r->root = has_pickle ? unpickle(&r->pickle) : r->root;
    if (has_pickle && !conclude_pickle(r, false))
        return false;
    c->expected_bytes = c->header_bytes;
    for (size_t i = 0; i < r->storages.keys.names.count; i++) {
        storage *s = &r->storages.items[i];
        c->expected_bytes = count_add(c->expected_bytes, s->bytes);
        s->unreadable = CUT_OFF;
        s->fault = NULL;
    }
    if (c->expected_bytes > c->file->size)
        log_truncation(r, "at least ");
    else
        log_defect(r->log, &rule_truncated,
                   "truncated: the directory that ends a zip archive is missing. Fetch this file again");
    return has_pickle;
}

static void locate_storage(reader *r, const zip_entry *entry, storage *s) {
    if (!entry->is_plain) {
        *s = (storage){s->dtype, s->bytes, UNKNOWN_COUNT,
                       "its storage is compressed. Save it again with torch.save", &rule_compressed};
        return;
    }
    s->offset = zip_data_offset(r->in, r->container->file, entry);
    s->bytes = MIN_OF(s->bytes, entry->size);
    s->unreadable =
        s->offset == UNKNOWN_COUNT ? "its storage is not where the archive's directory says" : NULL;
}

typedef struct {
    name_map names; /* without the top folder */
    LIST(const zip_entry *) entries;
} archive;

static const zip_entry *archive_entry(const archive *z, str name) {
    size_t at = map_find(&z->names, name);
    return at == NOT_FOUND ? NULL : z->entries.items[at];
}

/* torch takes the top folder from the first entry, and finds names in any case. With two entries of one name
 * there is no telling which it would load. */
static bool index_archive(reader *r, const zip_directory *directory, archive *out) {
    *out = (archive){0};
    map_reserve(r->temporary, &out->names, directory->count);
    str top_folder = directory->count > 0 ? folder_of(directory->items[0].name) : STR("");
    for (size_t i = 0; i < directory->count; i++) {
        const zip_entry *entry = &directory->items[i];
        str name = inner_name(entry->name);
        bool is_pickle = str_is_caseless(name, "data.pkl");
        if (!is_pickle && !str_equal(folder_of(entry->name), top_folder))
            continue;
        if (map_add(r->temporary, &out->names, is_pickle ? STR("data.pkl") : name) < out->entries.count) {
            log_defect(r->log, &rule_bad_header, "the zip archive holds %s twice", name.data);
            return false;
        }
        PUSH(r->temporary, out->entries, entry);
    }
    return true;
}

static bool read_archived_pickle(reader *r, const archive *z) {
    const store_file *file = r->container->file;
    const zip_entry *entry = archive_entry(z, STR("data.pkl"));
    if (!entry || !entry->is_plain) {
        log_defect(
            r->log, &rule_not_a_checkpoint,
            "a zip archive, but not as torch.save writes one: %s. If it holds a model, unpack it first",
            entry ? "its data.pkl is compressed" : "it has no data.pkl");
        return false;
    }
    uint64_t offset = zip_data_offset(r->in, file, entry);
    if (offset == UNKNOWN_COUNT) {
        log_defect(r->log, &rule_bad_header, "data.pkl is not where the archive's directory says");
        return false;
    }
    store_cursor(r->in, file, offset, offset + entry->size);
    r->root = unpickle(&r->pickle);
    return conclude_pickle(r, archive_entry(z, STR("constants.pkl")) != NULL);
}

static bool read_archive(reader *r) {
    container *c = r->container;
    zip_directory directory;
    zip_status status = zip_read_directory(r->temporary, r->in, c->file, &directory);
    if (status == ZIP_NO_DIRECTORY)
        return read_cut_archive(r);
    if (status == ZIP_BROKEN_DIRECTORY) {
        log_defect(r->log, &rule_bad_header,
                   "the directory of its zip archive is broken. Fetch this file again");
        return false;
    }
    archive z;
    if (!index_archive(r, &directory, &z) || !read_archived_pickle(r, &z))
        return false;

    const zip_entry *byte_order = archive_entry(&z, STR("byteorder"));
    c->big_endian =
        byte_order && byte_order->size == strlen("big"); /* or else "little": no need to read it */
    c->expected_bytes = c->file->size;
    for (size_t i = 0; i < z.entries.count; i++) {
        str key = z.names.names.items[i];
        storage *s = str_cut_prefix(&key, "data/") ? storage_find(&r->storages, key) : NULL;
        if (s)
            locate_storage(r, z.entries.items[i], s);
    }
    return true;
}

static bool read_pytorch(container *out, reader_scratch *scratch, const defect_log *log) {
    arena *temporary = arena_child(scratch->arena);
    cursor *in = &scratch->cursor;
    bool is_legacy = !str_starts(cursor_peek(in, 4), ZIP_MAGIC);
    reader r = {temporary, out, in, log, is_legacy, .pickle = {.arena = temporary, .in = in}};
    found_tensors found;
    bool readable = (is_legacy ? read_legacy(&r) : read_archive(&r)) &&
                    find_contents(temporary, r.root, out, log, &found);
    if (readable)
        add_views(temporary, &found, &r.storages, out, scratch, log);
    arena_free(temporary);
    return readable;
}

const file_format pytorch_format = {"pytorch", recognizes, read_pytorch};
