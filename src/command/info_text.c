#include "command/info_text.h"

#include "base/json_write.h"
#include "base/unicode.h"

#define LONGEST_PHRASE 100

/* A line is gathered phrase by phrase, and left out if it gets none. */
typedef struct {
    report *report;
    builder text;
} line;

static void end_line(line *l, const char *label) {
    report_fact(l->report, label, builder_str(&l->text));
    l->text.size = 0;
}

PRINTF_LIKE(2, 3) static void add(line *l, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_separator(&l->text, ", ");
    put_vformat(&l->text, format, arguments);
    va_end(arguments);
}

static void add_text(line *l, const char *before, str text, const char *after) {
    if (text.size == 0)
        return;
    add(l, "%s", before);
    put_abridged(&l->text, text, LONGEST_PHRASE);
    put_c(&l->text, after);
}

static void add_list(line *l, const str_list *items, size_t shown) {
    for (size_t i = 0; i < MIN_OF(items->count, shown); i++)
        add_text(l, "", items->items[i], "");
    if (items->count > shown)
        put_format(&l->text, " and %zu more", items->count - shown);
}

static void put_scalar(builder *b, const datum *value) {
    uint64_t count = datum_count_or(value, UNKNOWN_COUNT);
    count != UNKNOWN_COUNT ? put_count(b, count) : put_preview(b, value, LONGEST_PHRASE);
}

/* A value that is given layer by layer shows as its distinct values: "8 or 2". */
static void add_value(line *l, const char *before, const datum *value, const char *after) {
    const datum *distinct[4];
    size_t count = 0;
    if (!datum_is_set(value))
        return;
    add(l, "%s", before);
    if (value->kind != DATUM_ARRAY)
        put_scalar(&l->text, value);
    for (size_t i = 0; i < datum_item_count(value) && count <= COUNT_OF(distinct); i++) {
        size_t seen = 0;
        while (seen < count && !datum_equal(l->text.arena, distinct[seen], &value->items[i]))
            seen++;
        if (seen < count)
            continue;
        put_c(&l->text, count == 0 ? "" : count < COUNT_OF(distinct) ? " or " : " or others");
        if (count < COUNT_OF(distinct))
            put_scalar(&l->text, distinct[count] = &value->items[i]);
        count++;
    }
    put_c(&l->text, after);
}

static void add_count(line *l, uint64_t count, const char *after) {
    add(l, "%s", worded(l->text.arena, put_grouped, count));
    if (count >= 1000000)
        put_format(&l->text, " (%s)", worded(l->text.arena, put_rounded, count));
    put_c(&l->text, after);
}

static void write_files(line *l, const summary *s) {
    arena *a = l->text.arena;
    const model *m = s->model;
    if (model_is_gguf(m))
        add(l, "GGUF v%" PRIu64 "%s", s->gguf_version, m->files.items[0]->big_endian ? ", big-endian" : "");
    else if (s->format)
        add(l, "%s", s->format);
    if (m->kind != KIND_MODEL)
        add(l, "%s", s->kind);
    if (m->set)
        add_text(l, "variant ", m->set->variant, "");
    if (s->files != s->files_expected)
        add(l, "%zu of %s", s->files, plural(a, s->files_expected, "shard"));
    else if (s->files > 1)
        add(l, "%s", plural(a, s->files, m->kind == KIND_PIPELINE ? "file" : "shard"));
    if (s->files > 0)
        add(l, "%s", worded(a, put_size, s->file_bytes));
    if (model_is_gguf(m))
        add(l, "header %s", worded(a, put_size, s->header_bytes));
    if (s->missing_bytes > 0)
        add(l, "truncated by %s", worded(a, put_size, s->missing_bytes));
    end_line(l, "format");
}

static void write_identity(line *l, const summary *s) {
    add_text(l, "", s->name, "");
    end_line(l, "name");
    if (strncmp(s->model->source, s->model->store->location, strlen(s->model->store->location)) != 0 &&
        strcmp(s->model->store->location, ".") != 0)
        report_fact(l->report, "location", str_of(s->model->store->location));
    write_files(l, s);
    add_text(l, "", s->architecture, "");
    add_list(l, &s->classes, 3);
    end_line(l, "architecture");
    add_list(l, &s->base_models, 4);
    end_line(l, "base model");
    add_text(l, "", s->adapter_type, "");
    add_value(l, "rank ", s->adapter_rank, "");
    add_value(l, "alpha ", s->adapter_alpha, "");
    end_line(l, "adapter");
}

static void write_parameters(line *l, const summary *s) {
    const weight_table *weights = &s->model->weights;
    if (s->parameters != UNKNOWN_COUNT && s->tensor_count > 0)
        add_count(l, s->parameters, "");
    else if (weights->parameters == UNKNOWN_COUNT)
        add(l, "unknown: %s",
            weights->why_uncounted ? weights->why_uncounted : "the shapes are impossibly large");
    else if (s->tensor_count > 0)
        add_count(l, weights->parameters, " in the shards that were read");
    if (s->active_parameters != UNKNOWN_COUNT)
        add(l, "%s active for each token", worded(l->text.arena, put_rounded, s->active_parameters));
    end_line(l, "parameters");
    add_text(l, "", s->dtype, "");
    end_line(l, "dtype");
}

