#include "arch/matcher.h"

#define MAX_LIST_ITEMS 65536

static void mark_steering(setting *s, void *unused) {
    (void)unused;
    s->steers = true;
}

static void mark_counting(setting *s, void *bound) {
    s->counts = true;
    s->bound = *(int64_t *)bound;
}

static decision decision_of(value v) {
    value_each_setting(v, mark_steering, NULL);
    return v.state != VALUE_KNOWN ? IS_UNDECIDED : datum_is_true(&v.datum) ? IS_TRUE : IS_FALSE;
}

decision decide(matcher *m, const formula *f) {
    decision d = decision_of(evaluate(m, f));
    m->out->doubts += d == IS_UNDECIDED && !m->in.probing;
    return d;
}

bool evaluate_range(matcher *m, const range *r, int64_t *first, int64_t *end) {
    *first = 0;
    bool starts = !r->first || value_to_integer(evaluate(m, r->first), first);
    value bound = evaluate(m, r->end);
    *first = MAX_OF(*first, 0);
    if (!starts || !value_to_integer(bound, end) || value_spoiled_by(bound))
        return false;
    value_each_setting(bound, mark_counting, end);
    return true;
}

/* `&&` and `||` yield the operand that settles the matter, as in Python. */
static value evaluate_logic(matcher *m, const formula *f, decision settling) {
    value left = evaluate(m, f->operands.items[0]);
    decision first = decision_of(left);
    if (first == settling)
        return left;
    value right = evaluate(m, f->operands.items[1]);
    if (first != IS_UNDECIDED)
        return right;
    bool settles = decision_of(right) == settling && (settling == IS_FALSE || right.datum.kind == DATUM_BOOL);
    return settles ? right : UNKNOWN_VALUE;
}

static value evaluate_choice(matcher *m, const formula *f) {
    decision d = decide(m, f->operands.items[0]);
    if (d != IS_UNDECIDED)
        return evaluate(m, f->operands.items[d == IS_TRUE ? 1 : 2]);
    value yes = evaluate(m, f->operands.items[1]), no = evaluate(m, f->operands.items[2]);
    return no.state == VALUE_KNOWN && datum_equal(m->arena, &yes.datum, &no.datum) ? yes : UNKNOWN_VALUE;
}

static value evaluate_list(matcher *m, const formula *f) {
    int64_t first = 0, end = (int64_t)f->operands.count;
    bool each = f->kind == FORMULA_EACH;
    if (each && (!evaluate_range(m, &f->range, &first, &end) || end > MAX_LIST_ITEMS))
        return UNKNOWN_VALUE;
    LIST(datum) items = {0};
    value_state worst = VALUE_KNOWN;
    for (int64_t i = first; i < end && matcher_spend(m, 1); i++) {
        size_t outer = m->bindings.count;
        if (each)
            bind_name(m, f->range.name, value_of(datum_of_integer(i)));
        value item = evaluate(m, f->operands.items[each ? 0 : i]);
        unbind_to(m, outer);
        value_each_setting(item, mark_steering, NULL); /* a list doesn't keep where its items came from */
        worst = MAX_OF(worst, item.state);
        PUSH(m->arena, items, item.datum);
    }
    return (value){datum_of_array(items.items, items.count), worst, NULL};
}

static value evaluate_stored(matcher *m, const formula *f) {
    value name = evaluate(m, f->operands.items[0]);
    if (name.state != VALUE_KNOWN || name.datum.kind != DATUM_STRING)
        return UNKNOWN_VALUE;
    const weight *w = stored_weight(m, name.datum.string);
    if (f->kind == FORMULA_STORED)
        return w || m->complete ? value_of(datum_of_bool(w)) : UNKNOWN_VALUE;
    int64_t axis;
    if (!value_to_integer(evaluate(m, f->operands.items[1]), &axis) || !w || axis < 0)
        return UNKNOWN_VALUE;
    size_t at = (size_t)axis, rank = w->shape.rank;
    if (m->kind == DEFINES_GGUF)
        return value_of(datum_of_count(m->arena, at < rank ? w->shape.dims[rank - 1 - at] : 1));
    return at < rank ? value_of(datum_of_count(m->arena, w->shape.dims[at])) : UNKNOWN_VALUE;
}

/* Roughly how long an operation on it may take. */
static uint64_t cost_of(value v) {
    return datum_string(&v.datum).size / 32 + (datum_item_count(&v.datum) + datum_member_count(&v.datum)) / 8;
}

static value evaluate_operation(matcher *m, const formula *f) {
    value x = evaluate(m, f->operands.items[0]);
    value y = f->operands.count > 1 ? evaluate(m, f->operands.items[1]) : (value){0};
    return matcher_spend(m, cost_of(x) + cost_of(y)) ? value_apply(m->arena, f->operation, x, y)
                                                     : UNKNOWN_VALUE;
}

static value evaluate_compound(matcher *m, const formula *f) {
    switch (f->kind) {
    case FORMULA_OPERATION: return evaluate_operation(m, f);
    case FORMULA_AND: return evaluate_logic(m, f, IS_FALSE);
    case FORMULA_OR: return evaluate_logic(m, f, IS_TRUE);
    case FORMULA_CHOICE: return evaluate_choice(m, f);
    case FORMULA_INDEX: return item_value(m, f->operands.items[0], evaluate(m, f->operands.items[1]));
    case FORMULA_LIST:
    case FORMULA_EACH: return evaluate_list(m, f);
    case FORMULA_STORED:
    case FORMULA_EXTENT: return evaluate_stored(m, f);
    default: return UNKNOWN_VALUE;
    }
}

value evaluate(matcher *m, const formula *f) {
    if (f->kind == FORMULA_NAME)
        return name_value(m, f);
    if (f->kind == FORMULA_CONSTANT)
        return value_of(f->constant);
    if (!matcher_descend(m, f->at))
        return UNKNOWN_VALUE;
    value v = evaluate_compound(m, f);
    m->depth--;
    return v;
}
