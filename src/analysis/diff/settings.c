#include "analysis/diff/settings.h"

#include <math.h>

#include "model/dimensions.h"
#include "model/templates.h"
#include "model/vocabulary.h"

#define MAX_TOKEN_ID 16000000

static void add_change(arena *a, setting_changes *out, str key, const datum *x, const datum *y) {
    PUSH(a, *out, (setting_change){key, x, y, .first_item = UNKNOWN_COUNT});
}

static const datum *text_or_null(arena *a, str text) {
    return text.data ? datum_keep(a, datum_of_string(text)) : NULL;
}

static assay_status compare_across_formats(arena *a, const model *const models[2], setting_changes *out,
                                           assay_error *err) {
    dimensions x = dimensions_read(a, models[0]), y = dimensions_read(a, models[1]);
    const struct {
        const char *name;
        const datum *x, *y;
    } sizes[] = {
        {"context", x.context, y.context},       {"heads", x.heads, y.heads},
        {"experts", x.experts, y.experts},       {"experts used", x.experts_used, y.experts_used},
        {"rope base", x.rope_base, y.rope_base}, {"norm epsilon", x.norm_epsilon, y.norm_epsilon},
    }; /* the other sizes show in the tensors' shapes, and converters count some of them their own way */
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        double first, second;
        if (datum_to_real(sizes[i].x, &first) && datum_to_real(sizes[i].y, &second) && first > 0 &&
            second > 0 && fabs(first - second) > 1e-6 * first)
            add_change(a, out, str_of(sizes[i].name), sizes[i].x, sizes[i].y);
    }
    str texts[2] = {{0}, {0}};
    for (size_t side = 0; side < 2; side++) {
        template_list templates;
        TRY(templates_read(a, models[side], &templates, err));
        texts[side] = templates.count > 0 ? templates.items[0].text : texts[side];
    }
    if (!str_equal(texts[0], texts[1]))
        add_change(a, out, STR("tokenizer.chat_template"), text_or_null(a, texts[0]),
                   text_or_null(a, texts[1]));
    return ASSAY_OK;
}

typedef struct {
    arena *arena;
    str_list texts; /* by id */
} token_table;

static bool keep_token(void *context, const token *t) {
    token_table *table = context;
    while (t->id < MAX_TOKEN_ID && table->texts.count <= t->id)
        PUSH(table->arena, table->texts, (str){0});
    if (t->id < table->texts.count && !table->texts.items[t->id].data)
        table->texts.items[t->id] = str_copy(table->arena, t->text);
    return true;
}

/* Converters write a space for SentencePiece's mark in tokens that a user defined. */
static bool same_token(str x, str y, bool across_formats) {
    while (across_formats && x.size > 0 && y.size > 0) {
        str rest_x = x, rest_y = y;
        bool spaces = (str_cut_prefix(&rest_x, " ") || str_cut_prefix(&rest_x, "\xE2\x96\x81")) &&
                      (str_cut_prefix(&rest_y, " ") || str_cut_prefix(&rest_y, "\xE2\x96\x81"));
        if (!spaces && x.data[0] != y.data[0])
            return false;
        x = spaces ? rest_x : str_drop(x, 1);
        y = spaces ? rest_y : str_drop(y, 1);
    }
    return str_equal(x, y);
}

static assay_status compare_tokens(arena *a, const model *const models[2], setting_changes *out,
                                   str_list *unread, assay_error *err) {
    arena *scratch = arena_child(a);
    token_table tables[] = {{.arena = scratch}, {.arena = scratch}};
    for (size_t side = 0; side < 2; side++) {
        defect_list defects = {0};
        TRY(vocabulary_scan(scratch, models[side], keep_token, &tables[side], &defects, err));
        if (defects.count > 0)
            PUSH(a, *unread, str_format(a, "%s of %c", vocabulary_file(models[side]), "AB"[side]));
    }
    const str_list *x = &tables[0].texts, *y = &tables[1].texts;
    bool across_formats = model_is_gguf(models[0]) != model_is_gguf(models[1]);
    size_t shared = MIN_OF(x->count, y->count), differing = 0, first = 0;
    for (size_t id = 0; id < shared; id++) {
        str own = x->items[id], other = y->items[id];
        bool same = own.data && other.data ? same_token(own, other, across_formats)
                                           : across_formats || own.size == other.size;
        if (!same && differing++ == 0)
            first = id;
    }
    if (differing > 0)
        add_change(a, out,
                   str_format(a, "tokenizer: token %zu (the first of %zu that differ)", first, differing),
                   text_or_null(a, x->items[first].data ? str_copy(a, x->items[first]) : (str){0}),
                   text_or_null(a, y->items[first].data ? str_copy(a, y->items[first]) : (str){0}));
    /* A GGUF pads its tokens out to the embedding's rows. */
    bool padded = across_formats && model_is_gguf(models[x->count < y->count]);
    if (x->count != y->count && shared > 0 && !padded)
        add_change(a, out, STR("tokenizer: tokens"), datum_keep(a, datum_of_count(a, x->count)),
                   datum_keep(a, datum_of_count(a, y->count)));
    arena_free(scratch);
    return ASSAY_OK;
}

