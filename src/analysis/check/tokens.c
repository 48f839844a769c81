/* The vocabulary against the embedding, and the stop tokens against the vocabulary and the chat template. */
#include "analysis/check/general.h"
#include "analysis/check/token_survey.h"
#include "arch/layout.h"
#include "base/json_write.h"
#include "model/dimensions.h"
#include "model/special_tokens.h"
#include "model/templates.h"
#include "model/vocabulary.h"

static const rule rule_tokens_without_rows = {"tokens-without-rows", SEVERITY_WARNING};
static const rule rule_special_token_range = {"special-token-range", SEVERITY_WARNING};
static const rule rule_duplicate_token = {"duplicate-token", SEVERITY_ERROR};
static const rule rule_never_stops = {"never-stops", SEVERITY_WARNING};
static const rule rule_template_token = {"template-token", SEVERITY_WARNING};

/* The tokens that chat templates end a turn with. */
static const struct {
    const char *text;
    bool stops_llama_cpp; /* which knows it by its text, whatever the keys say */
} turn_ends[] = {
    {"<|im_end|>", true},
    {"<|eot_id|>", true},
    {"<|end|>", true},
    {"<end_of_turn>", true},
    {"<end_of_utterance>", true},
    {"<turn|>", true},
    {"<|eot|>", false},
    {"<|END_OF_TURN_TOKEN|>", false},
    {"<|end_of_turn|>", false},
    {"[|endofturn|]", false},
};

typedef struct {
    checker *ck;
    const weight *embedding; /* may be NULL */
    special_token_list special;
    token_survey survey; /* it seeks the tokens that may end a turn */
    bool must_be_token;  /* the template spells one out, and no code of the model's own could add it */
} token_facts;

/* ---- The embedding ---- */

static bool is_named_as_embedding(str name) {
    static const char *const modules[] = {"embed_tokens",    "token_embd",     "wte",
                                          "word_embeddings", "tok_embeddings", "token_embedding",
                                          "shared",          "embed_in",       NULL};
    return str_cut_suffix(&name, ".weight") &&
           (str_is_any(str_after_last(name, '.'), modules) || str_starts(name, "backbone.embedding"));
}

/* Speech and picture codes have embeddings of the same names, far shorter than that of the text. */
const weight *token_embedding(arena *a, const model *m) {
    const weight *longest = NULL;
    EACH (const weight, w, m->weights)
        if (w->shape.rank == 2 && (!longest || w->shape.dims[0] > longest->shape.dims[0]) &&
            is_named_as_embedding(w->name))
            longest = w;
    uint64_t stated = longest ? datum_count_or(dimensions_read(a, m).vocabulary, 0) : 0;
    return longest && longest->shape.dims[0] > stated / 2 ? longest : NULL;
}

static void report_rowless(const token_facts *t) {
    checker *ck = t->ck;
    if (t->survey.rowless.names.count == 0)
        return;
    finding *f = check_report(ck, &rule_tokens_without_rows,
                              "the tokenizer has %" PRIu64 " tokens and %s has %" PRIu64
                              " rows, so using one of the last fails with an index error",
                              t->survey.length, t->embedding->name.data, t->survey.rows);
    if (t->survey.rowless.names.count == 1 && str_starts(t->survey.rowless.names.items[0], "<mask> "))
        f->severity = SEVERITY_NOTE; /* only pre-training uses it, and BART's fine-tunes dropped its row */
    finding_some(ck, f, "no row", &t->survey.rowless.names);
    uint64_t stated = datum_count_or(text_setting(ck->model->settings, "vocab_size"), UNKNOWN_COUNT);
    if (stated != UNKNOWN_COUNT)
        finding_detail(ck, f, "stated", "vocab_size = %" PRIu64, stated);
    finding_detail(ck, f, "remedy",
                   "resize_token_embeddings(len(tokenizer)), or restore the original tokenizer");
}

/* ---- Special tokens ---- */

static void put_special(builder *b, const special_token *s) {
    put_count(b, s->id);
    if (s->text.data)
        put_format(b, " %.*s", STR_ARG(s->text));
    if (s->origin)
        put_format(b, " (%s)", s->origin);
}

/* A token that the tokenizer has, past the rows, is already reported as that. */
static void check_ranges(const token_facts *t) {
    checker *ck = t->ck;
    bool gguf = model_is_gguf(ck->model);
    uint64_t limit = gguf && t->survey.length > 0 ? t->survey.length : t->survey.rows;
    finding *f = NULL;
    EACH (const special_token, s, t->special) {
        if (s->id >= UINT32_MAX || s->id < limit || s->text.data) /* a GGUF has -1 as that */
            continue;
        if (!f)
            f = check_report(ck, &rule_special_token_range,
                             "a special token's id is outside the vocabulary of %" PRIu64 ", so %s", limit,
                             gguf ? "llama.cpp takes a default in its place"
                                  : "the model can neither read nor write it");
        builder b = {.arena = ck->arena};
        put_special(&b, s);
        finding_detail(ck, f, s->role, "%s", builder_str(&b).data);
    }
}

/* ---- The end of a turn ---- */

static bool is_stop(const special_token *s) {
    static const char *const roles[] = {"eos", "eot", "eom", NULL};
    return s->id != UNKNOWN_COUNT && str_is_any(str_of(s->role), roles);
}

/* Then a turn may well end with that, whatever other markers the template has. */
static bool spells_out_a_stop(const token_facts *t, str template) {
    EACH (const special_token, s, t->special)
        if (is_stop(s) && s->text.size > 0 && str_find(template, s->text) != NOT_FOUND)
            return true;
    return false;
}

