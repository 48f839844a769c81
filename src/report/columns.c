#include "report/columns.h"

#include <math.h>

#include "base/json_write.h"

#define PREVIEW_CHARACTERS 72

/* A cell with the kinds that differ only in storage brought together. */
typedef struct {
    cell_kind kind;
    bool known;
    union {
        str text;
        uint64_t count;
        double real;
        const void *other;
    };
} cell;

static inline __attribute__((always_inline)) cell cell_at(cell_kind kind, const void *value) {
    cell c = {.kind = kind, .known = true, .other = value};
    if (kind == CELL_STR || kind == CELL_C_STRING) {
        c = (cell){CELL_STR,
                   .text = kind == CELL_STR ? *(const str *)value : str_of(*(const char *const *)value)};
        c.known = c.text.data != NULL;
    } else if (kind == CELL_COUNT || kind == CELL_SIZE_T) {
        c = (cell){CELL_COUNT,
                   .count = kind == CELL_COUNT ? *(const uint64_t *)value : *(const size_t *)value};
        c.known = c.count != UNKNOWN_COUNT;
    } else if (kind == CELL_REAL) {
        c.real = *(const double *)value;
    } else if (kind == CELL_MAYBE_REAL) {
        const maybe_real *m = value;
        c = (cell){CELL_REAL, m->known, .real = m->value};
    } else if (kind == CELL_DATUM) {
        c.other = *(const datum *const *)value;
        c.known = c.other != NULL;
    }
    return c;
}

bool cell_is_number(cell_kind kind) {
    return kind >= CELL_COUNT && kind <= CELL_MAYBE_REAL;
}

static void put_count_text(builder *b, uint64_t count, unit u) {
    switch (u) {
    case UNIT_GROUPED: put_grouped(b, count); break;
    case UNIT_ROUNDED: put_rounded(b, count); break;
    case UNIT_SIZE: put_size(b, count); break;
    case UNIT_MIB: put_quotient(b, count, MIB); break;
    default: put_count(b, count);
    }
}

static void put_real_text(builder *b, double real, unit u) {
    if (u == UNIT_PERCENT && isfinite(real))
        put_format(b, "%.1f%%", 100 * real);
    else if (u == UNIT_FIXED && isfinite(real))
        put_format(b, "%.6f", real);
    else
        put_significant(b, real, 4);
}

void put_cell_text(builder *b, cell_kind kind, unit u, const void *value) {
    cell c = cell_at(kind, value);
    if (!c.known) {
        put_char(b, '-');
        return;
    }
    switch (c.kind) {
    case CELL_STR: put(b, c.text); break;
    case CELL_COUNT: put_count_text(b, c.count, u); break;
    case CELL_REAL: put_real_text(b, c.real, u); break;
    case CELL_BOOL: put_c(b, *(const bool *)value ? "yes" : "no"); break;
    case CELL_SHAPE: put_shape(b, *(const shape *)value); break;
    case CELL_DATUM: put_preview(b, c.other, PREVIEW_CHARACTERS); break;
    case CELL_STR_LIST:
        put_some(b, ((const str_list *)value)->items, ((const str_list *)value)->count, 6);
        break;
    default: put_cell_json(b, kind, value);
    }
}

static void put_json_list(builder *b, cell_kind item_kind, const void *items, size_t count, size_t size) {
    put_char(b, '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            put_char(b, ',');
        if (item_kind == CELL_COUNT)
            put_count(b, ((const uint64_t *)items)[i]);
        else
            put_cell_json(b, item_kind, (const char *)items + i * size);
    }
    put_char(b, ']');
}

void put_cell_json(builder *b, cell_kind kind, const void *value) {
    cell c = cell_at(kind, value);
    const shape *s = value;
    const str_list *list = value;
    if (!c.known) {
        put_c(b, "null");
        return;
    }
    switch (c.kind) {
    case CELL_STR: put_json_string(b, c.text); break;
    case CELL_COUNT: put_count(b, c.count); break;
    case CELL_INTEGER: put_integer(b, *(const int64_t *)value); break;
    case CELL_REAL: put_json_real(b, c.real); break;
    case CELL_BOOL: put_c(b, *(const bool *)value ? "true" : "false"); break;
    case CELL_SHAPE: put_json_list(b, CELL_COUNT, s->dims, s->rank, sizeof *s->dims); break;
    case CELL_STR_LIST: put_json_list(b, CELL_STR, list->items, list->count, sizeof *list->items); break;
    default: put_json(b, c.other);
    }
}

bool put_cell_csv(builder *b, cell_kind kind, const void *value) {
    cell c = cell_at(kind, value);
    str text = c.kind == CELL_STR ? c.text : c.kind == CELL_DATUM ? datum_string(c.other) : (str){0};
    if (text.data)
        put(b, text);
    else if (c.known && c.kind == CELL_REAL)
        put_real(b, c.real);
    else if (c.known)
        put_cell_json(b, kind, value);
    return text.data != NULL;
}

static double sort_value(cell c) {
    if (!c.known)
        return -(double)INFINITY;
    switch (c.kind) {
    case CELL_COUNT: return (double)c.count;
    case CELL_INTEGER: return (double)*(const int64_t *)c.other;
    case CELL_REAL: return isnan(c.real) ? (double)INFINITY : c.real;
    case CELL_BOOL: return *(const bool *)c.other;
    case CELL_SHAPE: return (double)shape_elements(*(const shape *)c.other);
    default: return 0;
    }
}

int compare_by_column(const void *row_a, const void *row_b, const void *by) {
    const column *c = by;
    cell a = cell_at(c->kind, (const char *)row_a + c->offset),
         b = cell_at(c->kind, (const char *)row_b + c->offset);
    if (a.kind == CELL_STR)
        return str_compare_natural(a.text, b.text);
    double x = sort_value(a), y = sort_value(b);
    return (x < y) - (x > y);
}
