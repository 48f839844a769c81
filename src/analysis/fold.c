/* One number is folded at a time, from the last to the first. Experts thus fold before layers, and layers
 * join only if they have the same experts: a folded name never stands for a tensor that isn't there. */
#include "analysis/fold.h"

#include "base/checked.h"
#include "base/sort.h"
#include "model/names.h"

#define NUMBERS_FOLDED 4

typedef struct {
    str before, after;
    LIST(uint64_t) numbers;
} folded_name;

static str joined_name(arena *a, arena *scratch, folded_name *f) {
    builder b = {.arena = a};
    sort_stable(scratch, f->numbers.items, f->numbers.count, sizeof(uint64_t), compare_u64, NULL);
    put(&b, f->before);
    put_char(&b, '[');
    put_ranges(&b, f->numbers.items, f->numbers.count);
    put_char(&b, ']');
    put(&b, f->after);
    return builder_str(&b);
}

/* What rows must share to be joined. */
static str likeness(builder *b, const listing_row *row, const folded_name *f) {
    b->size = 0;
    put_shape(b, row->shape);
    put_c(b, row->type);
    put_char(b, ' ');
    put_count(b, f->before.size);
    put_char(b, ' ');
    put(b, f->before);
    put(b, f->after);
    return builder_str(b);
}

static void fold_number(arena *a, listing_rows *rows, size_t position) {
    arena *scratch = arena_child(a);
    LIST(folded_name) folded = {0}; /* for each row that is kept */
    LIST(size_t) kept_at = {0};     /* for each likeness */
    name_map likenesses = {0};
    builder key = {.arena = scratch};
    for (size_t i = 0; i < rows->count; i++) {
        listing_row row = rows->items[i];
        str digits = name_number(row.name, position);
        uint64_t number;
        folded_name f = {0};
        if (!row.alias_of && str_to_count(digits, &number)) {
            f.before = str_take(row.name, (size_t)(digits.data - row.name.data));
            f.after = str_drop(row.name, f.before.size + digits.size);
            size_t known = map_find(&likenesses, likeness(&key, &row, &f));
            if (known < kept_at.count) {
                listing_row *first = &rows->items[kept_at.items[known]];
                first->count += row.count;
                first->bytes = count_add(first->bytes, row.bytes);
                PUSH(scratch, folded.items[kept_at.items[known]].numbers, number);
                continue;
            }
            map_add(scratch, &likenesses, str_copy(scratch, builder_str(&key)));
            PUSH(scratch, kept_at, folded.count);
            PUSH(scratch, f.numbers, number);
        }
        rows->items[folded.count] = row;
        PUSH(scratch, folded, f);
    }
    rows->count = folded.count;
    for (size_t i = 0; i < folded.count; i++)
        if (folded.items[i].numbers.count > 1)
            rows->items[i].name = joined_name(a, scratch, &folded.items[i]);
    arena_free(scratch);
}

void fold_rows(arena *a, listing_rows *rows) {
    for (size_t position = NUMBERS_FOLDED; position-- > 0;)
        fold_number(a, rows, position);
}
