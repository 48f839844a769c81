/* The wording of findings about shapes and about tensors that are missing or surplus. */
#include "analysis/check/diagnosis.h"
#include "base/checked.h"
#include "model/dimensions.h"
#include "model/names.h"

#define KINDS_SHOWN 3
#define LAYERS_BYTES 28
#define MOST_SHAPE_FINDINGS 8
#define MOST_SETTING_FINDINGS 32

static const rule rules[] = {
    [PROBLEM_SHAPE] = {"shape-mismatch", SEVERITY_ERROR},
    [PROBLEM_MISSING] = {"missing-tensors", SEVERITY_ERROR},
    [PROBLEM_SURPLUS] = {"surplus-tensors", SEVERITY_WARNING},
};
static const rule rule_flattened = {"flattened-tensors", SEVERITY_ERROR};

void put_name_pattern(builder *b, str name) {
    char *out = builder_reserve(b, name.size);
    for (size_t at = 0; at < name.size;) {
        size_t end = at;
        while ((at == 0 || name.data[at - 1] == '.') && end < name.size && is_digit(name.data[end]))
            end++;
        bool numbered = end > at && (end == name.size || name.data[end] == '.');
        *out++ = (char)(numbered ? '*' : name.data[at]);
        at = numbered ? end : at + 1;
    }
    b->size = (size_t)(out - b->data);
}

static void put_extents(builder *b, expected_shape s, void (*put_extent)(builder *, value)) {
    put_char(b, '[');
    for (size_t i = 0; i < s.rank; i++) {
        put_c(b, i > 0 ? ", " : "");
        put_extent(b, s.extents[i]);
    }
    put_char(b, ']');
}

void put_expected(builder *b, expected_shape s) {
    bool has_formula = false;
    for (size_t i = 0; i < s.rank; i++)
        has_formula |= s.extents[i].origin != NULL;
    put_extents(b, s, put_value);
    if (has_formula) {
        put_c(b, " = ");
        put_extents(b, s, put_formula);
    }
}

void finding_touches_weight(checker *ck, finding *f, const weight *w) {
    for (size_t i = 0; weight_part(w, i); i++)
        finding_touches(ck, f, weight_part(w, i)->name);
}

/* The entry of layer_types that these layers share, if the model has others too. */
static str shared_layer_kind(const diagnosis *d, const str_list *names) {
    const datum *kinds = text_setting(d->settings, "layer_types"), *first = NULL;
    for (size_t i = 0; i < names->count && kinds; i++) {
        const datum *kind = datum_at(kinds, (size_t)name_layer(names->items[i]));
        first = first ? first : kind;
        if (!kind || !str_equal(datum_string(kind), datum_string(first)))
            return (str){0};
    }
    for (size_t i = 0; first && i < kinds->count; i++)
        if (!str_equal(datum_string(&kinds->items[i]), datum_string(first)))
            return datum_string(first);
    return (str){0};
}

/* Problems whose names differ only in their numbers. */
typedef struct {
    const problem *first;
    str pattern;
    size_t count;
} family;

typedef struct {
    str_list names;
    LIST(family) families;
} survey;

static survey survey_of(arena *a, const problem_list *problems, problem_kind kind) {
    survey s = {0};
    name_map patterns = {0};
    builder pattern = {.arena = a};
    for (size_t i = 0; i < problems->count; i++) {
        const problem *p = problems->items[i];
        if (p->kind != kind)
            continue;
        pattern.size = 0;
        put_name_pattern(&pattern, p->name);
        size_t known = map_find(&patterns, builder_str(&pattern));
        if (known >= s.families.count) {
            known = s.families.count;
            PUSH(a, s.families, (family){p, str_copy(a, builder_str(&pattern))});
            map_add(a, &patterns, s.families.items[known].pattern);
        }
        s.families.items[known].count++;
        PUSH(a, s.names, p->name);
    }
    return s;
}

static str family_name(const family *f) {
    return f->count == 1 ? f->first->name : f->pattern;
}

