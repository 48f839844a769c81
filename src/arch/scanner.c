#include "arch/parser.h"

#define MAX_NESTING 64

void parse_fail(parser *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    rulebook_mistake(p->book, p->at, "%s", str_vformat(p->arena, format, arguments).data);
    va_end(arguments);
    p->at = p->end;
}

void parse_expected(parser *p, const char *what) {
    int size = 1;
    while (is_word_character(*p->at) && is_word_character(p->at[size]))
        size++;
    if (p->at == p->end || *p->at == '\n')
        parse_fail(p, "expected %s before the end of the %s", what, p->at == p->end ? "file" : "line");
    else
        parse_fail(p, "expected %s, not \"%.*s\"", what, size, p->at);
}

bool parse_descend(parser *p) {
    if (p->depth == MAX_NESTING) {
        parse_fail(p, "nested more than %d deep", MAX_NESTING);
        return false;
    }
    p->depth++;
    return true;
}

void skip_blanks(parser *p) {
    for (;; p->at++) {
        if (*p->at == '#')
            p->at += strcspn(p->at, "\n");
        if (*p->at != ' ' && *p->at != '\t' && *p->at != '\r' && (*p->at != '\n' || p->brackets == 0))
            return;
    }
}

void skip_lines(parser *p) {
    p->brackets++;
    skip_blanks(p);
    p->brackets--;
}

bool is_word_character(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_';
}

bool sees(const parser *p, const char *text) {
    if (*p->at != *text)
        return false;
    size_t size = strlen(text);
    return strncmp(p->at, text, size) == 0 &&
           !(is_word_character(*text) && (is_word_character(p->at[size]) || p->at[size] == '.'));
}

bool take(parser *p, const char *text) {
    if (!sees(p, text))
        return false;
    p->at += strlen(text);
    skip_blanks(p);
    return true;
}

bool take_joiner(parser *p, const char *text) {
    if (!take(p, text))
        return false;
    skip_lines(p);
    return true;
}

void expect(parser *p, const char *text) {
    if (!take(p, text))
        parse_expected(p, str_format(p->arena, "\"%s\"", text).data);
}

bool take_opening(parser *p, const char *bracket) {
    bool opened = take_joiner(p, bracket);
    p->brackets += opened;
    return opened;
}

void expect_closing(parser *p, const char *bracket) {
    p->brackets--;
    expect(p, bracket);
}

str scan_word(parser *p, const char *also, const char *what) {
    str word = {p->at, 0};
    while (is_word_character(*p->at) || (*p->at && strchr(also, *p->at)))
        p->at++, word.size++;
    if (word.size == 0)
        parse_expected(p, what);
    skip_blanks(p);
    return word;
}

symbol *scan_symbol(parser *p) {
    return rulebook_symbol(p->book, scan_word(p, ".", "a name"));
}
