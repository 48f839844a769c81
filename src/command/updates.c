#include "command/updates.h"

#include <math.h>

#include "analysis/updates.h"
#include "base/sort.h"

#define LEADERS_SHOWN 3

struct updates_view {
    const model *model, *base;
    adapter lora;
    update_list updates;
    size_t measured, zero, not_finite, related, unscaled;
    bool has_experts, has_magnitudes;
};

static void tally(updates_view *v, const update *u) {
    v->measured += u->l2.known;
    v->zero += u->l2.known && u->l2.value == 0;
    v->not_finite += u->l2.known && !isfinite(u->l2.value);
    v->related += u->relative.known;
    v->unscaled += u->l2.known && !u->scale.known;
    v->has_experts |= u->pair->experts > 1;
    v->has_magnitudes |= u->pair->magnitude != NULL;
}

assay_status updates_run(request *q, const model *m, const char *against, const char *match,
                         const updates_view **out, assay_error *err) {
    updates_view *v = NEW(q->arena, updates_view);
    *v = (updates_view){m, .lora = adapter_read(q->arena, m)};
    *out = NULL;
    if (v->lora.pairs.count == 0)
        return !against
                   ? ASSAY_OK
                   : FAIL(err, ASSAY_USAGE,
                          "%s is no LoRA, so it has no base for --against. `assay diff` compares two models",
                          m->source);
    if (against)
        TRY(request_other_model(q, against, &v->base, err));
    TRY(updates_measure(q->arena, &v->lora, v->base, match, q->source.threads, &v->updates, err));
    for (size_t i = 0; i < v->updates.count; i++)
        tally(v, &v->updates.items[i]);
    if (v->base && v->related < v->measured)
        request_message(q, "%zu of %s have no fitting weight in %s: `assay check --against` tells why",
                        v->measured - v->related, plural(q->arena, v->measured, "update"), against);
    *out = v;
    return ASSAY_OK;
}

/* ---- Where it trained most ---- */

/* Updates of different shapes compare by their norm against the base's, or else against their entries'. */
typedef struct {
    str name;
    double squares, measure;
} leader;

static double leader_size(const leader *l) {
    return sqrt(l->squares / l->measure);
}

static int largest_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return (leader_size(a) < leader_size(b)) - (leader_size(a) > leader_size(b));
}

static str by_update(const update *u) {
    return u->name;
}

static str by_layer(const update *u) {
    return u->layer_name;
}

static str by_role(const update *u) {
    return u->role;
}

static void write_leaders(report *r, const updates_view *v, const char *label,
                          str (*group_of)(const update *)) {
    arena *a = r->arena;
    name_map groups = {0};
    LIST(leader) leaders = {0};
    EACH (const update, u, v->updates) {
        str group = group_of(u);
        if (!group.data || !(v->related > 0 ? u->relative.known : u->l2.known) || !isfinite(u->l2.value))
            continue;
        size_t at = map_add(a, &groups, group);
        if (at >= leaders.count)
            PUSH(a, leaders, (leader){group});
        leaders.items[at].squares += u->l2.value * u->l2.value;
        leaders.items[at].measure +=
            v->related > 0 ? u->base_l2.value * u->base_l2.value
                           : (double)(u->experts * u->pair->a.length) * (double)u->pair->b.length;
    }
    if (leaders.count < 2 && group_of != by_update)
        return;
    sort_stable(a, leaders.items, leaders.count, sizeof *leaders.items, largest_first, NULL);
    builder b = {.arena = a};
    for (size_t i = 0; i < MIN_OF(leaders.count, group_of == by_update ? 1 : LEADERS_SHOWN); i++) {
        put_separator(&b, ", ");
        put_format(&b, "%.*s (%s", STR_ARG(leaders.items[i].name), v->related > 0 ? "" : "rms ");
        put_significant(&b, leader_size(&leaders.items[i]) * (v->related > 0 ? 100 : 1), 3);
        put_c(&b, v->related > 0 ? "% of the base)" : ")");
    }
    report_fact(r, label, builder_str(&b));
}

/* ---- Whether it trained ---- */

/* Most ways to start a LoRA leave B at zero, and so any update at all shows training. */
static bool starts_at_zero(const model *m) {
    static const char *const zero_starts[] = {"gaussian", "eva", "orthogonal", NULL};
    const datum *start = datum_get(m->settings, "init_lora_weights");
    return datum_is(start, DATUM_STRING) ? str_is_any(start->string, zero_starts)
                                         : datum_bool_or(start, true);
}

static void write_answer(report *r, const updates_view *v) {
    const char *all = plural(r->arena, v->measured, "update");
    if (v->measured == 0)
        report_line(r, STYLE_WARNING, "No update could be measured.");
    else if (v->not_finite > 0)
        report_line(r, STYLE_ERROR, "Training diverged: NaN or infinity in %zu of %s.", v->not_finite, all);
    else if (v->zero == v->measured)
        report_line(r, STYLE_ERROR, "It did not train: every update is zero.");
    else if (!starts_at_zero(v->model))
        report_line(
            r, STYLE_WARNING,
            "These sizes don't show that it trained: with its init_lora_weights no update starts at zero.");
    else
        report_line(r, v->zero > 0 ? STYLE_WARNING : STYLE_GOOD, "It trained: %zu of %s moved from zero.",
                    v->measured - v->zero, all);
    if (v->zero + v->not_finite < v->measured) {
        write_leaders(r, v, "most of all", by_update);
        write_leaders(r, v, "by module", by_role);
        write_leaders(r, v, "by layer", by_layer);
    }
}

static text_style update_style(const void *row) {
    const update *u = row;
    if (!u->l2.known)
        return STYLE_DIM;
    return !isfinite(u->l2.value) ? STYLE_ERROR : u->l2.value == 0 ? STYLE_WARNING : STYLE_PLAIN;
}

void describe_updates(report *r, const updates_view *v) {
    static const column columns[] = {
        COLUMN(update, name, UNIT_NONE, .heading = "update"),
        COLUMN(update, layer, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(update, role, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(update, rank, UNIT_NONE),
        COLUMN(update, experts, UNIT_NONE),
        COLUMN(update, scale, UNIT_NONE),
        COLUMN(update, l2, UNIT_NONE),
        COLUMN(update, rms, UNIT_NONE),
        COLUMN(update, base_l2, UNIT_NONE),
        COLUMN(update, relative, UNIT_NONE),
        COLUMN(update, unmeasured, UNIT_NONE),
    };
    if (!v)
        return;
    table t = {TABLE("updates", columns, v->updates.items, v->updates.count), .style_of = update_style};
    if (!v->base)
        t.hidden |= table_column_bit(&t, "base_l2") | table_column_bit(&t, "relative");
    if (report_is_text(r) && !v->has_experts)
        t.hidden |= table_column_bit(&t, "experts");
    if (report_is_text(r) && v->measured == v->updates.count)
        t.hidden |= table_column_bit(&t, "unmeasured");
    report_newline(r);
    report_table(r, &t);
    if (v->updates.count == 0)
        return;
    report_newline(r);
    if (v->unscaled > 0)
        report_line(r, STYLE_WARNING,
                    "The scale is unknown, for want of a usable adapter_config.json: these sizes are for 1.");
    if (v->has_magnitudes)
        report_line(r, STYLE_NOTE, "DoRA also rescales each row of the result, which these sizes leave out.");
    write_answer(r, v);
}
