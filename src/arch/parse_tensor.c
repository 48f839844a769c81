/* `NAME | NAME: BODY MODIFIERS`. Spellings, loops and modifiers become plain statements around the body. */
#include "arch/parser.h"

#define MAX_WRAPPERS 8 /* loops in one name, and modifiers after one body */

static const struct {
    const char *name;
    size_t arguments;
} transforms[TRANSFORM_COUNT] = {
    [TRANSFORM_SAME] = {"same", 0},
    [TRANSFORM_UNKNOWN] = {"unknown", 0},
    [TRANSFORM_INTERLEAVED] = {"interleaved", 1},
    [TRANSFORM_PLUS] = {"plus", 1},
    [TRANSFORM_TIMES] = {"times", 1},
    [TRANSFORM_NEG_EXP] = {"neg_exp", 0},
    [TRANSFORM_STACKED] = {"stacked", 0},
    [TRANSFORM_FUSED] = {"fused", 0},
    [TRANSFORM_ROWS] = {"rows", 2},
    [TRANSFORM_GROUP_ROWS] = {"group_rows", 3},
    [TRANSFORM_TRANSPOSED] = {"transposed", 0},
    [TRANSFORM_UNGROUPED] = {"ungrouped", 4},
    [TRANSFORM_TILED] = {"tiled", 3},
};

static transform_rule parse_transform(parser *p) {
    for (transform_kind kind = 0; kind < TRANSFORM_COUNT; kind++) {
        if (!take(p, transforms[kind].name))
            continue;
        transform_rule step = {kind, take_opening(p, "(") ? parse_formulas(p, ")") : (formula_list){0}};
        if (step.arguments.count != transforms[kind].arguments)
            parse_fail(p, "%s takes %s", transforms[kind].name,
                       plural(p->arena, transforms[kind].arguments, "argument"));
        return step;
    }
    parse_expected(p, "a transform");
    return (transform_rule){0};
}

static const conversion_rule *parse_conversion(parser *p) {
    conversion_rule *c = NEW(p->arena, conversion_rule);
    for (bool more = take(p, "from"); more; more = take_joiner(p, ","))
        PUSH(p->arena, c->sources, str_copy(p->arena, scan_word(p, ".", "a role")));
    for (bool more = take(p, "by"); more; more = take_joiner(p, ","))
        PUSH(p->arena, c->steps, parse_transform(p));
    if (take_joiner(p, "|") && parse_descend(p)) {
        c->other = parse_conversion(p);
        p->depth--;
    }
    return c;
}

statement *parse_modifiers(parser *p, statement *s) {
    for (int i = 0; i < MAX_WRAPPERS; i++) {
        if (take(p, "as")) {
            s = statement_make(p, STATEMENT_ROLE, s);
            s->role = str_copy(p->arena, scan_word(p, ".*", "a role"));
        } else if (take(p, "optional")) {
            s = statement_make(p, STATEMENT_OPTIONAL, s);
            s->formula = sees(p, "(") ? parse_formula(p) : NULL;
        } else if (take(p, "if")) {
            s = statement_make(p, STATEMENT_IF, s);
            s->formula = parse_formula(p);
        } else if (sees(p, "from") || sees(p, "by")) {
            s = statement_make(p, STATEMENT_CONVERSION, s);
            s->conversion = parse_conversion(p);
        } else {
            break;
        }
    }
    return s;
}

statement *parse_call(parser *p, statement_kind kind) {
    statement *s = statement_make(p, kind, NULL);
    s->name = rulebook_symbol(p->book, scan_word(p, "", "a shape, a part or a block"));
    if (take_opening(p, "("))
        s->arguments = parse_arguments(p, ")");
    if (sees(p, "{"))
        s->body = parse_block(p);
    return s;
}

statement *parse_use(parser *p) {
    if (!take(p, "arch"))
        return parse_call(p, STATEMENT_USE);
    statement *s = statement_make(p, STATEMENT_USE_ARCH, NULL);
    s->formula = parse_formula(p);
    return s;
}

static statement *parse_body(parser *p) {
    if (sees(p, "{"))
        return parse_block(p);
    if (take(p, "unchecked"))
        return statement_make(p, STATEMENT_UNCHECKED, NULL);
    if (take(p, "use"))
        return parse_use(p);
    if (!take_opening(p, "["))
        return parse_call(p, STATEMENT_CALL);
    statement *s = statement_make(p, STATEMENT_SHAPE, NULL);
    s->formulas = parse_formulas(p, "]");
    if (s->formulas.count > MAX_RULE_RANK)
        parse_fail(p, "a shape has at most %d extents", MAX_RULE_RANK);
    return s;
}

/* What is between braces in a name. A range puts a loop between `*outer` and what it points to. */
static const formula *parse_braces(parser *p, statement ***outer) {
    if (!sees_range(p))
        return parse_formula(p);
    statement *loop = statement_make(p, STATEMENT_FOR, **outer);
    formula *counter = formula_make(p, FORMULA_NAME);
    loop->range = parse_range(p);
    counter->name = loop->range.name;
    **outer = loop;
    *outer = &loop->body;
    return counter;
}

/* The outermost statement of one spelling. `*named` is the innermost, which still needs its body. */
static statement *parse_spelling(parser *p, statement **named) {
    statement *outermost = *named = statement_make(p, STATEMENT_NAMED, NULL), **outer = &outermost;
    if (sees(p, ".") && !is_word_character(p->at[1]) && take(p, "."))
        return outermost;
    for (int i = 0; i < MAX_WRAPPERS; i++) {
        piece next = {{p->at, 0}, NULL};
        while (is_word_character(*p->at) || *p->at == '.' || *p->at == '-')
            p->at++, next.text.size++;
        if (take(p, "{")) {
            next.formula = parse_braces(p, &outer);
            sees(p, "}") ? (void)p->at++ : expect(p, "}");
        }
        if (next.text.size == 0 && !next.formula)
            break;
        PUSH(p->arena, (*named)->pieces, next);
    }
    if ((*named)->pieces.count == 0)
        parse_expected(p, "a tensor's name or a statement");
    skip_blanks(p);
    return outermost;
}

statement *parse_named(parser *p) {
    statement *all = statement_make(p, STATEMENT_EITHER, NULL), *named;
    statement_list innermost = {0};
    do {
        PUSH(p->arena, all->children, parse_spelling(p, &named));
        PUSH(p->arena, innermost, named);
    } while (take_joiner(p, "|"));
    expect(p, ":");

    statement *body = parse_body(p);
    if (body->kind == STATEMENT_UNCHECKED) /* nothing to choose by, so every spelling counts */
        all->kind = STATEMENT_BLOCK;
    body = parse_modifiers(p, body);
    for (size_t i = 0; i < innermost.count; i++)
        innermost.items[i]->body = body;
    return all->children.count == 1 ? all->children.items[0] : all;
}
