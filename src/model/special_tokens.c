#include "model/special_tokens.h"

#include "format/gguf.h"
#include "model/dimensions.h"
#include "model/vocabulary.h"

#define MAX_PER_ROLE 64

static const struct {
    const char *name, *in_gguf;
} roles[] = {
    {"bos", "bos"},     {"eos", "eos"},     {"eot", "eot"}, {"eom", "eom"},
    {"pad", "padding"}, {"unk", "unknown"}, {"cls", "cls"}, {"sep", "seperator"}, /* llama.cpp's spelling */
    {"mask", "mask"},
};

static assay_status read_from_gguf(arena *a, const model *m, special_token_list *out, assay_error *err) {
    const file_key *tokens = model_file_key(m, "tokenizer.ggml.tokens");
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        str key = str_format(a, "tokenizer.ggml.%s_token_id", roles[i].in_gguf);
        uint64_t id = datum_count_or(datum_member(m->settings, key), UNKNOWN_COUNT);
        datum found = {0};
        if (id == UNKNOWN_COUNT)
            continue;
        if (tokens)
            TRY(gguf_array_read(a, m->files.items[0], tokens, id, 1, &found, err));
        PUSH(a, *out, (special_token){roles[i].name, id, datum_string(datum_at(&found, 0)), NULL});
    }
    return ASSAY_OK;
}

/* The value is an id or a list of them. */
static bool add_ids(arena *a, special_token_list *out, const char *role, const datum *value,
                    const char *origin) {
    size_t before = out->count, count = datum_is(value, DATUM_ARRAY) ? MIN_OF(value->count, MAX_PER_ROLE) : 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = datum_count_or(datum_is(value, DATUM_ARRAY) ? &value->items[i] : value, UNKNOWN_COUNT);
        if (id != UNKNOWN_COUNT)
            PUSH(a, *out, (special_token){.role = role, .id = id, .origin = origin});
    }
    return out->count > before;
}

static bool add_text(arena *a, special_token_list *out, const model *m, const char *role, const char *file) {
    str text = token_content(datum_member(model_document(m, file), str_format(a, "%s_token", role)));
    if (text.size > 0)
        PUSH(a, *out, (special_token){role, UNKNOWN_COUNT, text, file});
    return text.size > 0;
}

typedef struct {
    arena *arena;
    special_token_list *tokens;
} completion;

static bool complete_from(void *context, const token *t) {
    const completion *c = context;
    bool any_left = false;
    for (size_t i = 0; i < c->tokens->count; i++) {
        special_token *special = &c->tokens->items[i];
        if (!special->text.data && special->id == t->id)
            special->text = str_copy(c->arena, t->text);
        else if (special->text.data && special->id == UNKNOWN_COUNT && str_equal(special->text, t->text))
            special->id = t->id;
        any_left |= !special->text.data || special->id == UNKNOWN_COUNT;
    }
    return any_left;
}

assay_status special_tokens_read(arena *a, const model *m, special_token_list *out, assay_error *err) {
    *out = (special_token_list){0};
    if (model_is_gguf(m))
        return read_from_gguf(a, m, out, err);
    const datum *generation = model_document(m, "generation_config.json");
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const char *role = roles[i].name, *key = str_format(a, "%s_token_id", role).data;
        if (!add_ids(a, out, role, datum_get(generation, key), "generation_config.json") &&
            !add_ids(a, out, role, text_setting(m->settings, key), m->settings_file) &&
            !add_text(a, out, m, role, "tokenizer_config.json"))
            add_text(a, out, m, role, "special_tokens_map.json");
    }
    if (out->count == 0)
        return ASSAY_OK;
    return vocabulary_scan(a, m, complete_from, &(completion){a, out}, &(defect_list){0}, err);
}
