#include "analysis/fit.h"
#include "command/command.h"

typedef struct {
    fit one;
    fit_choice_list several; /* instead, if it isn't empty */
    fit_options options;
} fit_answer;

static const column fit_columns[] = {
    COLUMN(fit, context, UNIT_NONE),         COLUMN(fit, trained_context, UNIT_NONE),
    COLUMN(fit, weights_bytes, UNIT_NONE),   COLUMN(fit, draft_bytes, UNIT_NONE),
    COLUMN(fit, cache_bytes, UNIT_NONE),     COLUMN(fit, state_bytes, UNIT_NONE),
    COLUMN(fit, total_bytes, UNIT_NONE),     COLUMN(fit, fits, UNIT_NONE),
    COLUMN(fit, longest_context, UNIT_NONE),
};

static const column group_columns[] = {
    COLUMN(cache_group, kind, UNIT_NONE),   COLUMN(cache_group, layers, UNIT_NONE),
    COLUMN(cache_group, window, UNIT_NONE), COLUMN(cache_group, tokens, UNIT_NONE),
    COLUMN(cache_group, bytes, UNIT_NONE),
};

static const column point_columns[] = {
    COLUMN(fit_point, context, UNIT_NONE),
    COLUMN(fit_point, cache_bytes, UNIT_NONE),
    COLUMN(fit_point, working_bytes, UNIT_NONE),
    COLUMN(fit_point, total_bytes, UNIT_NONE),
};

static const column offload_columns[] = {
    COLUMN(offload, layers, UNIT_NONE),
    COLUMN(offload, gpu_layers, UNIT_NONE),
    COLUMN(offload, cpu_expert_layers, UNIT_NONE),
    COLUMN(offload, gpu_bytes, UNIT_NONE),
    COLUMN(offload, cpu_bytes, UNIT_NONE),
};

