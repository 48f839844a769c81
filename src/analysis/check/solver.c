/* Finds the setting that the weights bear out. A fix counts only if, against every tensor, it removes the
 * problem, makes no new one, and leaves nothing unchecked that was checked. */
#include "analysis/check/diagnosis.h"
#include "model/names.h"

#define MOST_TARGETS 12
#define MOST_ALTERNATIVES 4

static const rule rule_prediction_layers = {"missing-prediction-layers", SEVERITY_ERROR};

typedef struct {
    diagnosis *d;
    name_map known; /* the names of the layout's problems, except those of shapes */
    const problem *target;
    str changed; /* the key being tried */
} solver;

/* Settings that passed, and what they leave. */
typedef struct {
    const datum *settings;
    layout layout;
    const model *model;
    name_map remaining; /* like `known` */
} outcome;

static size_t number_of(const model *m, const problem *p) {
    return (size_t)(p->weight - m->weights.items);
}

static name_map names_of_problems(arena *a, const layout *l) {
    name_map names = {0};
    for (size_t i = 0; i < l->problems.count; i++)
        if (l->problems.items[i].kind != PROBLEM_SHAPE)
            map_add(a, &names, l->problems.items[i].name);
    return names;
}

static void find_key(setting *s, void *key) {
    if (str_equal(s->path, *(str *)key))
        *(str *)key = (str){0};
}

/* If so, the tensors disagree among themselves about that key, and no value is right. */
static bool differs_by(const problem *p, str key) {
    size_t axis;
    uint64_t stored;
    if (first_difference(p, &axis, &stored))
        value_each_setting(p->expected.extents[axis], find_key, &key);
    return !key.data;
}

static bool is_tolerable(void *context, const problem *p) {
    const solver *s = context;
    if (p->kind == s->target->kind && str_equal(p->name, s->target->name))
        return false;
    if (p->kind == PROBLEM_SHAPE)
        return s->d->layout.verdicts[number_of(s->d->model, p)] == WEIGHT_DIFFERS &&
               !differs_by(p, s->changed);
    return map_find(&s->known, p->name) != NOT_FOUND;
}

static bool loses_ground(const diagnosis *d, const layout *tried) {
    for (size_t i = 0; i < d->model->weights.count; i++)
        if (tried->verdicts[i] < MIN_OF(d->layout.verdicts[i], WEIGHT_AGREES))
            return true;
    return tried->doubts > d->layout.doubts;
}

static bool is_resolved(const problem *p, const void *context) {
    const outcome *o = context;
    if (!p->weight)
        return map_find(&o->remaining, p->name) == NOT_FOUND;
    uint8_t verdict = o->layout.verdicts[number_of(o->model, p)];
    return verdict == WEIGHT_AGREES || verdict == WEIGHT_UNCHECKED;
}

static const datum *settings_with(arena *a, const model *m, const datum *settings, str key, datum instead) {
    return datum_keep(a, model_with_key(a, m, settings, key, instead));
}

/* Most candidates fail within the first layer, and nearly all the others on a sample of the experts. */
static bool passes_sample(solver *s, const datum *others, datum instead) {
    diagnosis *d = s->d;
    arena *scratch = arena_child(d->arena);
    const datum *settings = settings_with(scratch, d->model, others, s->changed, instead);
    layout l;
    bool passes =
        run_trial(d, scratch, d->model, &(match_options){settings, false, true, is_tolerable, s}, &l);
    if (passes && s->target->kind == PROBLEM_SURPLUS && !name_number(s->target->name, 1).data)
        passes = l.verdicts[number_of(d->model, s->target)] != WEIGHT_SURPLUS;
    arena_free(scratch);
    return passes;
}

static bool passes(solver *s, const datum *others, str key, datum instead, outcome *o) {
    diagnosis *d = s->d;
    s->changed = key;
    if (!passes_sample(s, others, instead))
        return false;
    *o = (outcome){settings_with(d->arena, d->model, others, key, instead), .model = d->model};
    if (!run_trial(d, d->arena, d->model, &(match_options){o->settings, false, false, is_tolerable, s},
                   &o->layout) ||
        loses_ground(d, &o->layout))
        return false;
    o->remaining = names_of_problems(d->arena, &o->layout);
    return !s->target->weight || o->layout.verdicts[number_of(d->model, s->target)] == WEIGHT_AGREES;
}

static size_t count_resolved(const diagnosis *d, const outcome *o) {
    size_t count = 0;
    bool borne_out = false;
    for (size_t i = 0; i < d->problems.count; i++)
        if (is_resolved(d->problems.items[i], o))
            count++, borne_out |= d->problems.items[i]->kind != PROBLEM_MISSING;
    /* What seems to be missing may be the surplus, under names of the loader's own. */
    return borne_out || !d->free_names || count_problems(&d->problems, PROBLEM_SURPLUS) == 0 ? count : 0;
}

