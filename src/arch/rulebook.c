#include "arch/rulebook.h"

#include <stdio.h>
#include <stdlib.h>

#include "arch/embedded.h"
#include "arch/parser.h"
#include "base/unicode.h"

const char *const definition_words[DEFINITION_KINDS] = {"part", "arch", "gguf"};

rulebook *rulebook_create(arena *a) {
    rulebook *book = NEW(a, rulebook);
    book->arena = a;
    return book;
}

void rulebook_add(rulebook *book, const char *name, str text) {
    PUSH(book->arena, book->files, (rule_file){name, text});
    str_cut_prefix(&text, BYTE_ORDER_MARK);
    parse_file(&(parser){.book = book, .arena = book->arena, .at = text.data, .end = text.data + text.size});
}

symbol *rulebook_symbol(rulebook *book, str name) {
    size_t number = map_find(&book->names, name);
    if (number != NOT_FOUND)
        return book->symbols.items[number];
    symbol *s = NEW(book->arena, symbol);
    s->text = str_copy(book->arena, name);
    map_add(book->arena, &book->names, s->text);
    PUSH(book->arena, book->symbols, s);
    return s;
}

static int compare_heading(const void *heading, const void *entry) {
    return strcmp(heading, ((const embedded_definition *)entry)->heading);
}

const definition *rulebook_find(rulebook *book, definition_kind kind, symbol *name) {
    if (name->definitions[kind])
        return name->definitions[kind];
    char heading[sizeof embedded_definitions->heading];
    snprintf(heading, sizeof heading, "%s %s", definition_words[kind], name->text.data);
    const embedded_definition *entry =
        bsearch(heading, embedded_definitions, embedded_definition_count, sizeof *entry, compare_heading);
    if (entry) {
        const char *file = (const char *)embedded_rules + entry->file;
        rulebook_add(book, file, str_of(file + strlen(file) + 1));
    }
    return name->definitions[kind];
}

static void put_place(builder *b, const rule_file *file, const char *at) {
    size_t line = 1, column = 1;
    for (const char *c = file->text.data; c < at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    put_format(b, "%s:%zu:%zu: ", file->name, line, column);
}

void rulebook_mistake(rulebook *book, const char *at, const char *format, ...) {
    if (book->mistake.data)
        return;
    builder b = {.arena = book->arena};
    for (size_t i = 0; i < book->files.count && b.size == 0; i++)
        if ((uintptr_t)at - (uintptr_t)book->files.items[i].text.data <= book->files.items[i].text.size)
            put_place(&b, &book->files.items[i], at);
    va_list arguments;
    va_start(arguments, format);
    put_vformat(&b, format, arguments);
    va_end(arguments);
    book->mistake = builder_str(&b);
}

assay_status rulebook_status(const rulebook *book, assay_error *err) {
    return book->mistake.data ? FAIL(err, ASSAY_USAGE, "%s", book->mistake.data) : ASSAY_OK;
}

str_list rulebook_built_in(arena *a, definition_kind kind) {
    str_list names = {0};
    for (size_t i = 0; i < embedded_definition_count; i++) {
        str heading = str_of(embedded_definitions[i].heading);
        if (str_cut_prefix(&heading, definition_words[kind]))
            PUSH(a, names, str_drop(heading, 1));
    }
    return names;
}
