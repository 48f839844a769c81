#include "analysis/diff/diff.h"

#include "analysis/diff/settings.h"
#include "model/names.h"

#define MAX_LAYERS_CHARTED 4096

static bool is_chosen(const diff_options *options, str name) {
    return !options->match || glob_matches(options->match, name);
}

static void measure_row(diff_row *row, const comparison *c) {
    static const maybe_real zero = {0, true}, one = {1, true};
    const distance *d = &c->distance;
    bool identical =
        c->how == COMPARED_SAME_BYTES || (c->how == COMPARED_VALUES && d->max_abs == 0 && d->non_finite == 0);
    row->state = identical ? PAIR_IDENTICAL : c->how == COMPARED_NOT ? PAIR_INCOMPARABLE : PAIR_CHANGED;
    if (identical) {
        row->max_abs = row->rmse = row->relative = zero;
        row->cosine = one;
        row->non_finite = 0;
    } else if (c->how == COMPARED_VALUES) {
        row->max_abs = (maybe_real){d->max_abs, d->count > 0};
        row->rmse = distance_rmse(d);
        row->relative = distance_relative(d);
        row->cosine = distance_cosine(d);
        row->non_finite = d->non_finite;
    } else {
        row->note = c->undecodable;
    }
}

diff_row diff_row_at(const diff *d, size_t index) {
    static const char *const words[] = {"identical", "changed", "reshaped", "not comparable", "not read"};
    static const datum yes = {DATUM_BOOL, .boolean = true}, no = {DATUM_BOOL, .boolean = false};
    const pair *p = &d->pairs[d->rows.items[index]];
    const comparison *c = d->results ? &d->results[d->rows.items[index]] : NULL;
    diff_row row = {
        .name = p->a->name,
        .name_b = p->b->name,
        .type_a = weight_type_name(p->a),
        .type_b = weight_type_name(p->b),
        .shape_a = p->a->shape,
        .shape_b = p->b->shape,
        .state = p->reshaped       ? PAIR_RESHAPED
                 : p->incomparable ? PAIR_INCOMPARABLE
                                   : PAIR_UNREAD,
        .non_finite = UNKNOWN_COUNT,
        .note = p->incomparable,
    };
    row.retyped = row.type_a != row.type_b && strcmp(row.type_a, row.type_b) != 0;
    if (c && c->wanted)
        measure_row(&row, c);
    row.status = words[row.state];
    row.identical = row.state == PAIR_IDENTICAL ? &yes : row.state <= PAIR_RESHAPED ? &no : NULL;
    return row;
}

/* The error of a layer is that of its changed weights, since equal ones may never have been decoded. */
static void chart_layers(arena *a, const pairing *p, const comparison *results, diff *out) {
    LIST(distance) layers = {0};
    distance all = {0};
    for (size_t i = 0; i < p->pairs.count; i++) {
        uint64_t layer = name_layer(p->pairs.items[i].a->name);
        while (results[i].wanted && layer < MAX_LAYERS_CHARTED && layers.count <= layer)
            PUSH(a, layers, (distance){0});
        if (results[i].distance.max_abs == 0)
            continue;
        distance_merge(&all, &results[i].distance);
        if (layer < layers.count)
            distance_merge(&layers.items[layer], &results[i].distance);
    }
    out->relative = distance_relative(&all);
    for (size_t i = 0; i < layers.count; i++) {
        maybe_real relative =
            layers.items[i].max_abs > 0 ? distance_relative(&layers.items[i]) : (maybe_real){0, true};
        PUSH(a, out->layers, (layer_change){i, relative});
    }
}

static void list_leftovers(arena *a, const pairing *p, const diff_options *options, diff *out) {
    for (size_t side = 0; side < 2; side++) {
        /* A tensor may be in a shard of the other that was not read. */
        str_list *leftovers = p->models[1 - side]->partial ? &out->unpaired[side] : &out->only_in[side];
        for (size_t i = 0; i < p->models[side]->weights.count; i++)
            if (!p->taken[side][i] && is_chosen(options, p->models[side]->weights.items[i].name))
                PUSH(a, *leftovers, p->models[side]->weights.items[i].name);
        for (size_t i = 0; i < p->unknown[side].count; i++)
            if (is_chosen(options, p->unknown[side].items[i]))
                PUSH(a, out->unpaired[side], p->unknown[side].items[i]);
    }
    bool partial = p->models[0]->partial || p->models[1]->partial;
    out->why_unpaired = partial ? "their counterparts may be in shards that were not read" : p->why_unknown;
    out->incomplete |= partial && out->unpaired[0].count + out->unpaired[1].count > 0;
}