static void describe_shapes(diagnosis *d, finding *f, const survey *s) {
    for (size_t i = 0; i < MIN_OF(s->families.count, KINDS_SHOWN); i++) {
        const problem *p = s->families.items[i].first;
        builder expected = {.arena = d->arena};
        put_expected(&expected, p->expected);
        finding_detail(d->ck, f, "", "%.*s", STR_ARG(family_name(&s->families.items[i])));
        finding_detail(d->ck, f, "stored", "%s%s", shape_text(d->arena, p->weight->shape),
                       p->weight->packed ? ", unpacked" : "");
        finding_detail(d->ck, f, "expected", "%s", builder_str(&expected).data);
    }
    if (s->families.count > KINDS_SHOWN)
        finding_detail(d->ck, f, "", "and %s of tensor",
                       plural(d->arena, s->families.count - KINDS_SHOWN, "more kind"));
}

static void describe_names(diagnosis *d, finding *f, const survey *s, const char *label) {
    str_list names = {0};
    for (size_t i = 0; i < s->families.count; i++)
        PUSH(d->arena, names, family_name(&s->families.items[i]));
    finding_some(d->ck, f, label, &names);
}

/* ", in layers 5,11,...,59" */
static void put_some_layers(builder *b, const str_list *names) {
    builder all = {.arena = b->arena};
    put_layers_of(&all, ", in ", names);
    str text = builder_str(&all), start = str_take(text, LAYERS_BYTES);
    if (text.size > LAYERS_BYTES + 8)
        put_format(b, "%.*s,...,%s", STR_ARG(str_take(start, str_find_last(start, ','))),
                   str_after_last(text, ',').data);
    else
        put(b, text);
}

static void put_extent_of_cause(builder *b, const diagnosis *d, const survey *s, problem_kind kind) {
    static const char *const what[] = {
        [PROBLEM_SHAPE] = "", [PROBLEM_MISSING] = " missing", [PROBLEM_SURPLUS] = ""};
    put_separator(b, "; ");
    put_c(b, kind == PROBLEM_MISSING && d->layout.abridged ? "more than " : "");
    put_plural(b, s->names.count, "tensor");
    put_c(b, what[kind]);
    if (kind == PROBLEM_SURPLUS)
        put_c(b, model_is_gguf(d->model) ? " that llama.cpp doesn't ask for" : " that the loader skips");
    put_some_layers(b, &s->names);
    str layer_kind = shared_layer_kind(d, &s->names);
    if (layer_kind.data)
        put_format(b, " (%.*s)", STR_ARG(layer_kind));
}

static void explain_list_length(diagnosis *d, finding *f, const setting *list) {
    static const char *const keys[] = {"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_layers"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint64_t extra = datum_count_or(text_setting(d->settings, keys[i]), 0);
        if (extra > 0 && count_add((uint64_t)list->bound, extra) == list->value.count)
            finding_detail(d->ck, f, "cause", "the list also counts the prediction layers: %s is %" PRIu64,
                           keys[i], extra);
    }
}

static void describe_setting(diagnosis *d, finding *f, const problem *p) {
    if (f->message.size == 0)
        f->message = p->name;
    else
        finding_detail(d->ck, f, "also", "%s", p->name.data);
    f->severity = MAX_OF(f->severity, p->rule->severity);
    if (p->rule == &rule_list_length)
        explain_list_length(d, f, p->setting);
}

finding *report_problems(diagnosis *d, problem_list problems) {
    static const char *const labels[] = {[PROBLEM_MISSING] = "missing", [PROBLEM_SURPLUS] = "surplus"};
    const problem *lead = problems.items[0];
    for (size_t i = 0; i < problems.count; i++)
        lead = problems.items[i]->kind < lead->kind ? problems.items[i] : lead;
    finding *f =
        check_report(d->ck, lead->kind == PROBLEM_SETTING ? lead->rule : &rules[lead->kind], "%s", "");
    if (lead->kind == PROBLEM_SURPLUS && model_is_gguf(d->model))
        f->severity = SEVERITY_ERROR;

    builder message = {.arena = d->arena};
    for (problem_kind kind = 0; kind < PROBLEM_SETTING; kind++) {
        survey s = survey_of(d->arena, &problems, kind);
        if (s.names.count == 0)
            continue;
        put_extent_of_cause(&message, d, &s, kind);
        if (kind == PROBLEM_SHAPE)
            describe_shapes(d, f, &s);
        else
            describe_names(d, f, &s, kind == lead->kind ? "" : labels[kind]);
    }
    f->message = builder_str(&message);
    for (size_t i = 0; i < problems.count; i++) {
        const problem *p = problems.items[i];
        if (p->kind == PROBLEM_SETTING)
            describe_setting(d, f, p);
        else if (p->weight)
            finding_touches_weight(d->ck, f, p->weight);
        else
            finding_touches(d->ck, f, p->name);
    }
    return f;
}

