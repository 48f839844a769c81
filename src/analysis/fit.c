#include "analysis/fit.h"

#include "base/checked.h"
#include "base/sort.h"
#include "model/dimensions.h"

#define CURVE_STEPS 32
#define MAX_GROUPS 16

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

/* An encoder rightly has no cache, but a model that writes text has one even if its rules don't say so. */
static bool generates_text(const model *m) {
    str class = datum_string(datum_at(datum_get(m->settings, "architectures"), 0));
    return str_ends(class, "CausalLM") || str_ends(class, "Generation") || str_ends(class, "LMHeadModel");
}

/* NULL if the layout tells all that the model keeps. */
static const char *why_cache_is_unknown(arena *a, const model *m, const layout *l) {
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
    if (l->caches.count == 0 && generates_text(m))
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
    for (size_t layer = 0; layer < f->cache.count; layer++) {
        const layer_cache *c = &f->cache.layers[layer];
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

static assay_status size_cache(arena *a, fit *f, assay_error *err) {
    rulebook *book;
    layout l;
    TRY(rulebook_open(a, f->options.arch_file, &book, err));
    TRY(layout_match(a, book, f->model, &(match_options){0}, &l, err));
    const char *why = why_cache_is_unknown(a, f->model, &l);
    f->cache.layers = l.caches.items;
    f->cache.count = why ? 0 : l.caches.count;
    if (cache_verify_types(&f->cache, err) != ASSAY_OK)
        return FAIL(err, ASSAY_USAGE, "%s: %s", f->model->source, err->message);
    if (!why && cache_bytes(&f->cache, f->context) == UNKNOWN_COUNT)
        why = cache_bytes(&f->cache, 1) != UNKNOWN_COUNT && f->context == UNKNOWN_COUNT
                  ? "the settings state no context length, so give --context"
                  : "a setting that it depends on is absent or unusable";
    if (why) {
        note_unknown(a, f, "cache", why);
        f->cache_bytes = f->state_bytes = UNKNOWN_COUNT;
        return ASSAY_OK;
    }
    f->cache_bytes = cache_bytes(&f->cache, f->context);
    for (size_t i = 0; i < f->cache.count; i++)
        f->state_bytes += cache_state_bytes(&f->cache, &f->cache.layers[i]);
    f->doubtful = l.problems.count > 0;
    group_layers(a, f);
    return ASSAY_OK;
}

static uint64_t total_with(const fit *f, uint64_t cache) {
    return count_add(count_add(f->weights_bytes, cache), f->options.working);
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
        *(total_with(f, cache_bytes(&f->cache, middle)) <= f->options.memory ? &fitting : &beyond) = middle;
    }
    return fitting;
}

/* What is known may settle the matter even if the total is not. */
static void judge(arena *a, fit *f) {
    uint64_t least = count_add(count_add(known_or_zero(f->weights_bytes), known_or_zero(f->cache_bytes)),
                               f->options.working);
    f->total_bytes = total_with(f, f->cache_bytes);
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
    for (size_t i = 0; i < count; i++) {
        uint64_t cache = cache_bytes(&f->cache, contexts[i]);
        if (i == 0 || contexts[i] != contexts[i - 1])
            PUSH(a, f->curve, (fit_point){contexts[i], cache, total_with(f, cache)});
    }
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
    uint64_t trained = datum_count_or(dimensions_read(a, m).context, 0);
    *out = (fit){m, *options, {.sequences = options->parallel, .like_llama_cpp = model_is_gguf(m)}};
    out->trained_context = trained > 0 && trained <= MAX_CONTEXT ? trained : UNKNOWN_COUNT;
    out->context = options->context ? options->context : out->trained_context;
    TRY(cache_choose_types(&out->cache, options->cache_type, err));
    size_weights(a, out);
    TRY(size_cache(a, out, err));
    judge(a, out);
    if (out->cache_bytes != UNKNOWN_COUNT)
        draw_curve(a, out);
    if (model_is_gguf(m) && options->memory != UNKNOWN_COUNT && out->total_bytes != UNKNOWN_COUNT)
        out->offload = offload_plan(a, m, &out->cache, out->context,
                                    options->memory - MIN_OF(options->working, options->memory));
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
