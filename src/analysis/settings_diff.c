#include "analysis/settings_diff.h"

#include "format/gguf.h"
#include "model/templates.h"

typedef struct {
    const model *model;
    metadata_list entries;
    name_map keys; /* numbered as `entries` */
} side;

static bool is_bookkeeping(str key) {
    static const char *const prefixes[] = {"README.",   "__metadata__.", "split.",
                                           "quantize.", "general.",      NULL};
    static const char *const leaves[] = {"transformers_version", "name_or_path", "unsloth_version",
                                         "peft_version",         "use_cache",    NULL};
    str own = str_drop(key, str_find_last(key, '/') + 1), leaf = str_after_last(own, '.');
    for (size_t i = 0; prefixes[i]; i++)
        if (str_starts(own, prefixes[i]))
            return !str_is(own, "general.architecture");
    return str_starts(leaf, "_") || str_is_any(leaf, leaves) || str_contains(own, ".index.");
}

static void add_entry(arena *a, side *s, metadata_entry entry) {
    if (map_add(a, &s->keys, entry.key) == s->entries.count)
        PUSH(a, s->entries, entry);
}

static assay_status read_side(arena *a, const model *m, side *out, assay_error *err) {
    *out = (side){.model = m};
    metadata_list all = metadata_of(a, m);
    for (size_t i = 0; i < all.count; i++) {
        str key = all.items[i].key;
        bool holds_template = str_is(key, "chat_template") || str_is(key, "tokenizer_config.chat_template");
        if (!all.items[i].is_section && !holds_template)
            add_entry(a, out, all.items[i]);
    }
    template_list templates;
    TRY(templates_read(a, m, &templates, err));
    for (size_t i = 0; i < templates.count; i++) {
        const chat_template *t = &templates.items[i];
        str key = str_is(t->name, "default")
                      ? STR("tokenizer.chat_template")
                      : str_format(a, "tokenizer.chat_template.%.*s", STR_ARG(t->name));
        add_entry(a, out, (metadata_entry){key, "string", .value = datum_keep(a, datum_of_string(t->text))});
    }
    return ASSAY_OK;
}

static bool is_array(const datum *d) {
    return datum_is(d, DATUM_ARRAY) || datum_is(d, DATUM_UNREAD_ARRAY);
}

static assay_status read_items(arena *a, const model *m, const metadata_entry *entry, size_t first,
                               size_t count, datum *out, assay_error *err) {
    if (entry->in_file)
        return gguf_array_read(a, m->files.items[0], entry->in_file, first, count, out, err);
    *out = datum_of_array(entry->value->items + first, count);
    return ASSAY_OK;
}

assay_status spans_are_copies(arena *a, const file_span spans[2], bool *out, assay_error *err) {
    arena *scratch = arena_child(a);
    cursor cursors[] = {cursor_make(scratch, err), cursor_make(scratch, err)};
    for (size_t s = 0; s < 2; s++)
        store_cursor(&cursors[s], spans[s].file, spans[s].offset, spans[s].offset + spans[s].bytes);
    *out = spans[0].bytes == spans[1].bytes;
    for (size_t size; *out && (size = (size_t)MIN_OF(LOCAL_READ_BYTES, cursor_left(&cursors[0]))) > 0;)
        *out = str_equal(cursor_take(&cursors[0], size), cursor_take(&cursors[1], size));
    arena_free(scratch);
    return cursor_ok(&cursors[0]) && cursor_ok(&cursors[1]) ? ASSAY_OK : err->status;
}

/* Two GGUFs mostly share their vocabulary byte for byte. */
static assay_status arrays_are_copies(arena *a, const side sides[2], const metadata_entry *entries[2],
                                      bool *out, assay_error *err) {
    file_span spans[2];
    const container *files[2];
    *out = false;
    for (size_t s = 0; s < 2; s++) {
        if (!entries[s]->in_file || entries[s]->value->kind != DATUM_UNREAD_ARRAY)
            return ASSAY_OK;
        uint64_t start, end;
        gguf_array_place(entries[s]->in_file, &start, &end);
        files[s] = sides[s].model->files.items[0];
        spans[s] = (file_span){files[s]->file, start, end - start};
    }
    bool written_alike = files[0]->version == files[1]->version &&
                         files[0]->big_endian == files[1]->big_endian &&
                         strcmp(entries[0]->in_file->type, entries[1]->in_file->type) == 0;
    return written_alike ? spans_are_copies(a, spans, out, err) : ASSAY_OK;
}

/* A batch at a time, so that two vocabularies need little memory. */
static assay_status find_first_difference(arena *a, const side sides[2], const metadata_entry *entries[2],
                                          uint64_t *out, assay_error *err) {
    enum { BATCH = 4096 };
    size_t shared = MIN_OF(entries[0]->value->count, entries[1]->value->count);
    *out = UNKNOWN_COUNT;
    bool copies;
    TRY(arrays_are_copies(a, sides, entries, &copies, err));
    for (size_t first = 0; !copies && first < shared && *out == UNKNOWN_COUNT; first += BATCH) {
        arena *scratch = arena_child(a);
        size_t count = MIN_OF((size_t)BATCH, shared - first);
        datum batches[2];
        for (size_t s = 0; s < 2; s++)
            TRY(read_items(scratch, sides[s].model, entries[s], first, count, &batches[s], err));
        for (size_t i = 0; i < count && *out == UNKNOWN_COUNT; i++)
            if (!datum_equal(scratch, &batches[0].items[i], &batches[1].items[i]))
                *out = first + i;
        arena_free(scratch);
    }
    if (*out == UNKNOWN_COUNT && entries[0]->value->count != entries[1]->value->count)
        *out = shared;
    return ASSAY_OK;
}

assay_status settings_diff(arena *a, const model *first, const model *second, setting_changes *out,
                           assay_error *err) {
    side sides[2];
    TRY(read_side(a, first, &sides[0], err));
    TRY(read_side(a, second, &sides[1], err));
    *out = (setting_changes){0};
    for (size_t i = 0; i < sides[0].entries.count; i++) {
        const metadata_entry *own = &sides[0].entries.items[i];
        size_t at = map_find(&sides[1].keys, own->key);
        const metadata_entry *other = at < sides[1].entries.count ? &sides[1].entries.items[at] : NULL;
        setting_change change = {own->key, own->value, other ? other->value : NULL, UNKNOWN_COUNT,
                                 is_bookkeeping(own->key)};
        bool arrays = is_array(change.a) && is_array(change.b);
        if (arrays)
            TRY(find_first_difference(a, sides, (const metadata_entry *[]){own, other}, &change.first_item,
                                      err));
        if (arrays ? change.first_item != UNKNOWN_COUNT : !other || !datum_equal(a, change.a, change.b))
            PUSH(a, *out, change);
    }
    for (size_t i = 0; i < sides[1].entries.count; i++) {
        metadata_entry other = sides[1].entries.items[i];
        if (map_find(&sides[0].keys, other.key) == NOT_FOUND)
            PUSH(a, *out,
                 (setting_change){other.key, NULL, other.value, UNKNOWN_COUNT, is_bookkeeping(other.key)});
    }
    return ASSAY_OK;
}
