#include "report/csv.h"

static bool is_special(char c) {
    return (c == ',') | (c == '"') | (c == ';');
}

/* An import may drop spaces and quotes before it looks. */
static bool begins_formula(str s) {
    while (str_cut_prefix(&s, " ") || str_cut_prefix(&s, "\""))
        continue;
    return s.size > 0 && (s.data[0] == '=' || s.data[0] == '+' || s.data[0] == '-' || s.data[0] == '@');
}

/* Where the decimal mark is a comma, spreadsheets end a cell at a semicolon, even between our quotes. One
 * that would start a formula is escaped, in the form that leaves JSON's meaning as it was. */
static void put_quoted(builder *b, str field, const char *lead) {
    put_char(b, '"');
    put_c(b, lead);
    while (field.size > 0) {
        size_t run = 0;
        while (run < field.size && field.data[run] != '"' && field.data[run] != ';')
            run++;
        put_shown(b, str_take(field, run));
        field = str_drop(field, run);
        if (str_cut_prefix(&field, "\""))
            put_c(b, "\"\"");
        else if (str_cut_prefix(&field, ";"))
            put_c(b, begins_formula(field) ? "\\u003b" : ";");
    }
    put_char(b, '"');
}

void put_csv_field(builder *b, str field, bool is_text) {
    bool quoted = false;
    for (size_t i = 0; i < field.size; i++)
        quoted |= is_special(field.data[i]);
    const char *lead = is_text && begins_formula(field) ? "'" : "";
    if (quoted) {
        put_quoted(b, field, lead);
    } else {
        put_c(b, lead);
        put_shown(b, field);
    }
}