static const column choice_columns[] = {
    COLUMN(fit_choice, name, UNIT_NONE),
    COLUMN(fit_choice, source, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(fit_choice, context, UNIT_GROUPED),
    COLUMN(fit_choice, weights_bytes, UNIT_SIZE, .heading = "weights"),
    COLUMN(fit_choice, cache_bytes, UNIT_SIZE, .heading = "cache"),
    COLUMN(fit_choice, total_bytes, UNIT_SIZE, .heading = "total"),
    COLUMN(fit_choice, fits, UNIT_NONE),
    COLUMN(fit_choice, longest_context, UNIT_GROUPED, .heading = "longest context"),
    COLUMN(fit_choice, by_file_size, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(fit_choice, problem, UNIT_NONE, .shown = DATA_ONLY),
    COLUMN(fit_choice, working_bytes, UNIT_NONE, .shown = DATA_ONLY),
};

static const char *size_text(arena *a, uint64_t bytes) {
    return bytes == UNKNOWN_COUNT ? "unknown" : worded(a, put_size, bytes);
}

static void describe_size(report *r, const char *label, uint64_t bytes, const char *remark) {
    report_fact(r, label,
                str_format(r->arena, "%10s%s%s", size_text(r->arena, bytes), *remark ? "  " : "", remark));
}

static const char *group_text(arena *a, const cache_group *g) {
    builder b = {.arena = a};
    put_plural(&b, g->layers, str_format(a, "%s layer", g->kind).data);
    if (g->tokens != UNKNOWN_COUNT)
        put_format(&b, " of %s", plural(a, g->tokens, "token"));
    else if (g->bytes > 0)
        put_c(&b, ", in f32");
    return builder_str(&b).data;
}

static const char *cache_remark(arena *a, const fit *f, const char *types) {
    builder cache = {.arena = a};
    if (f->cache_bytes != f->state_bytes)
        put_format(&cache, "in %s", types);
    if (f->groups.count == 1) {
        put_separator(&cache, ": ");
        put_c(&cache, group_text(a, f->groups.items));
    }
    if (f->cache.layers.count > 0 &&
        datum_bool_or(datum_get(f->model->settings, "is_encoder_decoder"), false))
        put_c(&cache, ", without the attention to its input");
    return builder_str(&cache).data;
}

static void describe_context(report *r, const fit *f) {
    builder b = {.arena = r->arena};
    if (f->context == UNKNOWN_COUNT)
        return;
    put_plural(&b, f->context, "token");
    if (f->options.parallel > 1)
        put_format(&b, ", shared by %s", plural(r->arena, f->options.parallel, "sequence"));
    if (f->options.context == 0)
        put_c(&b, ": what it was trained for. --context changes it");
    else if (f->context / f->options.parallel > f->trained_context)
        put_format(&b, ": more than the %s it was trained for",
                   worded(r->arena, put_grouped, f->trained_context));
    report_fact(r, "context", builder_str(&b));
}

static void describe_sizes(report *r, const fit *f) {
    arena *a = r->arena;
    const char *keys = cache_type_name(f->cache.key_type), *values = cache_type_name(f->cache.value_type);
    const char *types = keys == values ? keys : str_format(a, "%s,%s", keys, values).data;
    REPORT(r, "cache_type", types);
    describe_size(r, "weights", f->weights_bytes,
                  f->draft_bytes ? str_format(a, "and %s more to draft with its prediction layers",
                                              size_text(a, f->draft_bytes))
                                       .data
                                 : "");
    describe_size(r, "cache", f->cache_bytes, cache_remark(a, f, types));
    for (size_t i = 0; i < f->groups.count && f->groups.count > 1; i++)
        report_fact(r, "",
                    str_format(a, "%10s  %s for %s", "", size_text(a, f->groups.items[i].bytes),
                               group_text(a, &f->groups.items[i])));
    describe_size(r, "working", f->working_bytes,
                  "an estimate for the runtime's buffers. --working changes it");
    describe_size(r, "total", f->total_bytes, "");
}

static void describe_verdict(report *r, const fit *f) {
    arena *a = r->arena;
    uint64_t memory = f->options.memory, total = f->total_bytes;
    const char *budget = size_text(a, memory);
    report_newline(r);
    if (!f->fits)
        report_line(r, STYLE_WARNING, "Whether it fits in %s can't be told.", budget);
    else if (f->fits->boolean)
        report_line(r, STYLE_GOOD, "It fits in %s, with %s to spare.", budget, size_text(a, memory - total));
    else if (total == UNKNOWN_COUNT)
        report_line(r, STYLE_ERROR, "It doesn't fit in %s.", budget);
    else
        report_line(r, STYLE_ERROR, "It doesn't fit in %s: it needs %s more.", budget,
                    size_text(a, total - memory));

    if (f->longest_context == 0)
        report_line(r, STYLE_PLAIN, "No context is short enough.");
    else if (f->longest_context != UNKNOWN_COUNT)
        report_line(
            r, STYLE_PLAIN, "The longest context that fits is %s%s.", plural(a, f->longest_context, "token"),
            f->longest_context / f->options.parallel == f->trained_context ? ", all that it was trained for"
                                                                           : "");
}

/* -np is always given, because llama-server would otherwise choose several sequences. */
static str llama_cpp_flags(arena *a, const fit *f) {
    builder b = {.arena = a};
    put_format(&b, "-ngl %" PRIu64, f->offload->gpu_layers);
    if (f->offload->cpu_expert_layers > 0)
        put_format(&b, " --n-cpu-moe %" PRIu64, f->offload->cpu_expert_layers);
    if (f->context != UNKNOWN_COUNT)
        put_format(&b, " -c %" PRIu64, f->context);
    put_format(&b, " -np %" PRIu64, f->options.parallel);
    if (f->options.cache_type)
        put_format(&b, " -ctk %s -ctv %s", cache_type_name(f->cache.key_type),
                   cache_type_name(f->cache.value_type));
    return builder_str(&b);
}

static void describe_offload(report *r, const fit *f) {
    arena *a = r->arena;
    const offload *o = f->offload;
    str flags = llama_cpp_flags(a, f);
    if (report_is_json(r)) {
        report_open(r, "llama_cpp", '{');
        REPORT(r, "flags", flags);
        report_record(r, offload_columns, COUNT_OF(offload_columns), o);
        report_close(r, '}');
    }
    report_text(r, STYLE_PLAIN, "With a GPU of that size, give llama.cpp: ");
    report_line(r, STYLE_BOLD, "%s", flags.data);
    report_text(r, STYLE_PLAIN, "That puts %" PRIu64 " of %s on it", o->gpu_layers,
                plural(a, o->layers, "layer"));
    if (o->cpu_expert_layers > 0)
        report_text(r, STYLE_PLAIN, ", less the experts of the first %" PRIu64, o->cpu_expert_layers);
    report_line(r, STYLE_PLAIN, " (%s), and leaves %s in main memory.", size_text(a, o->gpu_bytes),
                size_text(a, o->cpu_bytes));
}

static void describe_one(report *r, const fit *f) {
    report_record(r, fit_columns, COUNT_OF(fit_columns), f);
    describe_context(r, f);
    describe_sizes(r, f);
    REPORT(r, "doubtful", f->doubtful);
    REPORT(r, "unknown", f->unknowns);
    if (f->unknowns.count > 0)
        report_newline(r);
    for (size_t i = 0; i < f->unknowns.count; i++)
        report_line(r, STYLE_WARNING, "%s", f->unknowns.items[i].data);
    if (f->options.memory != UNKNOWN_COUNT)
        describe_verdict(r, f);
    if (f->offload)
        describe_offload(r, f);
    report_table(
        r, &(table){TABLE("cache", group_columns, f->groups.items, f->groups.count), .skip_text = true});
    report_table(r,
                 &(table){TABLE("curve", point_columns, f->curve.items, f->curve.count), .skip_text = true});
}

static text_style choice_style(const void *row) {
    return datum_bool_or(((const fit_choice *)row)->fits, true) ? STYLE_PLAIN : STYLE_DIM;
}

static uint64_t most_working(const fit_choice_list *all) {
    uint64_t most = 0;
    EACH (const fit_choice, c, *all)
        most = c->working_bytes == UNKNOWN_COUNT ? most : MAX_OF(most, c->working_bytes);
    return most;
}

static void describe_several(report *r, const fit_choice_list *all, const fit_options *o) {
    arena *a = r->arena;
    table t = {TABLE("choices", choice_columns, all->items, all->count), .style_of = choice_style};
    if (o->memory == UNKNOWN_COUNT && report_is_text(r))
        t.hidden = table_column_bit(&t, "fits") | table_column_bit(&t, "longest_context");
    report_table(r, &t);
    report_newline(r);
    const fit_choice *largest = NULL;
    EACH (const fit_choice, c, *all) {
        largest = datum_bool_or(c->fits, false) ? c : largest;
        if (c->problem && (c == all->items || !c[-1].problem || strcmp(c[-1].problem, c->problem) != 0))
            report_line(r, STYLE_WARNING, "%s", c->problem);
    }
    report_line(r, STYLE_PLAIN,
                "Each total includes up to %s of working memory, an estimate that --working changes.",
                size_text(a, most_working(all)));
    if (largest) {
        builder source = {.arena = a};
        put_shell_word(&source, str_of(largest->source));
        report_line(r, STYLE_GOOD, "The largest that fits in %s is %s", size_text(a, o->memory),
                    builder_str(&source).data);
    } else if (o->memory != UNKNOWN_COUNT) {
        report_line(r, STYLE_ERROR, "None is known to fit in %s. Name one to see what part of it does.",
                    size_text(a, o->memory));
    }
}

static void describe(report *r, const void *opaque) {
    const fit_answer *answer = opaque;
    REPORT(r, "parallel", answer->options.parallel);
    uint64_t working = answer->several.count > 0 ? most_working(&answer->several) : answer->one.working_bytes;
    REPORT(r, "working_bytes", working);
    REPORT(r, "memory_bytes", answer->options.memory);
    if (answer->several.count > 0)
        describe_several(r, &answer->several, &answer->options);
    else
        describe_one(r, &answer->one);
}

/* A folder or repository that holds several models opens as none of them. */
static assay_status open_one_or_fit_several(request *q, fit_answer *answer, assay_error *err) {
    const char *source = q->operands[0].text;
    source_place place;
    TRY(source_resolve(q->arena, source, &q->source, &place, err));
    assay_status status = model_open_at(q->arena, source, place, &q->source, &q->subject, err);
    if (status != ASSAY_NOT_FOUND || place.file || q->source.variant)
        return status;
    assay_error as_one = *err;
    TRY(fit_choices(q->arena, place.store, &q->source, &answer->options, &answer->several, err));
    *err = as_one;
    return answer->several.count > 0 ? ASSAY_OK : status;
}

static assay_status run(request *q, const void *options, const void **out, assay_error *err) {
    fit_answer *answer = NEW(q->arena, fit_answer);
    *out = answer;
    answer->options = *(const fit_options *)options;
    if (q->operands[0].model)
        q->subject = q->operands[0].model->model;
    else
        TRY(open_one_or_fit_several(q, answer, err));
    if (!q->subject)
        return ASSAY_OK;
    TRY(model_require_readable(q->arena, q->subject, err));
    TRY(fit_model(q->arena, q->subject, options, &answer->one, err));
    if (answer->one.doubtful)
        request_message(q, "%s: the size of the cache comes from settings in which `assay check` finds fault",
                        q->subject->source);
    return ASSAY_OK;
}

static const option options[] = {
    OPTION(COUNT, fit_options, context, "context", "TOKENS",
           "the context of all sequences together, such as 32k (default: the trained one)"),
    OPTION(COUNT, fit_options, parallel, "parallel", "N",
           "how many sequences share the context (default: 1)"),
    OPTION(TEXT, fit_options, cache_type, "cache-type", "TYPE[,TYPE]",
           "of cached keys and values: f16 (default), q8_0, q4_0, fp8 and others"),
    OPTION(SIZE, fit_options, memory, "memory", "SIZE", "a budget to judge by, such as 24GiB"),
    OPTION(SIZE, fit_options, working, "working", "SIZE",
           "the allowance for the runtime's buffers (default: an estimate from the model)"),
    OPTION(TEXT, fit_options, arch_file, "arch-file", "FILE",
           "rules for an architecture that isn't built in"),
    END_OF_OPTIONS,
};

const command fit_command = {
    .info = {"fit", "SRC", "the memory for weights and cache, and what fits a budget",
             "assay fit model.gguf --context 32k --memory 24GiB\n"
             "assay fit ./model --context 128k --parallel 4 --cache-type fp8\n"
             "assay fit unsloth/Qwen3-30B-A3B-GGUF --context 16k --memory 16GiB",
             1, 1, true},
    .options = options,
    .options_size = sizeof(fit_options),
    .defaults = &(const fit_options)DEFAULT_FIT_OPTIONS,
    .run = run,
    .describe = describe,
};
