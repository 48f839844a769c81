/* Reading a rule file. There is no token stream, because `layers.0` is a name before a colon and something
 * else after it. After the first mistake the text counts as ended, so every loop finishes. */
#ifndef ASSAY_ARCH_PARSER_H
#define ASSAY_ARCH_PARSER_H

#include "arch/rulebook.h"

typedef struct {
    rulebook *book;
    arena *arena;
    const char *at, *end; /* the text is NUL-terminated, and `at` is past any blanks */
    unsigned brackets;    /* inside round or square ones, a line's end is a blank */
    unsigned depth;
} parser;

extern const char *const definition_words[DEFINITION_KINDS];

/* scanner.c */
PRINTF_LIKE(2, 3) void parse_fail(parser *p, const char *format, ...);
void parse_expected(parser *p, const char *what);
bool parse_descend(parser *p); /* false if nested too deeply; else the caller lowers `depth` when done */
void skip_blanks(parser *p);
void skip_lines(parser *p);
bool is_word_character(char c);
bool sees(const parser *p, const char *text); /* a word only if it is whole */
bool take(parser *p, const char *text);
bool take_joiner(parser *p, const char *text); /* a comma or an operator, after which a line may end */
void expect(parser *p, const char *text);
bool take_opening(parser *p, const char *bracket);
void expect_closing(parser *p, const char *bracket);
str scan_word(parser *p, const char *also, const char *what); /* letters, digits, `_`, and any of `also` */
symbol *scan_symbol(parser *p);

/* parse_formula.c */
formula *formula_make(parser *p, formula_kind kind);
const formula *parse_formula(parser *p);
formula_list parse_formulas(parser *p, const char *closing); /* with commas; `closing` may be NULL */
named_formula_list parse_arguments(parser *p, const char *closing);
bool sees_range(const parser *p);
range parse_range(parser *p);

/* parse_tensor.c */
statement *parse_named(parser *p);
statement *parse_call(parser *p, statement_kind kind);
statement *parse_use(parser *p);
statement *parse_modifiers(parser *p, statement *s);

/* parse_statement.c */
statement *statement_make(parser *p, statement_kind kind, statement *body);
statement *parse_block(parser *p);
void parse_file(parser *p);

#endif
