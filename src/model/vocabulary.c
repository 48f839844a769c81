#include "model/vocabulary.h"

#include "format/gguf.h"
#include "format/impostor.h"

#define MAX_LIST_BYTES (64 * MIB)

typedef struct {
    arena *arena;
    token_visitor visit;
    void *context;
    bool stopped;
} scanner;

static bool offer(scanner *s, uint64_t id, str text, bool added) {
    if (!s->stopped && text.data && id != UNKNOWN_COUNT)
        s->stopped = !s->visit(s->context, &(token){id, text, added});
    return !s->stopped;
}

str token_content(const datum *d) {
    return datum_string(datum_is(d, DATUM_OBJECT) ? datum_get(d, "content") : d);
}

static bool offer_gguf_token(void *s, uint64_t id, str text) {
    return offer(s, id, text, false);
}

static assay_status scan_gguf(scanner *s, const model *m, assay_error *err) {
    const file_key *key = model_file_key(m, "tokenizer.ggml.tokens");
    return key ? gguf_strings_visit(s->arena, m->files.items[0], key, offer_gguf_token, s, err) : ASSAY_OK;
}

/* transformers reads added_tokens.json only when tokenizer_config.json has no such table. */
static void scan_added_tokens(scanner *s, const model *m) {
    const datum *by_id = datum_get(model_document(m, "tokenizer_config.json"), "added_tokens_decoder");
    const datum *by_text = by_id ? NULL : model_document(m, "added_tokens.json");
    uint64_t id;
    for (size_t i = 0; i < datum_member_count(by_id); i++)
        if (str_to_count(by_id->members[i].key, &id))
            offer(s, id, token_content(&by_id->members[i].value), true);
    for (size_t i = 0; i < datum_member_count(by_text); i++)
        offer(s, datum_count_or(&by_text->members[i].value, UNKNOWN_COUNT), by_text->members[i].key, true);
}

/* {"text": id, ...}, or for a unigram model [["text", score], ...]. Only tokenizer.json is `strict`: a
 * vocab.json may hold anything, such as a vocabulary for each language. */
static void scan_json_vocabulary(scanner *s, json_reader *j, bool strict) {
    uint64_t id = 0;
    if (json_peek(j) != '[') {
        for (json_enter(j, '{'); !s->stopped && json_member(j);)
            if (json_count(j, &id))
                offer(s, id, j->key, false);
            else if (strict)
                json_fail(j, "a token's id is not written as a plain integer");
        return;
    }
    for (json_enter(j, '['); !s->stopped && json_item(j); id++) {
        json_enter(j, '[');
        if (json_item(j))
            offer(s, id, json_string(j), false);
        while (json_item(j))
            json_skip(j);
    }
}

/* It stops after the vocabulary: the merges that follow are most of the file. */
static void scan_tokenizer_json(scanner *s, json_reader *j) {
    bool saw_added = false;
    for (json_enter(j, '{'); !s->stopped && json_member(j);) {
        if (str_is(j->key, "added_tokens")) {
            datum added = json_value(j, s->arena);
            for (size_t i = 0; i < datum_item_count(&added); i++)
                offer(s, datum_count_or(datum_get(&added.items[i], "id"), UNKNOWN_COUNT),
                      token_content(&added.items[i]), true);
            saw_added = true;
        } else if (str_is(j->key, "model")) {
            for (json_enter(j, '{'); !s->stopped && json_member(j);) {
                bool is_vocabulary = str_is(j->key, "vocab");
                is_vocabulary ? scan_json_vocabulary(s, j, true) : json_skip(j);
                s->stopped |= is_vocabulary && saw_added;
            }
        } else {
            json_skip(j);
        }
    }
}

static uint64_t take_varint(str *bytes) {
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; (byte & 0x80) && shift < 64 && bytes->size > 0; shift += 7) {
        byte = (uint8_t)bytes->data[0];
        number |= (byte & 0x7F) << shift;
        *bytes = str_drop(*bytes, 1);
    }
    return number;
}

/* Takes field 1 of a protocol buffer off `message`; absent if something else comes next. */
static str take_first_field(str *message) {
    if (!str_cut_prefix(message, "\x0A"))
        return (str){0};
    uint64_t size = take_varint(message);
    str field = size <= message->size ? str_take(*message, (size_t)size) : (str){0};
    *message = str_drop(*message, field.size);
    return field;
}

/* A SentencePiece model begins with its pieces, each a message that begins with its text. */
static void scan_sentencepiece(scanner *s, str bytes) {
    str piece = take_first_field(&bytes);
    for (uint64_t id = 0; piece.data && offer(s, id, take_first_field(&piece), false); id++)
        piece = take_first_field(&bytes);
}

static void scan_lines(scanner *s, str text) {
    str line;
    for (uint64_t id = 0; text.size > 0 && !s->stopped && str_split(&text, '\n', &line); id++) {
        str_cut_suffix(&line, "\r");
        offer(s, id, line, false);
    }
}

const char *vocabulary_file(const model *m) {
    static const char *const files[] = {"tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json",
                                        "vocab.txt"};
    for (size_t i = 0; i < COUNT_OF(files) && !model_is_gguf(m) && m->documents.count > 0; i++)
        if (listing_has(&m->listing, files[i]))
            return files[i];
    return NULL;
}

static assay_status scan_file(scanner *s, const store_file *file, const defect_log *log, assay_error *err) {
    str name = str_of(file->name), bytes;
    if (!str_ends(name, ".json")) {
        TRY(store_read_start(file, s->arena, MAX_LIST_BYTES, &bytes, err));
        if (!log_lfs_pointer(log, str_take(bytes, 256)))
            str_ends(name, ".txt") ? scan_lines(s, bytes) : scan_sentencepiece(s, bytes);
        return ASSAY_OK;
    }
    cursor c = cursor_make(s->arena, err);
    json_reader j = json_file_begin(&c, file, log);
    str_ends(name, "vocab.json") ? scan_json_vocabulary(s, &j, false) : scan_tokenizer_json(s, &j);
    return json_file_end(&j, log);
}

static assay_status scan_folder(arena *a, scanner *s, const model *m, defect_list *defects,
                                assay_error *err) {
    scan_added_tokens(s, m);
    const char *name = vocabulary_file(m);
    if (!name || s->stopped)
        return ASSAY_OK;
    const store_file *file;
    assay_status status = store_open(m->store, a, path_join(a, m->folder, name), &file, err);
    if (status != ASSAY_OK)
        return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
    return scan_file(s, file, &(defect_log){a, defects, file->name}, err);
}

assay_status vocabulary_scan(arena *a, const model *m, token_visitor visit, void *context,
                             defect_list *defects, assay_error *err) {
    scanner s = {.arena = arena_child(a), .visit = visit, .context = context};
    assay_status status = model_is_gguf(m) ? scan_gguf(&s, m, err) : scan_folder(a, &s, m, defects, err);
    arena_free(s.arena);
    return status;
}