/* A merge is "a b" in older files and ["a", "b"] in newer ones. */
static bool same_merges(arena *scratch, const datum *x, const datum *y) {
    builder texts[] = {{.arena = scratch}, {.arena = scratch}};
    for (size_t side = 0; side < 2; side++) {
        const datum *merges = side == 0 ? x : y;
        for (size_t i = 0; i < datum_item_count(merges); i++) {
            const datum *merge = &merges->items[i];
            put(&texts[side], datum_string(merge->kind == DATUM_ARRAY ? datum_at(merge, 0) : merge));
            put_c(&texts[side], merge->kind == DATUM_ARRAY ? " " : "");
            put(&texts[side], datum_string(datum_at(merge, 1)));
            put_char(&texts[side], '\n');
        }
    }
    return str_equal(builder_str(&texts[0]), builder_str(&texts[1]));
}

/* How tokenizer.json splits text, beside which tokens it has. */
static assay_status compare_pipelines(arena *a, const model *const models[2], setting_changes *out,
                                      assay_error *err) {
    static const char *const steps[] = {"normalizer", "pre_tokenizer", "post_processor", "decoder",
                                        "model.type"};
    const datum *documents[2];
    for (size_t side = 0; side < 2; side++)
        TRY(document_read(a, models[side]->store, path_join(a, models[side]->folder, "tokenizer.json"),
                          &documents[side], &(defect_list){0}, err));
    if (!documents[0] || !documents[1])
        return ASSAY_OK;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const datum *x = datum_path(documents[0], str_of(steps[i])),
                    *y = datum_path(documents[1], str_of(steps[i]));
        if ((datum_is_set(x) || datum_is_set(y)) && !datum_equal(a, x, y))
            add_change(a, out, str_format(a, "tokenizer.%s", steps[i]), x, y);
    }
    const datum *x = datum_path(documents[0], STR("model.merges")),
                *y = datum_path(documents[1], STR("model.merges"));
    if (!same_merges(a, x, y))
        add_change(a, out, STR("tokenizer.model.merges"),
                   datum_keep(a, datum_of_string(str_of(plural(a, datum_item_count(x), "merge")))),
                   datum_keep(a, datum_of_string(str_format(a, "%s, not the same",
                                                            plural(a, datum_item_count(y), "merge")))));
    return ASSAY_OK;
}

/* Most pairs of folders share their tokenizer byte for byte. */
static assay_status vocabularies_are_copies(arena *a, const model *const models[2], bool *out,
                                            assay_error *err) {
    file_span spans[2];
    for (size_t side = 0; side < 2; side++) {
        const store_file *file;
        const model *m = models[side];
        TRY(store_open(m->store, a, path_join(a, m->folder, vocabulary_file(m)), &file, err));
        spans[side] = (file_span){file, 0, file->size};
    }
    return spans_are_copies(a, spans, out, err);
}

assay_status compare_settings(arena *a, const model *first, const model *second, setting_changes *out,
                              str_list *unread, assay_error *err) {
    const model *const models[] = {first, second};
    *out = (setting_changes){0};
    if (model_is_gguf(first) != model_is_gguf(second)) {
        TRY(compare_across_formats(a, models, out, err));
        return compare_tokens(a, models, out, unread, err);
    }
    TRY(settings_diff(a, first, second, out, err));
    const char *files[] = {vocabulary_file(first), vocabulary_file(second)};
    if (!files[0] != !files[1])
        add_change(a, out, STR("tokenizer"), text_or_null(a, str_of(files[0])),
                   text_or_null(a, str_of(files[1])));
    bool copies = true;
    if (files[0] && files[1])
        TRY(vocabularies_are_copies(a, models, &copies, err));
    if (copies)
        return ASSAY_OK;
    TRY(compare_tokens(a, models, out, unread, err));
    return compare_pipelines(a, models, out, err);
}