static void list_unread(arena *a, const model *m, char side, const diff_options *options, diff *out) {
    if (m->partial && !(side == 'A' && options->single))
        PUSH(a, out->unread, str_format(a, "%s weights of %c", m->format ? "some" : "the", side));
    for (size_t i = 0; i < m->documents.count && !options->match; i++) {
        const document *d = &m->documents.items[i];
        if (!d->value && str_ends(str_of(d->file), ".json"))
            PUSH(a, out->unread, str_format(a, "%s of %c", d->file, side));
    }
}

static void choose_rows(arena *a, const pairing *p, const diff_options *options, diff *out) {
    out->pairs = p->pairs.items;
    RESERVE(a, out->rows, p->pairs.count);
    for (size_t i = 0; i < p->models[0]->weights.count; i++) {
        size_t at = p->pair_of[i] - 1;
        if (at != NOT_FOUND &&
            (is_chosen(options, out->pairs[at].a->name) || is_chosen(options, out->pairs[at].b->name)))
            PUSH(a, out->rows, at);
    }
}

static assay_status compare_values(arena *a, const pairing *p, uint64_t threads, diff *out,
                                   assay_error *err) {
    comparison *results = NEW_ARRAY(a, comparison, p->pairs.count);
    out->results = results;
    EACH (const size_t, at, out->rows)
        results[*at].wanted = !out->pairs[*at].reshaped && !out->pairs[*at].incomparable;
    TRY(compare_pairs(a, p, threads, results, err));
    EACH (const size_t, at, out->rows)
        out->incomplete |= results[*at].cut_off;
    chart_layers(a, p, results, out);
    return ASSAY_OK;
}

static assay_status compare_tensors(arena *a, const pairing *p, const diff_options *options, diff *out,
                                    assay_error *err) {
    choose_rows(a, p, options, out);
    if (!options->headers)
        TRY(compare_values(a, p, options->threads, out, err));
    for (size_t i = 0; i < out->rows.count; i++) {
        diff_row row = diff_row_at(out, i);
        out->in_state[row.state]++;
        out->retyped += row.retyped;
    }
    return ASSAY_OK;
}

assay_status diff_models(arena *a, const model *first, const model *second, const diff_options *options,
                         diff *out, assay_error *err) {
    pairing p;
    setting_changes settings = {0};
    TRY(pair_models(a, first, second, options->arch_file, &p, err));
    *out = (diff){.across_formats = p.across_formats, .first = first};
    list_unread(a, first, 'A', options, out);
    list_unread(a, second, 'B', options, out);
    if (!options->match)
        TRY(compare_settings(a, first, second, &settings, &out->unread, err));
    for (size_t i = 0; i < settings.count; i++) {
        setting_changes *kind = settings.items[i].bookkeeping ? &out->bookkeeping : &out->settings;
        PUSH(a, *kind, settings.items[i]);
    }
    list_leftovers(a, &p, options, out);
    TRY(compare_tensors(a, &p, options, out, err));

    /* A conversion has to choose its own types, so there only the values tell whether it is faithful. */
    size_t retyped = out->across_formats && !options->headers ? 0 : out->retyped;
    out->differs = out->settings.count + out->only_in[0].count + out->only_in[1].count + retyped +
                       out->in_state[PAIR_CHANGED] + out->in_state[PAIR_RESHAPED] >
                   0;
    size_t unknown = out->in_state[PAIR_INCOMPARABLE] + out->unpaired[0].count + out->unpaired[1].count;
    if (options->match && out->rows.count + unknown + out->unread.count == 0 && !out->differs)
        return FAIL(err, ASSAY_NOT_FOUND, "no tensor of %s or %s matches %s", first->source, second->source,
                    options->match);
    out->incomplete |= out->unread.count > 0;
    out->incomplete |= unknown > 0 && out->in_state[PAIR_INCOMPARABLE] == out->rows.count;
    return ASSAY_OK;
}
