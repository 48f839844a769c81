#include "analysis/fit.h"

#include "base/checked.h"
#include "base/sort.h"

#define CURVE_STEPS 32
#define MAX_GROUPS 16
#define TOO_LARGE "the settings call for more bytes than 64 bits can count"

static void note_unknown(arena *a, fit *f, const char *what, const char *why) {
    PUSH(a, f->unknowns, str_format(a, "The size of the %s is unknown: %s.", what, why));
}

static void size_weights(arena *a, fit *f) {
    const model *m = f->model;
    uint64_t stored = model_tensor_bytes(m);
    const char *why = m->partial                ? "not all of their files were read"
                      : m->tensors.count == 0   ? "there are none here"
                      : stored == UNKNOWN_COUNT ? "a tensor has a type of unknown size"
                                                : NULL;
    f->draft_bytes = why ? 0 : draft_bytes(a, m);
    f->weights_bytes = why ? UNKNOWN_COUNT : stored - f->draft_bytes;
    if (why)
        note_unknown(a, f, "weights", why);
}

/* NULL if the layout tells all that the model keeps. */
static const char *why_cache_is_unknown(arena *a, const model *m, const layout *l, const datum *blocks) {
    str architecture = model_architecture(m);
    if (m->kind != KIND_MODEL && m->kind != KIND_SETTINGS)
        return str_format(a, "this %s is not a language model", model_kind_name(m->kind)).data;
    if (!architecture.data)
        return "no architecture is stated";
    if (!l->has_rules || (l->caches.count == 0 && l->unknown_types.count > 0))
        return str_format(a, "there are no rules for %.*s, which --arch-file can supply",
                          STR_ARG(l->has_rules ? l->unknown_types.items[0] : architecture))
            .data;
    if (l->stopped || l->abridged)
        return "the settings call for far more than is stored";
    EACH (const problem, p, l->problems)
        if (p->rule == &rule_no_size)
            return p->name.data;
    if (l->caches.count == 0 && datum_count_or(blocks, 1) == 0)
        return "the settings state no layers";
    if (l->caches.count == 0 && class_generates_text(model_class(m))) /* an encoder rightly has none */
        return str_format(a, "the rules for %.*s don't describe it", STR_ARG(architecture)).data;
    return NULL;
}

static cache_group group_of(const fit *f, const layer_cache *c) {
    cache_group g = {"recurrent", 1, UNKNOWN_COUNT, UNKNOWN_COUNT,
                     cache_layer_bytes(&f->cache, c, f->context)};
    if (c->shared) {
        g.kind = "shared";
    } else if (c->keys > 0) {
        g.kind = c->window ? "sliding" : c->latent ? "latent" : "full";
        g.window = c->window ? c->window : UNKNOWN_COUNT;
        g.tokens = cache_cells(&f->cache, f->context, c->window);
    }
    return g;
}

/* A layer with two caches of one kind counts once. */
static void group_layers(arena *a, fit *f) {
    uint64_t last_layers[MAX_GROUPS] = {0};
    EACH (const layer_cache, c, f->cache.layers) {
        cache_group one = group_of(f, c);
        size_t at = 0;
        while (at < f->groups.count &&
               (strcmp(f->groups.items[at].kind, one.kind) != 0 || f->groups.items[at].window != one.window))
            at++;
        if (at == MAX_GROUPS) {
            f->groups.count = 0;
            return;
        }
        if (at == f->groups.count) {
            PUSH(a, f->groups, one);
        } else {
            f->groups.items[at].layers += c->layer != last_layers[at];
            f->groups.items[at].bytes += one.bytes;
        }
        last_layers[at] = c->layer;
    }
}

static const char *why_size_is_unknown(const fit *f) {
    uint64_t for_one_token = cache_bytes(&f->cache, 1);
    if (for_one_token == UNKNOWN_COUNT || (for_one_token == 0 && f->cache.layers.count > 0))
        return "a setting that it depends on is absent or unusable";
    if (cache_bytes(&f->cache, f->context) != UNKNOWN_COUNT)
        return NULL;
    return f->context == UNKNOWN_COUNT ? "the settings state no usable context length, so give --context"
                                       : TOO_LARGE;
}

static assay_status size_cache(arena *a, fit *f, const datum *blocks, assay_error *err) {
    rulebook *book;
    layout l;
    TRY(rulebook_open(a, f->options.arch_file, &book, err));
    TRY(layout_match(a, book, f->model, &(match_options){0}, &l, err));
    const char *why = why_cache_is_unknown(a, f->model, &l, blocks);
    f->cache.layers = why ? (cache_list){0} : l.caches;
    if (cache_verify_types(&f->cache, err) != ASSAY_OK)
        return FAIL(err, ASSAY_USAGE, "%s: %s", f->model->source, err->message);
    why = why ? why : why_size_is_unknown(f);
    if (why) {
        note_unknown(a, f, "cache", why);
        f->cache_bytes = f->state_bytes = UNKNOWN_COUNT;
        return ASSAY_OK;
    }
    f->cache_bytes = cache_bytes(&f->cache, f->context);
    EACH (const layer_cache, c, f->cache.layers)
        f->state_bytes += cache_state_bytes(&f->cache, c);
    f->doubtful = l.problems.count > 0;
    group_layers(a, f);
    return ASSAY_OK;
}

