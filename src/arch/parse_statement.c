#include "arch/parser.h"

statement *statement_make(parser *p, statement_kind kind, statement *body) {
    statement *s = NEW(p->arena, statement);
    s->kind = kind;
    s->at = p->at;
    s->body = body;
    return s;
}

/* `else` and `or` may stand on the line after the closing brace. */
static bool take_continuation(parser *p, const char *word) {
    const char *before = p->at;
    skip_lines(p);
    if (take(p, word))
        return true;
    p->at = before;
    return false;
}

static str parse_type(parser *p) {
    static const char *const types[] = {"u8",  "i8",  "u16", "i16",  "u32",    "i32", "u64",
                                        "i64", "f32", "f64", "bool", "string", NULL};
    for (const char *const *type = types; *type; type++)
        if (take(p, *type))
            return take(p, "[]") ? str_format(p->arena, "%s[]", *type) : str_of(*type);
    parse_expected(p, "a GGUF value type");
    return STR("");
}

static key_rule parse_key(parser *p) {
    key_rule key = {.name = scan_symbol(p)};
    bool renamed = take(p, "from");
    if (!renamed)
        PUSH(p->arena, key.spellings, key.name->text);
    for (bool more = renamed || take_joiner(p, "|"); more; more = take_joiner(p, "|"))
        PUSH(p->arena, key.spellings, scan_word(p, "./-", "a key"));
    if (take_opening(p, "[")) {
        key.items.name = scan_symbol(p);
        key.items.end = take(p, "<") ? parse_formula(p) : NULL;
        expect_closing(p, "]");
    }
    for (bool more = take(p, ":"); more; more = take(p, "|"))
        PUSH(p->arena, key.types, parse_type(p));
    key.required = take(p, "required");
    key.replaces_null = take_joiner(p, "?=");
    if (key.replaces_null || take_joiner(p, "="))
        key.fallback = parse_formula(p);
    return key;
}

static void parse_keys(parser *p, statement *s) {
    do
        PUSH(p->arena, s->keys, parse_key(p));
    while (take_joiner(p, ","));
}

static void parse_assignments(parser *p, statement *s) {
    s->arguments = parse_arguments(p, NULL);
}

static void parse_if(parser *p, statement *s) {
    s->formula = parse_formula(p);
    s->body = parse_block(p);
    if (!take_continuation(p, "else"))
        return;
    if (!take(p, "if")) {
        s->otherwise = parse_block(p);
    } else if (parse_descend(p)) {
        parse_if(p, s->otherwise = statement_make(p, STATEMENT_IF, NULL));
        p->depth--;
    }
}

static void parse_for(parser *p, statement *s) {
    s->range = parse_range(p);
    s->body = parse_block(p);
}

static void parse_either(parser *p, statement *s) {
    do
        PUSH(p->arena, s->children, parse_block(p));
    while (take_continuation(p, "or"));
}

static void parse_classes(parser *p, statement *s) {
    s->formulas = parse_formulas(p, NULL);
}

static void parse_in(parser *p, statement *s) {
    s->formulas = parse_formulas(p, NULL);
    s->body = parse_block(p);
}

static void parse_override(parser *p, statement *s) {
    s->formula = parse_formula(p);
}

static piece_list parse_message(parser *p) {
    piece_list pieces = {0};
    if (!sees(p, "\""))
        parse_expected(p, "a message in quotes");
    for (bool more = p->at < p->end; more;) {
        piece next = {{p->at + 1, strcspn(p->at + 1, "{\"\n")}, NULL};
        p->at = next.text.data + next.text.size;
        next.formula = take(p, "{") ? parse_formula(p) : NULL;
        PUSH(p->arena, pieces, next);
        more = next.formula && sees(p, "}");
        if (!more)
            expect(p, next.formula ? "}" : "\"");
    }
    return pieces;
}

static void parse_condition(parser *p, statement *s, rule r) {
    s->formula = parse_formula(p);
    if (!take_joiner(p, ","))
        parse_expected(p, "a comma and a message");
    s->pieces = parse_message(p);
    s->rule = r;
    if (take(p, "as"))
        s->rule.id = str_copy(p->arena, scan_word(p, "-", "a rule's id")).data;
}

