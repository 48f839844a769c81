#include "base/suggest.h"

#define LONGEST_WORD 128

/* Insertions, deletions, changes and swaps of neighbours each count as one. */
static size_t edit_distance(str a, str b) {
    uint8_t rows[3][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.size; j++) {
            size_t cost = i + j;
            if (i > 0 && j > 0) {
                size_t changed = above[j - 1] + (size_t)(a.data[i - 1] != b.data[j - 1]);
                cost = MIN_OF(changed, 1u + MIN_OF(above[j], row[j - 1]));
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost = MIN_OF(cost, 1u + two_above[j - 2]);
            row[j] = (uint8_t)cost;
        }
    }
    return rows[a.size % 3][b.size];
}

void suggest_consider(suggester *s, str candidate) {
    str typed = s->typed;
    size_t allowed = MIN_OF(1 + typed.size / 4, 3), distance = SIZE_MAX;
    size_t longer = MAX_OF(typed.size, candidate.size), shorter = MIN_OF(typed.size, candidate.size);
    if (longer <= LONGEST_WORD && longer - shorter <= allowed)
        distance = edit_distance(typed, candidate);
    /* Half of a name, or a name with more around it, is as good a clue as the worst typing. */
    if (distance > allowed && shorter >= 3 &&
        (str_find(candidate, typed) != NOT_FOUND || str_equal(str_take(typed, candidate.size), candidate)))
        distance = allowed;
    if (distance <= allowed && (!s->best.data || distance < s->distance)) {
        s->best = candidate;
        s->distance = distance;
    }
}

const char *suggestion(arena *a, const suggester *s, const char *prefix) {
    return s->best.data ? str_format(a, ". Did you mean %s%.*s?", prefix, STR_ARG(s->best)).data : "";
}