static void seek_turn_ends(token_facts *t, str template) {
    arena *a = t->ck->arena;
    const model *m = t->ck->model;
    /* In gpt-oss, <|end|> closes a message and not the turn. Phi adds eos_token only after
     * the conversation. */
    bool uses_eos = str_contains(template, "eos_token") && !str_contains(template, "<|end|>");
    if (str_contains(template, "<|return|>") || spells_out_a_stop(t, template) ||
        (uses_eos && model_is_gguf(m)))
        return;
    for (size_t i = 0; i < COUNT_OF(turn_ends); i++)
        if (str_contains(template, turn_ends[i].text))
            PUSH(a, t->survey.sought, (sought_token){str_of(turn_ends[i].text), UNKNOWN_COUNT});
    const datum *config = model_document(m, "tokenizer_config.json");
    t->must_be_token = t->survey.sought.count > 0 && !datum_get(config, "auto_map");
    str eos = token_content(datum_get(config, "eos_token"));
    if (uses_eos && eos.size > 0)
        PUSH(a, t->survey.sought, (sought_token){eos, UNKNOWN_COUNT});
}

static str stop_key(const model *m) {
    if (model_is_gguf(m))
        return STR("tokenizer.ggml.eot_token_id");
    if (model_document(m, "generation_config.json"))
        return STR("generation_config.eos_token_id");
    str nested = STR("text_config.eos_token_id");
    return datum_is_set(datum_path(m->settings, nested)) ? nested : STR("eos_token_id");
}

/* People often mend config.json, which generation_config.json then hides. */
static void show_hidden_stops(checker *ck, finding *f) {
    const datum *hidden = text_setting(ck->model->settings, "eos_token_id");
    const datum *in_force = datum_get(model_document(ck->model, "generation_config.json"), "eos_token_id");
    if (!hidden || !datum_is_set(in_force) || datum_equal(ck->arena, hidden, in_force))
        return;
    builder b = {.arena = ck->arena};
    put_json(&b, hidden);
    finding_detail(ck, f, "unused", "%s (%s)", builder_str(&b).data, ck->model->settings_file);
}

static void offer_stop(const token_facts *t, finding *f, uint64_t id) {
    checker *ck = t->ck;
    LIST(datum) ids = {0};
    EACH (const special_token, s, t->special) {
        if (!is_stop(s))
            continue;
        builder b = {.arena = ck->arena};
        put_special(&b, s);
        finding_detail(ck, f, ids.count == 0 ? "stops at" : "and at", "%s", builder_str(&b).data);
        PUSH(ck->arena, ids, datum_of_count(ck->arena, s->id));
    }
    PUSH(ck->arena, ids, datum_of_count(ck->arena, id));
    show_hidden_stops(ck, f);
    f->fix_lead = "it stops with";
    finding_fix(ck, f, stop_key(ck->model),
                model_is_gguf(ck->model) ? ids.items[ids.count - 1] : datum_of_array(ids.items, ids.count));
}

static bool llama_cpp_stops_at(str text) {
    for (size_t i = 0; i < COUNT_OF(turn_ends); i++)
        if (str_is(text, turn_ends[i].text))
            return turn_ends[i].stops_llama_cpp;
    return false;
}

static void check_turn_ends(const token_facts *t) {
    checker *ck = t->ck;
    const sought_token *end = NULL;
    for (size_t i = t->survey.sought.count; i-- > 0;) {
        const sought_token *sought = &t->survey.sought.items[i];
        for (size_t j = 0; j < t->special.count; j++)
            if (is_stop(&t->special.items[j]) && t->special.items[j].id == sought->id)
                return;
        end = sought->id != UNKNOWN_COUNT ? sought : end;
    }
    if (t->must_be_token && !end && t->survey.read_learnt && t->survey.defects.count == 0)
        check_report(ck, &rule_template_token,
                     "the chat template ends turns with %s, which is no token of this tokenizer: generation "
                     "can't stop at it. The template may be another model's",
                     t->survey.sought.items[0].text.data);
    if (!end || check_has(ck, rule_special_token_range.id))
        return;
    bool rescued = model_is_gguf(ck->model) && llama_cpp_stops_at(end->text);
    finding *f =
        check_report(ck, &rule_never_stops,
                     "the chat template ends turns with %s (%" PRIu64 "), which is not a stop token: %s",
                     end->text.data, end->id,
                     rescued ? "llama.cpp knows it by its text, but other runtimes may not stop there"
                             : "in a chat the model will go on to write the next turn");
    f->severity = rescued ? SEVERITY_NOTE : f->severity;
    offer_stop(t, f, end->id);
}

assay_status check_tokens(checker *ck, assay_error *err) {
    const model *m = ck->model;
    token_facts t = {ck, token_embedding(ck->arena, m), .survey.thorough = ck->options->deep};
    t.survey.rows = t.embedding && !model_is_gguf(m) ? t.embedding->shape.dims[0] : UNKNOWN_COUNT;
    template_list templates;
    TRY(templates_read(ck->arena, m, &templates, err));
    TRY(special_tokens_read(ck->arena, m, &t.special, err));
    if (templates.count > 0 && (!model_class(m).data || class_generates_text(model_class(m))))
        seek_turn_ends(&t, templates.items[0].text);
    TRY(survey_tokens(ck->arena, m, &t.survey, err));

    report_defects(ck, &t.survey.defects);
    if (t.survey.repeated.count > 0)
        finding_some(
            ck,
            check_report(ck, &rule_duplicate_token, "two tokens have the same text, and llama.cpp aborts"),
            "", &t.survey.repeated);
    report_rowless(&t);
    check_ranges(&t);
    check_turn_ends(&t);
    return ASSAY_OK;
}
