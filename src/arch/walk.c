/* Running statements. */
#include "arch/matcher.h"

#define MAX_DEPTH 400

bool matcher_spend(matcher *m, uint64_t work) {
    m->out->work += work;
    if (UNLIKELY(m->out->work > m->work_limit || m->book->mistake.data))
        m->out->stopped = true;
    return !m->out->stopped;
}

bool matcher_descend(matcher *m, const char *at) {
    if (UNLIKELY(m->depth == MAX_DEPTH))
        rulebook_mistake(m->book, at, "this depends on itself");
    if (!matcher_spend(m, 1))
        return false;
    m->depth++;
    return true;
}

void matcher_report(matcher *m, problem p) {
    if (m->options->tolerates && !m->options->tolerates(m->options->context, &p))
        m->out->stopped = true;
    if (!m->out->stopped)
        PUSH(m->arena, m->out->problems, p);
}

void run_children(matcher *m, const statement *block) {
    for (size_t i = 0; i < block->children.count; i++)
        run_statement(m, block->children.items[i]);
}

static void run_block(matcher *m, const statement *block) {
    size_t outer = m->bindings.count;
    const section *override = m->in.override, *overridden = m->in.overridden;
    run_children(m, block);
    m->in.override = override;
    m->in.overridden = overridden;
    unbind_to(m, outer);
}

static void run_named(matcher *m, const statement *s) {
    size_t outer = m->name.size;
    bool known = true;
    if (s->pieces.count > 0 && outer > 0)
        put_char(&m->name, '.');
    EACH (const piece, p, s->pieces) {
        put(&m->name, p->text);
        if (!p->formula)
            continue;
        value v = evaluate(m, p->formula);
        int64_t number;
        if (value_to_integer(v, &number))
            put_integer(&m->name, number);
        else if (v.state == VALUE_KNOWN && v.datum.kind == DATUM_STRING)
            put(&m->name, str_take(v.datum.string, MAX_NAME_BYTES));
        else
            known = m->verifying;
    }
    if (m->name.size == outer + 1 && outer > 0) /* an empty string adds no segment */
        m->name.size = outer;
    if (known)
        run_statement(m, s->body);
    m->name.size = outer;
}

/* Arguments are computed before any parameter is bound; a default sees the parameters before it. */
static void bind_arguments(matcher *m, const statement *call, const named_formula_list *parameters) {
    value values[MAX_PARAMETERS];
    uint32_t given = 0;
    for (size_t i = 0; i < call->arguments.count; i++) {
        const named_formula *argument = &call->arguments.items[i];
        size_t at = argument->name ? 0 : i;
        while (argument->name && at < parameters->count && parameters->items[at].name != argument->name)
            at++;
        if (at >= parameters->count) {
            rulebook_mistake(m->book, argument->formula->at, "%s has no parameter for this",
                             call->name->text.data);
            return;
        }
        values[at] = evaluate(m, argument->formula);
        given |= 1u << at;
    }
    for (size_t i = 0; i < parameters->count; i++) {
        const named_formula *p = &parameters->items[i];
        if (given >> i & 1)
            bind_name(m, p->name, values[i]);
        else if (p->formula)
            bind_name(m, p->name, evaluate(m, p->formula));
        else
            rulebook_mistake(m->book, call->at, "%s needs its %s", call->name->text.data, p->name->text.data);
    }
}

static void run_call(matcher *m, const statement *s) {
    const definition *part = rulebook_find(m->book, DEFINES_PART, s->name);
    if (!part) {
        rulebook_mistake(m->book, s->at, "there is no part called %s", s->name->text.data);
        return;
    }
    size_t outer = m->bindings.count;
    given_block given = {s->body, m->in.given};
    bind_arguments(m, s, &part->parameters);
    m->in.given = &given;
    if (s->kind == STATEMENT_USE) {
        run_children(m, part->body);
    } else {
        run_block(m, part->body);
        unbind_to(m, outer);
    }
    m->in.given = given.outer;
}

static void run_yield(matcher *m) {
    const given_block *given = m->in.given;
    if (!given || !given->block)
        return;
    m->in.given = given->outer;
    run_children(m, given->block);
    m->in.given = given;
}

