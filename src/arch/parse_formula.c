#include "arch/parser.h"
#include "base/json.h"

#define MAX_CHAIN 64      /* operators in a row, each of which nests the formula once more */
#define SUM_PRECEDENCE 3u /* of + and -: what a range's ends are made of */

formula *formula_make(parser *p, formula_kind kind) {
    formula *f = NEW(p->arena, formula);
    *f = (formula){.kind = kind, .at = p->at};
    return f;
}

static formula *joined(parser *p, formula_kind kind, const formula *first, const formula *second) {
    formula *f = formula_make(p, kind);
    f->at = first->at;
    PUSH(p->arena, f->operands, first);
    if (second)
        PUSH(p->arena, f->operands, second);
    return f;
}

static bool may_chain(parser *p, unsigned *links) {
    if (++*links > MAX_CHAIN)
        parse_fail(p, "more than %d operators in a row", MAX_CHAIN);
    return *links <= MAX_CHAIN;
}

formula_list parse_formulas(parser *p, const char *closing) {
    formula_list list = {0};
    while (!closing || !sees(p, closing)) {
        PUSH(p->arena, list, parse_formula(p));
        if (!take_joiner(p, ","))
            break;
    }
    if (closing)
        expect_closing(p, closing);
    return list;
}

/* What follows the name at the start of the text, or NULL if there is no name. */
static const char *after_name(const parser *p) {
    const char *c = p->at;
    while (is_word_character(*c) || *c == '.')
        c++;
    return c > p->at ? c + strspn(c, " \t") : NULL;
}

named_formula_list parse_arguments(parser *p, const char *closing) {
    named_formula_list list = {0};
    while (!closing || !sees(p, closing)) {
        const char *next = after_name(p);
        symbol *name = !closing || (next && next[0] == '=' && next[1] != '=') ? scan_symbol(p) : NULL;
        if (name && !take_joiner(p, "="))
            parse_expected(p, "\"=\"");
        PUSH(p->arena, list, (named_formula){name, parse_formula(p)});
        if (!take_joiner(p, ","))
            break;
    }
    if (closing)
        expect_closing(p, closing);
    return list;
}

static const formula *parse_string(parser *p) {
    formula *f = formula_make(p, FORMULA_CONSTANT);
    str text = {p->at + 1, strcspn(p->at + 1, "\"\n")};
    f->constant = datum_of_string(str_copy(p->arena, text));
    p->at = text.data + text.size;
    expect(p, "\"");
    return f;
}

static const formula *parse_list(parser *p) {
    formula *f = formula_make(p, FORMULA_LIST);
    while (!sees(p, "]")) {
        PUSH(p->arena, f->operands, parse_formula(p));
        if (f->operands.count == 1 && take(p, "for")) {
            f->kind = FORMULA_EACH;
            f->range = parse_range(p);
        }
        if (f->kind == FORMULA_EACH || !take(p, ","))
            break;
    }
    expect_closing(p, "]");
    return f;
}

static void parse_function(parser *p, formula *f, str name) {
    f->operands = parse_formulas(p, ")");
    size_t count = f->operands.count;
    if (str_is(name, "stored") && count == 1)
        f->kind = FORMULA_STORED;
    else if (str_is(name, "extent") && count == 2)
        f->kind = FORMULA_EXTENT;
    else if ((f->operation = operation_find(name, (unsigned)count)))
        f->kind = FORMULA_OPERATION;
    else {
        p->at = f->at;
        parse_fail(p, "there is no function %.*s of %s", STR_ARG(name), plural(p->arena, count, "argument"));
    }
}