/* A fix that only makes the loader stop asking is no evidence that the tensors were never there. */
static void warn_of_loss(checker *ck, finding *f, const problem_list *resolved, const setting *changed) {
    size_t missing = count_problems(resolved, PROBLEM_MISSING);
    if (missing == 0 || missing + count_problems(resolved, PROBLEM_SETTING) < resolved->count)
        return;
    f->fix_lead = "it loads with";
    if (str_starts(changed->spelling, "tie_"))
        finding_detail(
            ck, f, "caution",
            "tying is right only if the model was trained so: a head that the save lost stays lost");
    else
        finding_detail(ck, f, "caution",
                       "the fix only stops the loader looking for %s. If the save lost weights, the model "
                       "will load and be wrong: compare it with the original, using --against",
                       missing == 1 ? "it" : "them");
}

static finding *settle(diagnosis *d, const outcome *o, problem_list *resolved) {
    *resolved = take_problems(d, is_resolved, o);
    finding *f = report_problems(d, *resolved);
    d->settings = o->settings;
    diagnosis_adopt(d, o->layout);
    return f;
}

/* Those that resolve the most are alternatives. */
static bool try_candidates(solver *s, candidate_list candidates) {
    diagnosis *d = s->d;
    candidate_list best = {0};
    outcome chosen = {0}, tried;
    size_t most = 0;
    for (size_t i = 0; i < candidates.count && d->work_left > 0; i++) {
        const candidate *c = &candidates.items[i];
        if (!passes(s, d->settings, c->setting->path, c->value, &tried))
            continue;
        size_t resolved = count_resolved(d, &tried);
        if (resolved > most)
            most = resolved, chosen = tried, best.count = 0;
        if (resolved == most && best.count < MOST_ALTERNATIVES)
            PUSH(d->arena, best, *c);
    }
    if (most == 0)
        return false;
    problem_list resolved;
    finding *f = settle(d, &chosen, &resolved);
    warn_of_loss(d->ck, f, &resolved, best.items[0].setting);
    for (size_t i = 0; i < best.count; i++)
        finding_fix(d->ck, f, best.items[i].setting->path, best.items[i].value);
    return true;
}

/* A GGUF's block count includes its prediction layers, so two keys must change if those were never saved. */
static bool try_without_prediction_layers(solver *s) {
    diagnosis *d = s->d;
    str type = model_architecture(d->model);
    str blocks_key = str_format(d->arena, "%.*s.block_count", STR_ARG(type));
    str extra_key = str_format(d->arena, "%.*s.nextn_predict_layers", STR_ARG(type));
    uint64_t blocks = datum_count_or(datum_member(d->settings, blocks_key), 0);
    uint64_t extra = datum_count_or(datum_member(d->settings, extra_key), 0);
    if (s->target->kind != PROBLEM_MISSING || extra == 0 || extra >= blocks)
        return false;
    const datum *plain = settings_with(d->arena, d->model, d->settings, extra_key, datum_of_integer(0));
    outcome o;
    problem_list resolved;
    if (!passes(s, plain, blocks_key, datum_of_count(d->arena, blocks - extra), &o))
        return false;
    finding *f = settle(d, &o, &resolved);
    f->rule = &rule_prediction_layers;
    finding_detail(d->ck, f, "cause", "%s declares %s that the converted checkpoint did not have",
                   extra_key.data, plural(d->arena, extra, "prediction layer"));
    finding_detail(d->ck, f, "fix", "the weights fit --set %s=%" PRIu64 " --set %s=0", blocks_key.data,
                   blocks - extra, extra_key.data);
    return true;
}

/* That would touch several tensors, beginning with the first expert's. */
static bool may_be_wrong_kind_of_layer(const solver *s) {
    str expert = name_number(s->target->name, 1);
    return s->d->problems.count > 1 && (!expert.data || str_is(expert, "0"));
}

static bool solve(solver *s) {
    diagnosis *d = s->d;
    return (model_is_gguf(d->model) && try_without_prediction_layers(s)) ||
           try_candidates(s, propose_fixes(d, s->target, false)) ||
           (may_be_wrong_kind_of_layer(s) && try_candidates(s, propose_fixes(d, s->target, true)));
}

/* Shapes say the most, so they come first. Of tensors that are missing or surplus, the first and the last
 * stand for all; of shapes, the first of each name. */
static const problem *next_target(const diagnosis *d, name_map *tried) {
    builder key = {.arena = d->arena};
    for (problem_kind kind = 0; kind <= PROBLEM_SETTING; kind++) {
        size_t left = count_problems(&d->problems, kind), all = left;
        for (size_t i = 0; i < d->problems.count; i++) {
            const problem *p = d->problems.items[i];
            if (p->kind != kind)
                continue;
            left--;
            if ((kind == PROBLEM_MISSING || kind == PROBLEM_SURPLUS) && left != 0 && left != all - 1)
                continue;
            key.size = 0;
            put_name_pattern(&key, p->name);
            if (map_find(tried, builder_str(&key)) == NOT_FOUND) {
                map_add(d->arena, tried, builder_str(&key));
                return p;
            }
        }
    }
    return NULL;
}

void diagnose_settings(diagnosis *d) {
    solver s = {d, names_of_problems(d->arena, &d->layout)};
    name_map tried = {0};
    for (int i = 0; i < MOST_TARGETS && d->work_left > 0 && (s.target = next_target(d, &tried)); i++) {
        if (solve(&s)) { /* what resisted may have had two causes, and now has one */
            s.known = names_of_problems(d->arena, &d->layout);
            tried = (name_map){0};
        }
    }
}