static void run_use_arch(matcher *m, const statement *s) {
    value type = evaluate(m, s->formula);
    str name = type.state == VALUE_KNOWN ? datum_string(&type.datum) : (str){0};
    const definition *arch =
        name.data ? rulebook_find(m->book, m->kind, rulebook_symbol(m->book, name)) : NULL;
    if (arch) {
        run_children(m, arch->body);
    } else if (s->formula->kind == FORMULA_CONSTANT) {
        rulebook_mistake(m->book, s->at, "there is no such architecture");
    } else { /* nothing can speak for one spelling of its name, so those that are only tried count too */
        map_add(m->arena, &m->unchecked, str_copy(m->arena, builder_str(&m->name)));
        if (name.data && !m->in.probing)
            PUSH(m->arena, m->out->unknown_types, name);
    }
}

static void run_if(matcher *m, const statement *s) {
    decision d = decide(m, s->formula);
    bool optional = m->in.optional, doubtful = m->in.doubtful;
    if (d == IS_UNDECIDED)
        m->in.optional = m->in.doubtful = true;
    if (d != IS_FALSE)
        run_statement(m, s->body);
    if (d != IS_TRUE && s->otherwise)
        run_statement(m, s->otherwise);
    m->in.optional = optional;
    m->in.doubtful = doubtful;
}

/* A statement that changes the surroundings of its body. */
static void run_around(matcher *m, const statement *s) {
    surroundings outer = m->in;
    if (s->kind == STATEMENT_IN)
        m->in.section = section_within(m, &s->formulas);
    else if (s->kind == STATEMENT_OPTIONAL)
        m->in.optional |= !s->formula || decide(m, s->formula) != IS_FALSE;
    else if (s->kind == STATEMENT_ROLE)
        set_role(m, s->role);
    else
        m->in.conversion = evaluate_conversion(m, s->conversion);
    run_statement(m, s->body);
    m->in = outer;
}

static void run_require(matcher *m, const statement *s) {
    if (m->in.probing)
        return;
    value holds = evaluate(m, s->formula);
    if (!m->verifying && (holds.state != VALUE_KNOWN || datum_is_true(&holds.datum)))
        return;
    builder message = {.arena = m->arena};
    EACH (const piece, p, s->pieces) {
        put(&message, p->text);
        if (p->formula)
            put_formula(&message, evaluate(m, p->formula));
    }
    complain(m, &s->rule, NULL, builder_str(&message));
}

static void run_classes(matcher *m, const statement *s) {
    for (size_t i = 0; i < s->formulas.count && !m->in.probing; i++) {
        value name = evaluate(m, s->formulas.items[i]);
        if (name.datum.kind == DATUM_STRING)
            PUSH(m->arena, m->out->classes, name.datum.string);
    }
}

void run_statement(matcher *m, statement *s) {
    if (!matcher_descend(m, s->at))
        return;
    switch (s->kind) {
    case STATEMENT_BLOCK: run_block(m, s); break;
    case STATEMENT_NAMED: run_named(m, s); break;
    case STATEMENT_SHAPE: expect_weight(m, s); break;
    case STATEMENT_UNCHECKED: leave_unchecked(m, &m->unchecked); break;
    case STATEMENT_OTHERS: leave_unchecked(m, &m->open_ended); break;
    case STATEMENT_CALL:
    case STATEMENT_USE: run_call(m, s); break;
    case STATEMENT_USE_ARCH: run_use_arch(m, s); break;
    case STATEMENT_YIELD: run_yield(m); break;
    case STATEMENT_IF: run_if(m, s); break;
    case STATEMENT_FOR: run_for(m, s); break;
    case STATEMENT_EITHER: run_either(m, s); break;
    case STATEMENT_IN:
    case STATEMENT_OPTIONAL:
    case STATEMENT_ROLE:
    case STATEMENT_CONVERSION: run_around(m, s); break;
    case STATEMENT_KEYS:
        for (size_t i = 0; i < s->keys.count; i++)
            declare_key(m, &s->keys.items[i]);
        break;
    case STATEMENT_LET:
        for (size_t i = 0; i < s->arguments.count; i++)
            bind_name(m, s->arguments.items[i].name, evaluate(m, s->arguments.items[i].formula));
        break;
    case STATEMENT_OVERRIDE: override_keys(m, evaluate(m, s->formula)); break;
    case STATEMENT_REQUIRE: run_require(m, s); break;
    case STATEMENT_CLASSES: run_classes(m, s); break;
    case STATEMENT_CACHE:
    case STATEMENT_STATE: record_cache(m, s); break;
    }
    m->depth--;
}