static const formula *parse_word(parser *p) {
    static const char *const constants[] = {"true", "false", "null", NULL};
    formula *f = formula_make(p, FORMULA_CONSTANT);
    str word = scan_word(p, ".", "a formula");
    uint64_t count;
    if (str_to_count(word, &count) && count <= INT64_MAX) {
        f->constant = datum_of_integer((int64_t)count);
    } else if (is_digit(*f->at) || str_is_any(word, constants)) {
        const datum *constant = json_parse(p->arena, word);
        if (constant && constant->kind != DATUM_BIG_INTEGER) {
            f->constant = *constant;
        } else {
            p->at = f->at;
            parse_expected(p, "a number");
        }
    } else if (str_is(word, "_")) {
        f->kind = FORMULA_ANY;
    } else if (take_opening(p, "(")) {
        parse_function(p, f, word);
    } else {
        f->kind = FORMULA_NAME;
        f->name = rulebook_symbol(p->book, word);
    }
    return f;
}

static const formula *parse_primary(parser *p) {
    if (sees(p, "\""))
        return parse_string(p);
    if (take_opening(p, "["))
        return parse_list(p);
    if (!take_opening(p, "("))
        return parse_word(p);
    const formula *inner = parse_formula(p);
    expect_closing(p, ")");
    return inner;
}

static const formula *parse_indexed(parser *p) {
    const formula *f = parse_primary(p);
    for (unsigned links = 0; take_opening(p, "[") && may_chain(p, &links);) {
        f = joined(p, FORMULA_INDEX, f, parse_formula(p));
        expect_closing(p, "]");
    }
    return f;
}

static const formula *parse_unary(parser *p) {
    const char *sign = take(p, "-") ? "-" : take(p, "!") ? "!" : NULL;
    if (!sign)
        return parse_indexed(p);
    formula *f = joined(p, FORMULA_OPERATION, parse_indexed(p), NULL);
    f->operation = operation_find(str_of(sign), 1);
    return f;
}

static const operation *next_operator(const parser *p) {
    static const char *const signs[] = {"*", "+", "/", "%", "-", "<=", ">=", "<", ">", "==", "!=", "in"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (*p->at == *signs[i] && sees(p, signs[i]))
            return operation_find(str_of(signs[i]), 2);
    return NULL;
}

static const formula *parse_operations(parser *p, unsigned precedence) {
    const formula *left = parse_unary(p);
    unsigned links = 0;
    for (const operation *op;
         (op = next_operator(p)) && op->precedence >= precedence && may_chain(p, &links);) {
        take_joiner(p, op->name);
        formula *f = joined(p, FORMULA_OPERATION, left, parse_operations(p, op->precedence + 1));
        f->operation = op;
        left = f;
    }
    return left;
}

static const formula *parse_conjunction(parser *p) {
    const formula *f = parse_operations(p, 1);
    for (unsigned links = 0; take_joiner(p, "&&") && may_chain(p, &links);)
        f = joined(p, FORMULA_AND, f, parse_operations(p, 1));
    return f;
}

const formula *parse_formula(parser *p) {
    if (!parse_descend(p))
        return formula_make(p, FORMULA_ANY);
    const formula *f = parse_conjunction(p);
    for (unsigned links = 0; take_joiner(p, "||") && may_chain(p, &links);)
        f = joined(p, FORMULA_OR, f, parse_conjunction(p));
    if (take_joiner(p, "?")) {
        formula *choice = joined(p, FORMULA_CHOICE, f, parse_formula(p));
        if (!take_joiner(p, ":"))
            parse_expected(p, "\":\"");
        PUSH(p->arena, choice->operands, parse_formula(p));
        f = choice;
    }
    p->depth--;
    return f;
}

bool sees_range(const parser *p) {
    return p->at[strcspn(p->at, "<}\n")] == '<';
}

range parse_range(parser *p) {
    range r = {0};
    const char *next = after_name(p);
    if (!next || next[0] != '<' || next[1] == '=') {
        r.first = parse_operations(p, SUM_PRECEDENCE);
        expect(p, "<=");
    }
    r.name = scan_symbol(p);
    expect(p, "<");
    r.end = parse_formula(p);
    return r;
}