static void parse_require(parser *p, statement *s) {
    parse_condition(p, s, (rule){"invalid-setting", SEVERITY_ERROR});
}

static void parse_advise(parser *p, statement *s) {
    parse_condition(p, s, (rule){"doubtful-setting", SEVERITY_WARNING});
}

static void parse_remark(parser *p, statement *s) {
    parse_condition(p, s, (rule){"doubtful-setting", SEVERITY_NOTE});
}

static void parse_others(parser *p, statement *s) {
    (void)s;
    expect(p, "unchecked");
}

static const struct {
    const char *word;
    statement_kind kind;
    void (*parse)(parser *p, statement *s);
} keywords[] = {
    {"key", STATEMENT_KEYS, parse_keys},
    {"let", STATEMENT_LET, parse_assignments},
    {"if", STATEMENT_IF, parse_if},
    {"for", STATEMENT_FOR, parse_for},
    {"either", STATEMENT_EITHER, parse_either},
    {"in", STATEMENT_IN, parse_in},
    {"yield", STATEMENT_YIELD, NULL},
    {"override", STATEMENT_OVERRIDE, parse_override},
    {"require", STATEMENT_REQUIRE, parse_require},
    {"advise", STATEMENT_REQUIRE, parse_advise},
    {"remark", STATEMENT_REQUIRE, parse_remark},
    {"classes", STATEMENT_CLASSES, parse_classes},
    {"cache", STATEMENT_CACHE, parse_assignments},
    {"state", STATEMENT_STATE, parse_assignments},
    {"*:", STATEMENT_OTHERS, parse_others},
};

static statement *parse_statement(parser *p) {
    const char *word_end = p->at;
    while (is_word_character(*word_end))
        word_end++;
    char next = word_end[strspn(word_end, " \t")];
    for (size_t i = 0; i < COUNT_OF(keywords) && next != ':' && next != '|'; i++) { /* BERT has a `key:` */
        if (!take(p, keywords[i].word))
            continue;
        statement *s = statement_make(p, keywords[i].kind, NULL);
        if (keywords[i].parse)
            keywords[i].parse(p, s);
        return parse_modifiers(p, s);
    }
    if (next != ':' && take(p, "use"))
        return parse_modifiers(p, parse_use(p));
    return *word_end == '(' ? parse_modifiers(p, parse_call(p, STATEMENT_CALL)) : parse_named(p);
}

statement *parse_block(parser *p) {
    statement *block = statement_make(p, STATEMENT_BLOCK, NULL);
    if (!parse_descend(p))
        return block;
    expect(p, "{");
    for (skip_lines(p); p->at < p->end && !sees(p, "}"); skip_lines(p)) {
        PUSH(p->arena, block->children, parse_statement(p));
        if (!sees(p, "\n") && !sees(p, "}") && !take(p, ";") && p->at < p->end)
            parse_expected(p, "the end of the statement");
    }
    expect(p, "}");
    p->depth--;
    return block;
}

static named_formula_list parse_parameters(parser *p) {
    named_formula_list list = {0};
    for (bool more = !sees(p, ")"); more; more = take(p, ",")) {
        symbol *name = scan_symbol(p);
        PUSH(p->arena, list, (named_formula){name, take(p, "=") ? parse_formula(p) : NULL});
    }
    if (list.count > MAX_PARAMETERS)
        parse_fail(p, "a part has at most %d parameters", MAX_PARAMETERS);
    expect_closing(p, ")");
    return list;
}

static void parse_definition(parser *p, definition_kind kind) {
    definition *d = NEW(p->arena, definition);
    do {
        symbol *name = rulebook_symbol(p->book, scan_word(p, ".-", "a name"));
        if (!name->definitions[kind])
            name->definitions[kind] = d;
    } while (take(p, ","));
    if (kind == DEFINES_PART && take_opening(p, "("))
        d->parameters = parse_parameters(p);
    d->body = parse_block(p);
}

void parse_file(parser *p) {
    for (skip_lines(p); p->at < p->end; skip_lines(p)) {
        definition_kind kind = 0;
        while (kind < DEFINITION_KINDS && !take(p, definition_words[kind]))
            kind++;
        if (kind < DEFINITION_KINDS)
            parse_definition(p, kind);
        else
            parse_expected(p, "\"arch\", \"gguf\" or \"part\"");
    }
}