static uint64_t expected_elements(const problem *p) {
    uint64_t elements = 1;
    for (size_t i = 0; i < p->expected.rank; i++)
        elements = count_mul(elements, datum_count_or(&p->expected.extents[i].datum, UNKNOWN_COUNT));
    return elements;
}

/* FSDP flattens the parameters outside the layers into one, so those that follow the first may be short or
 * gone. */
static bool is_from_flat_parameter(const problem *p, const void *unused) {
    (void)unused;
    if (p->kind == PROBLEM_MISSING)
        return !name_number(p->name, 0).data;
    return p->kind == PROBLEM_SHAPE && p->weight->shape.rank == 1;
}

bool report_flattened(diagnosis *d) {
    const problem *flat = NULL;
    for (size_t i = 0; i < d->problems.count && !flat && !model_is_gguf(d->model); i++) {
        const problem *p = d->problems.items[i];
        if (p->kind == PROBLEM_SHAPE && p->weight->shape.rank == 1 && p->expected.rank > 1 &&
            p->weight->shape.dims[0] > 0 && expected_elements(p) != UNKNOWN_COUNT)
            flat = p;
    }
    if (!flat)
        return false;
    finding *f = report_problems(d, take_problems(d, is_from_flat_parameter, NULL));
    f->rule = &rule_flattened;
    f->message = str_format(
        d->arena, "%.*s is flat, with %.3g%% of its values: one rank's slice under FSDP", STR_ARG(flat->name),
        100.0 * (double)flat->weight->shape.dims[0] / (double)MAX_OF(expected_elements(flat), 1));
    finding_detail(d->ck, f, "remedy", "reshaping can't repair it: save again with the full state dict");
    return true;
}

/* Shapes that are off by the same two numbers most likely have one cause. */
static bool differs_alike(const problem *p, const void *model_problem) {
    const problem *q = model_problem;
    size_t p_axis, q_axis;
    uint64_t p_stored, q_stored;
    if (p->kind != PROBLEM_SHAPE)
        return false;
    bool p_differs = first_difference(p, &p_axis, &p_stored),
         q_differs = first_difference(q, &q_axis, &q_stored);
    if (!p_differs || !q_differs)
        return p_differs == q_differs;
    return p_stored == q_stored && datum_count_or(&p->expected.extents[p_axis].datum, 0) ==
                                       datum_count_or(&q->expected.extents[q_axis].datum, 0);
}

static const problem *first_shape(const diagnosis *d) {
    for (size_t i = 0; i < d->problems.count; i++)
        if (d->problems.items[i]->kind == PROBLEM_SHAPE)
            return d->problems.items[i];
    return NULL;
}

void report_remaining(diagnosis *d) {
    size_t found = 0;
    for (const problem *p; (p = first_shape(d));) {
        finding *f = report_problems(d, ++found < MOST_SHAPE_FINDINGS ? take_problems(d, differs_alike, p)
                                                                      : take_kind(d, PROBLEM_SHAPE));
        finding_detail(d->ck, f, "no fix", "no setting was found that fits every tensor");
    }
    problem_list missing = take_kind(d, PROBLEM_MISSING), surplus = take_kind(d, PROBLEM_SURPLUS);
    if (missing.count > 0) {
        finding *f = report_problems(d, missing);
        if (missing.count > d->model->weights.count / 2) {
            str_list stored = modules_with(d, ~0u);
            finding_some(d->ck, f, "only has", &stored);
        }
        finding_detail(d->ck, f, "effect",
                       model_is_gguf(d->model) ? "llama.cpp refuses the file"
                                               : "transformers fills what is missing with random values");
    }
    if (surplus.count > 0)
        report_problems(d, surplus);
    for (size_t i = 0; i < MIN_OF(d->problems.count, MOST_SETTING_FINDINGS); i++)
        report_problems(d, (problem_list){&d->problems.items[i], 1, 1});
}