static void write_quantization(line *l, const summary *s) {
    const quant_config *q = &s->model->quantization;
    add_text(l, "", str_of(s->file_type), "");
    add_text(l, "", q->method, "");
    add_text(l, "", q->format, "");
    add_text(l, "", q->bits, " bits");
    add_text(l, "groups of ", q->group_size, "");
    add_text(l, "activations ", q->activation_bits, " bits");
    end_line(l, s->file_type ? "file type" : "quantization");
    if (!q->where)
        return;
    add(l, "from %s", q->where);
    add_text(l, "status ", q->status, "");
    add_text(l, "version ", q->version, "");
    uint64_t layers = s->model->weights.packed_count > 0 ? s->model->weights.packed_count : q->layers;
    if (layers != UNKNOWN_COUNT)
        add(l, "%s", plural(l->text.arena, layers, "quantized layer"));
    end_line(l, "");
    add_list(l, &q->exclusions, 3);
    end_line(l, "not quantized");
}

static void add_layer_kinds(line *l, const datum *kinds) {
    name_map names = {0};
    LIST(size_t) counts = {0};
    for (size_t i = 0; i < datum_item_count(kinds); i++) {
        const datum *kind = &kinds->items[i];
        bool slides = datum_bool_or(kind, datum_count_or(kind, 0) > 0);
        str name = kind->kind == DATUM_STRING ? kind->string
                   : slides                   ? STR("sliding_attention")
                                              : STR("full_attention");
        size_t at = map_add(l->text.arena, &names, name);
        if (at >= counts.count)
            PUSH(l->text.arena, counts, 0);
        counts.items[at]++;
    }
    bool all_usual = counts.count == 1 && str_is(names.names.items[0], "full_attention");
    for (size_t i = 0; i < MIN_OF(counts.count, 6) && !all_usual; i++)
        add_text(l, str_format(l->text.arena, "%zu ", counts.items[i]).data, names.names.items[i], "");
}

static void write_dimensions(line *l, const summary *s) {
    const dimensions *d = &s->dimensions;
    add_value(l, "", d->context, "");
    if (s->tokenizer_length != UNKNOWN_COUNT && s->tokenizer_length != datum_count_or(d->context, 0))
        add(l, "%" PRIu64 " for the tokenizer", s->tokenizer_length);
    add_value(l, "sliding window ", d->sliding_window, "");
    end_line(l, "context");
    add_value(l, "", d->encoder_blocks, " in the encoder");
    add_value(l, "", d->blocks, d->encoder_blocks ? " in the decoder" : "");
    add_layer_kinds(l, d->layer_kinds);
    end_line(l, "blocks");
    add_value(l, "", d->width, "");
    add_value(l, "feed-forward ", d->feed_forward, "");
    add_value(l, "activation ", d->activation, "");
    end_line(l, "width");
    add_value(l, "", d->heads, "");
    add_value(l, "", d->kv_heads, " for keys and values");
    add_value(l, "head size ", d->head_size, "");
    end_line(l, "heads");
    if (datum_count_or(d->experts, 1) > 0) {
        add_value(l, "", d->experts, "");
        add_value(l, "", d->experts_used, " used for each token");
        add_value(l, "width ", d->expert_width, "");
        end_line(l, "experts");
    }
    add_value(l, "base ", d->rope_base, "");
    if (!str_is(datum_string(d->rope_type), "default"))
        add_value(l, "scaling ", d->rope_type, "");
    add_value(l, "factor ", d->rope_factor, "");
    end_line(l, "rope");
    add_value(l, "", d->vocabulary, "");
    if (datum_is(d->tied, DATUM_BOOL))
        add(l, "output %s the embedding", d->tied->boolean ? "tied to" : "separate from");
    end_line(l, "vocabulary");

    for (size_t i = 0; i < s->towers.count; i++) {
        const tower *t = &s->towers.items[i];
        add_text(l, "", t->name, "");
        add_value(l, "", t->blocks, " blocks");
        add_value(l, "width ", t->width, "");
        add_value(l, "", t->heads, " heads");
        end_line(l, t->kind);
    }
}

static void write_special_tokens(line *l, const special_token_list *tokens) {
    const char *label = "special tokens";
    for (size_t i = 0; i < tokens->count; i++) {
        const special_token *t = &tokens->items[i];
        if (l->text.size > 60) {
            end_line(l, label);
            label = "";
        }
        add(l, "%s", t->role);
        if (t->id != UNKNOWN_COUNT)
            put_format(&l->text, " %" PRIu64, t->id);
        put_c(&l->text, t->text.data ? " " : "");
        put_abridged(&l->text, t->text, 40);
    }
    end_line(l, label);
}

static void write_tokenizer(line *l, const summary *s) {
    add_text(l, "", s->tokenizer, "");
    add_text(l, "pre-tokenizer ", s->pre_tokenizer, "");
    end_line(l, "tokenizer");
    write_special_tokens(l, &s->special_tokens);
    for (size_t i = 0; i < MIN_OF(s->templates.count, 4); i++) {
        const chat_template *t = &s->templates.items[i];
        if (s->templates.count > 1)
            add_text(l, "", t->name, "");
        add(l, "%s", plural(l->text.arena, utf8_length(t->text), "character"));
        add_text(l, "from ", str_of(t->origin), "");
        add(l, "%s tool support", template_supports_tools(t->text) ? "with" : "no");
        end_line(l, i == 0 ? "chat template" : "");
    }
    if (s->templates.count == 0 && s->tokenizer.data)
        report_fact(l->report, "chat template", STR("none"));
}

void write_summary_text(report *r, const summary *s) {
    line l = {r, {.arena = r->arena}};
    write_identity(&l, s);
    write_parameters(&l, s);
    write_quantization(&l, s);
    write_dimensions(&l, s);
    write_tokenizer(&l, s);
    add(&l, "%s", worded(r->arena, put_grouped, s->tensor_count));
    if (s->tensor_count > 0)
        add(&l, "%s", worded(r->arena, put_size, s->tensor_bytes));
    if (s->bits_per_weight.known)
        add(&l, "%.2f bits per weight", s->bits_per_weight.value);
    end_line(&l, "tensors");
}