static fit_point sizes_at(const fit *f, uint64_t context) {
    bool has_cache = f->cache_bytes != UNKNOWN_COUNT;
    fit_point p = {context, has_cache ? cache_bytes(&f->cache, context) : UNKNOWN_COUNT, f->options.working};
    if (p.working_bytes == UNKNOWN_COUNT)
        p.working_bytes = working_estimate(&f->batch, has_cache ? cache_most_cells(&f->cache, context) : 0);
    p.total_bytes = count_add(count_add(f->weights_bytes, p.cache_bytes), p.working_bytes);
    return p;
}

static uint64_t known_or_zero(uint64_t count) {
    return count == UNKNOWN_COUNT ? 0 : count;
}

/* The longest context worth considering. */
static uint64_t context_limit(const fit *f) {
    uint64_t trained = known_or_zero(f->trained_context) * f->options.parallel;
    return MIN_OF(MAX_OF(trained, known_or_zero(f->context)), MAX_CONTEXT);
}

static uint64_t longest_context(const fit *f) {
    uint64_t fitting = 0, beyond = context_limit(f) + 1;
    if (beyond == 1)
        return UNKNOWN_COUNT;
    while (beyond - fitting > 1) {
        uint64_t middle = fitting + (beyond - fitting) / 2;
        *(sizes_at(f, middle).total_bytes <= f->options.memory ? &fitting : &beyond) = middle;
    }
    return fitting;
}

/* What is known may settle the matter even if the total is not. */
static void judge(arena *a, fit *f) {
    fit_point sizes = sizes_at(f, f->context);
    f->working_bytes = sizes.working_bytes;
    f->total_bytes = sizes.total_bytes;
    uint64_t least = count_add(count_add(known_or_zero(f->weights_bytes), known_or_zero(f->cache_bytes)),
                               f->working_bytes);
    bool has_budget = f->options.memory != UNKNOWN_COUNT, known = f->total_bytes != UNKNOWN_COUNT;
    bool within = least <= f->options.memory;
    f->fits = has_budget && (known || !within) ? datum_keep(a, datum_of_bool(within)) : NULL;
    f->longest_context = has_budget && known ? longest_context(f) : UNKNOWN_COUNT;
}

/* Even steps, the context that was asked for, and the bends where sliding layers stop growing. */
static void draw_curve(arena *a, fit *f) {
    uint64_t limit = context_limit(f), contexts[CURVE_STEPS + MAX_GROUPS + 2] = {known_or_zero(f->context)};
    size_t count = 1;
    for (uint64_t step = 0; step <= CURVE_STEPS; step++)
        contexts[count++] = limit * step / CURVE_STEPS;
    EACH (const cache_group, g, f->groups)
        if (g->window != UNKNOWN_COUNT)
            contexts[count++] = MIN_OF(cache_knee(&f->cache, g->window), limit);
    sort_stable(a, contexts, count, sizeof *contexts, compare_u64, NULL);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || contexts[i] != contexts[i - 1])
            PUSH(a, f->curve, sizes_at(f, contexts[i]));
}

static assay_status verify_options(const fit_options *o, assay_error *err) {
    if (o->context > MAX_CONTEXT)
        return FAIL(err, ASSAY_USAGE, "--context can be at most %" PRIu64, MAX_CONTEXT);
    if (o->parallel == 0 || o->parallel > MAX_SEQUENCES)
        return FAIL(err, ASSAY_USAGE, "--parallel must be from 1 to %d", MAX_SEQUENCES);
    if (o->context > 0 && o->context < o->parallel)
        return FAIL(err, ASSAY_USAGE,
                    "--context is shared among the sequences, so it can't be below --parallel");
    return ASSAY_OK;
}

assay_status fit_model(arena *a, const model *m, const fit_options *options, fit *out, assay_error *err) {
    TRY(verify_options(options, err));
    dimensions stated = dimensions_read(a, m);
    uint64_t trained = datum_count_or(stated.context, 0);
    *out = (fit){m, *options, {.sequences = options->parallel, .like_llama_cpp = model_is_gguf(m)}};
    out->batch = batch_sizes_of(&stated);
    out->trained_context = trained > 0 && trained <= MAX_CONTEXT ? trained : UNKNOWN_COUNT;
    out->context = options->context ? options->context : out->trained_context;
    TRY(cache_choose_types(&out->cache, options->cache_type, err));
    size_weights(a, out);
    TRY(size_cache(a, out, stated.blocks, err));
    judge(a, out);
    if (out->total_bytes == UNKNOWN_COUNT && out->unknowns.count == 0)
        note_unknown(a, out, "whole", TOO_LARGE);
    if (out->cache_bytes != UNKNOWN_COUNT)
        draw_curve(a, out);
    if (model_is_gguf(m) && options->memory != UNKNOWN_COUNT && out->total_bytes != UNKNOWN_COUNT)
        out->offload = offload_plan(a, m, &out->cache, out->context,
                                    options->memory - MIN_OF(out->working_bytes, options->memory));
    return ASSAY_OK;
}

fit fit_with_weights(arena *a, const fit *f, uint64_t weights_bytes) {
    fit other = *f;
    other.weights_bytes = weights_bytes;
    other.curve.count = 0;
    other.offload = NULL;
    judge(a, &other);
    return other;
}
