#include "command/options.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/suggest.h"
#include "command/entry.h"

typedef struct {
    const char *name, *value;
} given_option;

struct assay_options {
    arena *arena;
    LIST(given_option) given;
    assay_progress_fn on_progress;
    void *progress_context;
};

static assay_status create(void *context, assay_error *err) {
    (void)err;
    assay_options *options = context;
    options->arena = arena_create();
    return ASSAY_OK;
}

assay_status assay_options_create(assay_options **out, assay_error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out)
        return FAIL(err ? err : &(assay_error){0}, ASSAY_NO_MEMORY, "out of memory");
    assay_status status = enter_library(create, *out, NULL, err);
    if (status != ASSAY_OK) {
        free(*out);
        *out = NULL;
    }
    return status;
}

typedef struct {
    assay_options *options;
    given_option option;
} setting;

static assay_status set(void *context, assay_error *err) {
    (void)err;
    const setting *s = context;
    arena *a = s->options->arena;
    const char *value = s->option.value ? str_copy(a, str_of(s->option.value)).data : NULL;
    PUSH(a, s->options->given, (given_option){str_copy(a, str_of(s->option.name)).data, value});
    return ASSAY_OK;
}

assay_status assay_options_set(assay_options *options, const char *name, const char *value,
                               assay_error *err) {
    return enter_library(set, &(setting){options, {name, value}}, NULL, err);
}

void assay_options_on_progress(assay_options *options, assay_progress_fn callback, void *context) {
    options->on_progress = callback;
    options->progress_context = context;
}

void assay_options_free(assay_options *options) {
    if (options)
        arena_free(options->arena);
    free(options);
}

progress *options_progress(const assay_options *given, progress *p) {
    if (!given || !given->on_progress)
        return NULL;
    *p = (progress){
        .callback = given->on_progress, .context = given->progress_context, .caller = pthread_self()};
    return p;
}

static bool parse_count(str text, uint64_t *out) {
    bool thousands = str_cut_suffix(&text, "k") || str_cut_suffix(&text, "K");
    bool millions = !thousands && (str_cut_suffix(&text, "m") || str_cut_suffix(&text, "M"));
    return str_to_count(text, out) && checked_mul(*out, thousands ? KIB : millions ? MIB : 1, out);
}

/* "GB" is decimal, as on a disk; "G" and "GiB" are binary. */
static bool parse_size(const char *text, uint64_t *out) {
    static const char prefixes[] = "kmgt";
    char *end;
    double bytes = strtod(text, &end);
    str suffix = str_trim(str_of(end));
    const char *prefix = suffix.size > 0 ? strchr(prefixes, suffix.data[0] | ' ') : NULL;
    suffix = str_drop(suffix, prefix != NULL);
    bool decimal = str_is_caseless(suffix, "b");
    for (const char *step = prefixes; prefix && step <= prefix; step++)
        bytes *= decimal ? 1000 : 1024;
    bool understood =
        is_digit(text[0]) && (decimal || suffix.size == 0 || (prefix && str_is_caseless(suffix, "ib")));
    if (understood && bytes < 0x1p63)
        *out = (uint64_t)bytes;
    return understood && bytes < 0x1p63;
}

static assay_status parse_choice(arena *a, const option *o, const char *value, void *field,
                                 assay_error *err) {
    suggester nearest = {.typed = str_of(value)};
    unsigned position = 0;
    for (str rest = str_of(o->info.value), choice; str_split(&rest, '|', &choice); position++) {
        if (str_is_caseless(choice, value)) {
            memcpy(field, &position, sizeof position);
            return ASSAY_OK;
        }
        suggest_consider(&nearest, choice);
    }
    return FAIL(err, ASSAY_USAGE, "--%s takes %s, not \"%s\"%s", o->info.name, o->info.value, value,
                suggestion(a, &nearest, ""));
}

static assay_status store_value(arena *a, const option *o, const char *value, void *field, assay_error *err) {
    const char *name = o->info.name;
    if (o->kind == OPTION_FLAG) {
        bool on = !value || strcmp(value, "true") == 0;
        *(bool *)field = on;
        return on || strcmp(value, "false") == 0 ? ASSAY_OK
                                                 : FAIL(err, ASSAY_USAGE, "--%s takes no value", name);
    }
    if (!value)
        return FAIL(err, ASSAY_USAGE, "--%s needs a value: %s", name, o->info.value);
    if (o->kind == OPTION_CHOICE)
        return parse_choice(a, o, value, field, err);
    if (o->kind == OPTION_COUNT && !parse_count(str_of(value), field))
        return FAIL(err, ASSAY_USAGE, "--%s takes a whole number, not \"%s\"", name, value);
    if (o->kind == OPTION_SIZE && !parse_size(value, field))
        return FAIL(err, ASSAY_USAGE, "--%s takes a size such as 24GiB or 500MB, not \"%s\"", name, value);
    if (o->kind == OPTION_TEXT)
        *(const char **)field = str_copy(a, str_of(value)).data;
    if (o->kind == OPTION_LIST)
        PUSH(a, *(str_list *)field, str_copy(a, str_of(value)));
    return ASSAY_OK;
}

static assay_status bind_one(arena *a, given_option given, const option_binding *bindings, size_t count,
                             assay_error *err) {
    suggester nearest = {.typed = str_of(given.name)};
    for (size_t i = 0; i < count; i++) {
        for (const option *o = bindings[i].table; o->info.name; o++) {
            if (strcmp(o->info.name, given.name) == 0)
                return store_value(a, o, given.value, (char *)bindings[i].target + o->offset, err);
            suggest_consider(&nearest, str_of(o->info.name));
        }
    }
    return FAIL(err, ASSAY_USAGE, "there is no option --%s here%s", given.name,
                suggestion(a, &nearest, "--"));
}

assay_status options_bind(arena *a, const assay_options *given, const option_binding *bindings, size_t count,
                          assay_error *err) {
    for (size_t i = 0; given && i < given->given.count; i++)
        TRY(bind_one(a, given->given.items[i], bindings, count, err));
    return ASSAY_OK;
}
