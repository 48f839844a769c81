#include "analysis/damage.h"
#include "base/unicode.h"
#include "command/info_text.h"
#include "command/listings.h"

typedef struct {
    bool metadata, tensors;
} info_options;

typedef struct {
    summary summary;
    summary *components;
    damage_list damage;
    const metadata_view *metadata;
    listing *tensors;
} info;

static const column summary_columns[] = {
    COLUMN(summary, name, UNIT_NONE),
    COLUMN(summary, format, UNIT_NONE),
    COLUMN(summary, kind, UNIT_NONE),
    COLUMN(summary, architecture, UNIT_NONE),
    COLUMN(summary, classes, UNIT_NONE),
    COLUMN(summary, base_models, UNIT_NONE),
    COLUMN(summary, parameters, UNIT_NONE),
    COLUMN(summary, active_parameters, UNIT_NONE),
    COLUMN(summary, tensor_count, UNIT_NONE),
    COLUMN(summary, tensor_bytes, UNIT_NONE),
    COLUMN(summary, bits_per_weight, UNIT_NONE),
    COLUMN(summary, dtype, UNIT_NONE),
    COLUMN(summary, file_type, UNIT_NONE),
    COLUMN(summary, gguf_version, UNIT_NONE),
    COLUMN(summary, files, UNIT_NONE),
    COLUMN(summary, files_expected, UNIT_NONE),
    COLUMN(summary, file_bytes, UNIT_NONE),
    COLUMN(summary, header_bytes, UNIT_NONE),
    COLUMN(summary, missing_bytes, UNIT_NONE),
    COLUMN(summary, tokenizer, UNIT_NONE),
    COLUMN(summary, pre_tokenizer, UNIT_NONE),
    COLUMN(summary, tokenizer_length, UNIT_NONE),
    COLUMN(summary, adapter_type, UNIT_NONE),
    COLUMN(summary, adapter_rank, UNIT_NONE),
    COLUMN(summary, adapter_alpha, UNIT_NONE),
};

static const column dimension_columns[] = {
    COLUMN(dimensions, context, UNIT_NONE),        COLUMN(dimensions, blocks, UNIT_NONE),
    COLUMN(dimensions, encoder_blocks, UNIT_NONE), COLUMN(dimensions, width, UNIT_NONE),
    COLUMN(dimensions, feed_forward, UNIT_NONE),   COLUMN(dimensions, heads, UNIT_NONE),
    COLUMN(dimensions, kv_heads, UNIT_NONE),       COLUMN(dimensions, head_size, UNIT_NONE),
    COLUMN(dimensions, experts, UNIT_NONE),        COLUMN(dimensions, experts_used, UNIT_NONE),
    COLUMN(dimensions, expert_width, UNIT_NONE),   COLUMN(dimensions, vocabulary, UNIT_NONE),
    COLUMN(dimensions, sliding_window, UNIT_NONE), COLUMN(dimensions, rope_base, UNIT_NONE),
    COLUMN(dimensions, rope_type, UNIT_NONE),      COLUMN(dimensions, rope_factor, UNIT_NONE),
    COLUMN(dimensions, activation, UNIT_NONE),     COLUMN(dimensions, layer_kinds, UNIT_NONE),
    COLUMN(dimensions, tied, UNIT_NONE),
};

static const column quantization_columns[] = {
    COLUMN(quant_config, where, UNIT_NONE),      COLUMN(quant_config, method, UNIT_NONE),
    COLUMN(quant_config, format, UNIT_NONE),     COLUMN(quant_config, bits, UNIT_NONE),
    COLUMN(quant_config, group_size, UNIT_NONE), COLUMN(quant_config, activation_bits, UNIT_NONE),
    COLUMN(quant_config, status, UNIT_NONE),     COLUMN(quant_config, version, UNIT_NONE),
    COLUMN(quant_config, exclusions, UNIT_NONE), COLUMN(quant_config, layers, UNIT_NONE),
};

static const column tower_columns[] = {
    COLUMN(tower, kind, UNIT_NONE),  COLUMN(tower, name, UNIT_NONE),  COLUMN(tower, blocks, UNIT_NONE),
    COLUMN(tower, width, UNIT_NONE), COLUMN(tower, heads, UNIT_NONE),
};

static const column token_columns[] = {
    COLUMN(special_token, role, UNIT_NONE),
    COLUMN(special_token, id, UNIT_NONE),
    COLUMN(special_token, text, UNIT_NONE),
    COLUMN(special_token, origin, UNIT_NONE),
};

static const column type_columns[] = {
    COLUMN(type_share, name, UNIT_NONE, .heading = "type"),
    COLUMN(type_share, count, UNIT_GROUPED, .heading = "weights"),
    COLUMN(type_share, parameters, UNIT_ROUNDED),
    COLUMN(type_share, bytes, UNIT_SIZE, .heading = "size"),
    COLUMN(type_share, share, UNIT_PERCENT),
};

