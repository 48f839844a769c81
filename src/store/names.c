#include "store/names.h"

#include <ctype.h>

static str cut_trailing_digits(str *s) {
    size_t start = s->size;
    while (start > 0 && is_digit(s->data[start - 1]))
        start--;
    str digits = str_drop(*s, start);
    s->size = start;
    return digits;
}

void cut_shard_marker(str *field, shard_marker *out) {
    str rest = *field, total = cut_trailing_digits(&rest);
    uint64_t count, number;
    if (!str_to_count(total, &count) || count == 0 || count > MAX_SHARDS || !str_cut_suffix(&rest, "-of-"))
        return;
    str digits = cut_trailing_digits(&rest);
    if (!str_to_count(digits, &number) || !(str_cut_suffix(&rest, "-") || str_cut_suffix(&rest, "_")))
        return;
    *field = rest;
    *out = (shard_marker){digits, number, count};
}

shard_marker shard_marker_of(str name) {
    shard_marker marker = {0};
    for (str rest = str_after_last(name, '/'), field; str_split(&rest, '.', &field);)
        cut_shard_marker(&field, &marker);
    return marker;
}

str shard_sibling(arena *a, str name, const shard_marker *marker, uint64_t number) {
    size_t before = (size_t)(marker->digits.data - name.data);
    return str_format(a, "%.*s%0*" PRIu64 "%.*s", STR_ARG(str_take(name, before)), (int)marker->digits.size,
                      number, STR_ARG(str_drop(name, before + marker->digits.size)));
}

bool is_gguf_name(str name) {
    return str_is_caseless(str_after_last(name, '.'), "gguf");
}

bool is_leading_gguf(str name) {
    return is_gguf_name(name) && shard_marker_of(name).number <= 1;
}

/* "imatrix" also ends the names of models that were quantized with one, and those name their type. */
bool is_companion_name(str name) {
    static const char *const drafts[] = {"mtp-", "eagle3-", "dflash-", "dspark-"};
    for (size_t i = 0; i < COUNT_OF(drafts); i++)
        if (str_starts(name, drafts[i]))
            return true;
    return str_contains(name, "mmproj") ||
           (str_contains(name, "imatrix") && !quantization_in_name(name).data);
}

static bool is_quantization(str word) {
    static const char *const starts[] = {"q", "iq", "tq", "f", "bf", "fp", "mxfp", "nvfp"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t length = strlen(starts[i]);
        if (word.size > length && str_is_caseless(str_take(word, length), starts[i]) &&
            is_digit(word.data[length]))
            return true;
    }
    return false;
}

str quantization_in_name(str name) {
    str found = {0};
    for (str fields = str_after_last(name, '/'), field; str_split(&fields, '.', &field);)
        for (str word; str_split(&field, '-', &word);)
            found = is_quantization(word) ? word : found;
    return found;
}

const char *name_of_folder(arena *a, str path) {
    str_cut_suffix(&path, "/");
    str parent = parent_of(path), repository = str_after_last(parent_of(parent), '/');
    bool is_snapshot = str_ends(parent, "/snapshots") && str_cut_prefix(&repository, "models--");
    size_t dashes = str_find(repository, STR("--"));
    if (!is_snapshot || dashes == NOT_FOUND)
        return str_copy(a, is_snapshot ? repository : str_after_last(path, '/')).data;
    str owner = str_take(repository, dashes), name = str_drop(repository, dashes + 2);
    return str_format(a, "%.*s/%.*s", STR_ARG(owner), STR_ARG(name)).data;
}

str parent_of(str path) {
    size_t slash = str_find_last(path, '/');
    return str_take(path, slash == NOT_FOUND ? 0 : slash);
}

bool is_hex(str text, size_t digits) {
    for (size_t i = 0; i < text.size; i++)
        if (!isxdigit((unsigned char)text.data[i]))
            return false;
    return text.size == digits;
}
