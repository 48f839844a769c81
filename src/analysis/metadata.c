#include "analysis/metadata.h"

#include "base/suggest.h"
#include "format/gguf.h"
#include "format/safetensors.h"
#include "model/templates.h"

/* Each entry repeats the keys above it, so a file of long, deeply nested keys could fill the memory. Past
 * this length an object stays one value. */
#define LONGEST_SECTION_KEY 256

typedef struct {
    arena *arena;
    metadata_list entries;
    name_map keys;
} collector;

static const char *json_type(const datum *d) {
    static const char *const names[] = {
        [DATUM_NULL] = "null",       [DATUM_BOOL] = "bool",     [DATUM_INTEGER] = "int",
        [DATUM_BIG_INTEGER] = "int", [DATUM_REAL] = "float",    [DATUM_STRING] = "string",
        [DATUM_ARRAY] = "array",     [DATUM_OBJECT] = "object", [DATUM_UNREAD_ARRAY] = "array",
    };
    return names[d->kind];
}

/* Shards repeat their metadata, and the first of a key is kept. */
static void add_entry(collector *c, metadata_entry entry) {
    if (map_add(c->arena, &c->keys, entry.key) == c->entries.count)
        PUSH(c->arena, c->entries, entry);
}

static str joined(arena *a, str prefix, const char *separator, str key) {
    builder b = {.arena = a};
    put(&b, prefix);
    put_separator(&b, separator);
    put(&b, key);
    return builder_str(&b);
}

static void add_value(collector *c, str key, const datum *value) {
    bool is_section = datum_member_count(value) > 0 && key.size < LONGEST_SECTION_KEY;
    add_entry(c, (metadata_entry){key, json_type(value), value, .is_section = is_section});
    for (size_t i = 0; is_section && i < value->count; i++)
        add_value(c, joined(c->arena, key, ".", value->members[i].key), &value->members[i].value);
}

static void add_documents(collector *c, const model *m, str prefix) {
    for (size_t i = 0; i < m->documents.count; i++) {
        const document *d = &m->documents.items[i];
        str file = str_of(d->file), stem = str_take(file, str_find_last(file, '.'));
        bool bare = str_is(file, "config.json");
        for (size_t j = 0; bare && j < datum_member_count(d->value); j++)
            add_value(c, joined(c->arena, prefix, "/", d->value->members[j].key),
                      &d->value->members[j].value);
        if (!bare && d->value)
            add_value(c, joined(c->arena, prefix, "/", stem), d->value);
    }
}

static void add_file_keys(collector *c, const model *m, str prefix) {
    bool gguf = model_is_gguf(m);
    str section =
        joined(c->arena, prefix, "/", m->format == &safetensors_format ? STR("__metadata__") : STR("pickle"));
    for (size_t i = 0; i < m->files.count && (i == 0 || !gguf); i++) {
        for (size_t j = 0; j < m->files.items[i]->keys.count; j++) {
            const file_key *key = &m->files.items[i]->keys.items[j];
            if (gguf)
                add_entry(c, (metadata_entry){key->name, key->type, &key->value, .in_file = key});
            else
                add_value(c, joined(c->arena, section, ".", key->name), &key->value);
        }
    }
}

static void add_model(collector *c, const model *m) {
    add_documents(c, m, str_of(m->folder));
    if (m->kind != KIND_PIPELINE)
        add_file_keys(c, m, str_of(m->folder));
    for (size_t i = 0; i < m->components.count; i++)
        add_model(c, m->components.items[i]);
}

metadata_list metadata_of(arena *a, const model *m) {
    collector c = {.arena = a};
    add_model(&c, m);
    return c.entries;
}

assay_status metadata_read(arena *a, const model *m, const metadata_entry *entry, uint64_t max_items,
                           const datum **out, assay_error *err) {
    *out = entry->value;
    if (entry->value->kind != DATUM_UNREAD_ARRAY)
        return ASSAY_OK;
    datum *items = NEW(a, datum);
    *out = items;
    return gguf_array_read(a, m->files.items[0], entry->in_file, 0, max_items, items, err);
}

assay_status metadata_find(arena *a, const model *m, const char *key, metadata_entry *out, assay_error *err) {
    metadata_list entries = metadata_of(a, m);
    suggester nearest = {.typed = str_of(key)};
    for (size_t i = 0; i < entries.count; i++) {
        if (str_is(entries.items[i].key, key)) {
            *out = entries.items[i];
            return metadata_read(a, m, &entries.items[i], UINT64_MAX, &out->value, err);
        }
        suggest_consider(&nearest, entries.items[i].key);
    }
    template_list templates = {0};
    if (strcmp(key, "tokenizer.chat_template") == 0)
        TRY(templates_read(a, m, &templates, err));
    if (templates.count == 0)
        return FAIL(err, ASSAY_NOT_FOUND, "%s: there is no key %s%s", m->source, key,
                    suggestion(a, &nearest, ""));
    *out = (metadata_entry){str_of(key), "string",
                            .value = datum_keep(a, datum_of_string(templates.items[0].text))};
    return ASSAY_OK;
}
