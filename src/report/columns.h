/* The fields of a struct as columns, and each kind of field in each syntax. */
#ifndef ASSAY_REPORT_COLUMNS_H
#define ASSAY_REPORT_COLUMNS_H

#include "base/datum.h"
#include "base/shape.h"

/* Unknown is null in JSON, empty in CSV and "-" in text: an absent str, a NULL pointer, UNKNOWN_COUNT. */
typedef enum {
    CELL_STR,
    CELL_C_STRING,
    CELL_COUNT,
    CELL_SIZE_T,
    CELL_INTEGER,
    CELL_REAL,
    CELL_MAYBE_REAL,
    CELL_BOOL,
    CELL_SHAPE, /* any list of counts */
    CELL_DATUM,
    CELL_STR_LIST
} cell_kind;

/* size_t and uint64_t are one type on some systems and two on others, so they take two selections. */
/* clang-format off */
#define KIND_OF(value) \
    _Generic((value), str: CELL_STR, const char *: CELL_C_STRING, uint64_t: CELL_COUNT, int64_t: CELL_INTEGER, \
             double: CELL_REAL, maybe_real: CELL_MAYBE_REAL, bool: CELL_BOOL, shape: CELL_SHAPE, \
             const datum *: CELL_DATUM, str_list: CELL_STR_LIST, \
             default: _Generic((value), size_t: CELL_SIZE_T, default: (void)"no column can hold this type"))
/* clang-format on */

/* How text shows a number. JSON and CSV always have it plain. */
typedef enum {
    UNIT_NONE,    /* 1234567; a real to 4 digits */
    UNIT_GROUPED, /* 1,234,567 */
    UNIT_ROUNDED, /* 1.23M */
    UNIT_SIZE,    /* 1.18 MiB */
    UNIT_MIB,     /* 1.18 */
    UNIT_PERCENT, /* a fraction as 12.3% */
    UNIT_FIXED    /* a real as 0.999843 */
} unit;

typedef enum { EVERYWHERE, TEXT_ONLY, DATA_ONLY } visibility;

typedef struct {
    const char *name;
    size_t offset;
    cell_kind kind;
    unit unit;
    const char *heading; /* in text, if not the name */
    visibility shown;
} column;

/* `COLUMN(row, bytes, UNIT_MIB, .heading = "MiB", .shown = TEXT_ONLY)` */
#define COLUMN(row, field, ...)                                                                              \
    {                                                                                                        \
        .name = #field, .offset = offsetof(row, field), .kind = KIND_OF(((row *)0)->field),                  \
        .unit = __VA_ARGS__                                                                                  \
    }

bool cell_is_number(cell_kind kind);
void put_cell_text(builder *b, cell_kind kind, unit u, const void *value); /* not yet escaped */
void put_cell_json(builder *b, cell_kind kind, const void *value);

/* Unquoted. Returns whether it is text, which a spreadsheet must not take for a formula. */
bool put_cell_csv(builder *b, cell_kind kind, const void *value);

/* `by` is a column. Text ascending in natural order; numbers descending, with NaN first and unknown last. */
int compare_by_column(const void *row_a, const void *row_b, const void *by);

#endif