static void describe_templates(report *r, const template_list *templates) {
    report_open(r, "chat_templates", '[');
    for (size_t i = 0; i < templates->count; i++) {
        const chat_template *t = &templates->items[i];
        size_t characters = utf8_length(t->text);
        bool tools = template_supports_tools(t->text);
        report_open(r, NULL, '{');
        REPORT(r, "name", t->name);
        REPORT(r, "origin", t->origin);
        REPORT(r, "characters", characters);
        REPORT(r, "tools", tools);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void describe_data(report *r, const summary *s) {
    report_record(r, summary_columns, COUNT_OF(summary_columns), s);
    REPORT(r, "location", s->model->store->location);
    report_open(r, "dimensions", '{');
    report_record(r, dimension_columns, COUNT_OF(dimension_columns), &s->dimensions);
    report_close(r, '}');
    if (s->model->quantization.where) {
        report_open(r, "quantization", '{');
        report_record(r, quantization_columns, COUNT_OF(quantization_columns), &s->model->quantization);
        report_close(r, '}');
    }
    report_table(r, &(table){TABLE("towers", tower_columns, s->towers.items, s->towers.count)});
    report_table(r, &(table){TABLE("special_tokens", token_columns, s->special_tokens.items,
                                   s->special_tokens.count)});
    describe_templates(r, &s->templates);
}

static void describe_summary(report *r, const summary *s) {
    report_is_text(r) ? write_summary_text(r, s) : describe_data(r, s);
    report_table(r, &(table){TABLE("types", type_columns, s->types.items, s->types.count), .indent = "  "});
}

static void describe_components(report *r, const info *answer) {
    static const column columns[] = {
        COLUMN(summary, name, UNIT_NONE, .heading = "component"),
        COLUMN(summary, architecture, UNIT_NONE),
        COLUMN(summary, parameters, UNIT_ROUNDED),
        COLUMN(summary, tensor_count, UNIT_GROUPED, .heading = "tensors"),
        COLUMN(summary, tensor_bytes, UNIT_SIZE, .heading = "size"),
    };
    size_t count = answer->summary.model->components.count;
    report_newline(r);
    report_table(r, &(table){TABLE(NULL, columns, answer->components, count), .indent = "  "});
    report_open(r, "components", '[');
    for (size_t i = 0; i < count && report_is_json(r); i++) {
        report_open(r, NULL, '{');
        describe_summary(r, &answer->components[i]);
        report_close(r, '}');
    }
    report_close(r, ']');
}

static void describe(report *r, const void *given) {
    const info *answer = given;
    describe_summary(r, &answer->summary);
    if (answer->summary.model->kind == KIND_PIPELINE)
        describe_components(r, answer);
    for (size_t i = 0; i < answer->damage.count; i++) {
        const damage *d = &answer->damage.items[i];
        if (i == 0)
            report_newline(r);
        report_text(r, d->rule->severity == SEVERITY_ERROR ? STYLE_ERROR : STYLE_WARNING, "%s", d->severity);
        report_line(r, STYLE_PLAIN, "  %s", d->message.data);
    }
    if (answer->metadata) {
        report_newline(r);
        describe_metadata(r, answer->metadata);
    }
    if (answer->tensors) {
        report_newline(r);
        describe_listing(r, answer->tensors);
    }
}

static assay_status run(request *q, const void *given, const void **answer, assay_error *err) {
    const info_options *options = given;
    arena *a = q->arena;
    const model *m;
    info *result = NEW(a, info);
    *answer = result;
    q->shows_damage = true;
    TRY(request_model(q, 0, &m, err));
    TRY(summarize(a, m, &result->summary, err));
    result->damage = damage_of(a, m, SEVERITY_WARNING);
    result->components = NEW_ARRAY(a, summary, m->components.count);
    for (size_t i = 0; i < m->components.count; i++)
        result->components[i] = summarize_headers(a, m->components.items[i]);
    if (options->metadata)
        result->metadata = metadata_view_make(a, m, NULL);
    if (!options->tensors)
        return ASSAY_OK;
    result->tensors = NEW(a, listing);
    return list_tensors(a, m, &(listing_options){.sort = ORDER_NAME}, result->tensors, err);
}

static const option options[] = {
    OPTION(FLAG, info_options, metadata, "metadata", NULL,
           "append every setting, as `assay meta` lists them"),
    OPTION(FLAG, info_options, tensors, "tensors", NULL, "append every tensor, by name"),
    END_OF_OPTIONS,
};

const command info_command = {
    .info = {"info", "SRC...", "what a checkpoint is, on one screen (the default command)",
             "assay model.gguf\n"
             "assay info ./model --variant fp16\n"
             "assay info *.gguf --csv",
             1, 1, true},
    .options = options,
    .options_size = sizeof(info_options),
    .run = run,
    .describe = describe,
};
