#include "analysis/check/quantization_names.h"

#include <time.h>

/* Published configs take milliseconds. The limit is on time, because a match may take any number of steps. */
#define MAX_SECONDS 1.0
#define STEPS_BETWEEN_LOOKS 4096
#define STEPS_OF_A_REGEX 64

/* False once the time is up. */
static bool spend(name_matcher *m, unsigned steps) {
    m->steps += steps;
    if (m->steps < STEPS_BETWEEN_LOOKS || m->exhausted)
        return !m->exhausted;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    double now = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    m->deadline = m->deadline > 0 ? m->deadline : now + MAX_SECONDS;
    m->exhausted = now > m->deadline;
    m->steps = 0;
    return !m->exhausted;
}

/* Without the segments that differ between a checkpoint and the classes that load it. */
static str without_wrappers(builder *b, str name) {
    static const char *const wrappers[] = {"model", "language_model", "backbone", NULL};
    b->size = 0;
    for (str segment; str_split(&name, '.', &segment);) {
        if (str_is_any(segment, wrappers))
            continue;
        put_separator(b, ".");
        put(b, segment);
    }
    return builder_str(b);
}

static void note_experts(name_matcher *m, str entry) {
    size_t at = str_find(entry, STR("experts"));
    str rest = at == NOT_FOUND ? STR("") : str_drop(entry, at + strlen("experts"));
    while (str_cut_prefix(&rest, "\\") || str_cut_prefix(&rest, ".") || str_cut_prefix(&rest, "("))
        continue;
    m->tells_experts_apart |= rest.size > 0 && (is_digit(rest.data[0]) || rest.data[0] == '[');
}

void name_list_add_regex(name_matcher *m, name_list *list, str entry, str expression) {
    pattern *regex = pattern_compile(m->arena, expression, PATTERN_START);
    note_experts(m, expression);
    if (regex)
        PUSH(m->arena, list->patterns, (name_pattern){entry, regex});
}

void name_list_add(name_matcher *m, name_list *list, str entry) {
    if (str_starts(entry, "re:")) {
        name_list_add_regex(m, list, entry, str_drop(entry, strlen("re:")));
        return;
    }
    note_experts(m, entry);
    str bare = str_copy(m->arena, without_wrappers(&m->bare, entry));
    size_t wildcard = strcspn(bare.data, "*?[");
    if (wildcard < bare.size) {
        PUSH(m->arena, list->patterns, (name_pattern){entry, NULL, str_take(bare, wildcard), bare});
    } else {
        map_add(m->arena, &list->names, entry);
        map_add(m->arena, &list->bare_names, bare.size > 0 ? bare : entry);
    }
}

/* An entry that is some of the module's segments, from its first or up to its last. */
static size_t find_part(const name_map *names, str module) {
    size_t at = map_find(names, module);
    for (size_t i = 0; at == NOT_FOUND && i < module.size; i++) {
        if (module.data[i] != '.')
            continue;
        at = map_find(names, str_take(module, i));
        at = at != NOT_FOUND ? at : map_find(names, str_drop(module, i + 1));
    }
    return at;
}

static bool regex_matches_variant(name_matcher *m, pattern *regex, str bare) {
    static const char *const wrappers[] = {"", "model.", "model.language_model.", "language_model.model."};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        m->variant.size = 0;
        put_c(&m->variant, wrappers[i]);
        put(&m->variant, bare);
        if (pattern_matches(regex, builder_str(&m->variant)))
            return true;
    }
    return pattern_gave_up(regex);
}

/* A shell pattern may also name a module that this one is inside. */
static bool glob_matches_part(name_matcher *m, const name_pattern *p, str bare) {
    m->variant.size = 0;
    put(&m->variant, p->bare);
    put_c(&m->variant, ".*");
    return glob_matches(p->bare.data, bare) || glob_matches(builder_str(&m->variant).data, bare);
}

static match_kind match_pattern(name_matcher *m, const name_pattern *p, str module, str bare) {
    if (!spend(m, p->regex ? STEPS_OF_A_REGEX : 1))
        return MATCH_PERHAPS;
    if (p->regex)
        return pattern_matches(p->regex, module)          ? MATCH_YES
               : regex_matches_variant(m, p->regex, bare) ? MATCH_PERHAPS
                                                          : MATCH_NO;
    if (!str_equal(str_take(bare, p->start.size), p->start))
        return MATCH_NO;
    return glob_matches(p->entry.data, module) ? MATCH_YES
           : glob_matches_part(m, p, bare)     ? MATCH_PERHAPS
                                               : MATCH_NO;
}

/* Some loaders take a name that is found anywhere in the module's. */
static bool has_substring(name_matcher *m, const name_map *names, str module) {
    for (size_t i = 0; i < names->names.count; i++)
        if (!spend(m, 1) || str_find(module, names->names.items[i]) != NOT_FOUND)
            return true;
    return false;
}

match name_list_match(name_matcher *m, const name_list *list, str module) {
    size_t at = m->whole_names_only ? map_find(&list->names, module) : find_part(&list->names, module);
    if (at != NOT_FOUND)
        return (match){MATCH_YES, list->names.names.items[at], true};
    str bare = without_wrappers(&m->bare, module);
    match best = {MATCH_NO};
    for (size_t i = 0; i < list->patterns.count && best.kind != MATCH_YES; i++) {
        match_kind kind = match_pattern(m, &list->patterns.items[i], module, bare);
        best = kind > best.kind ? (match){kind, list->patterns.items[i].entry} : best;
        if (m->exhausted)
            break;
    }
    if (best.kind == MATCH_NO && (find_part(&list->bare_names, bare) != NOT_FOUND ||
                                  (!m->whole_names_only && has_substring(m, &list->names, module))))
        best = (match){MATCH_PERHAPS, .by_name = true};
    return best;
}
