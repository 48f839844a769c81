#include "arch/layout.h"

#include <errno.h>
#include <stdio.h>

#include "arch/matcher.h"

/* The bound on one run, in statements and operations. Real models take about a tenth of it. */
#define WORK_FOR_ANY_MODEL 2000000
#define WORK_FOR_EACH_WEIGHT 200

str model_class(const model *m) {
    return datum_string(datum_at(datum_get(m->settings, "architectures"), 0));
}

bool class_generates_text(str name) {
    return str_contains(name, "CausalLM") || str_ends(name, "Generation") || str_contains(name, "LMHead");
}

static value class_of(const model *m) {
    str name = model_class(m);
    return value_of(datum_of_string(name.data ? name : STR("")));
}

/* `m` has its arena, book, model, options, out and kind. */
static void run_architecture(matcher *m, const definition *arch, str type) {
    const weight_table *weights = &m->model->weights;
    *m->out = (layout){.has_rules = true, .verdicts = NEW_ARRAY(m->arena, uint8_t, weights->count)};
    if (m->options->placements)
        m->out->placements = NEW_ARRAY(m->arena, placement, weights->count);
    for (size_t i = 0; m->options->placements && i < weights->count; i++)
        m->out->placements[i].layer = m->out->placements[i].expert = UNKNOWN_COUNT;

    m->complete = !m->model->partial && weights->count > 0;
    m->work_limit = WORK_FOR_ANY_MODEL + WORK_FOR_EACH_WEIGHT * (uint64_t)weights->count;
    m->root = (section){m->options->settings ? m->options->settings : m->model->settings, STR("")};
    section own = {m->root.object,
                   m->kind == DEFINES_GGUF ? str_format(m->arena, "%s.", type.data) : STR("")};
    m->in.section = &own;
    m->name.arena = m->arena;
    builder_reserve(&m->name, 0);
    m->layer_name = rulebook_symbol(m->book, STR("i"));
    m->expert_name = rulebook_symbol(m->book, STR("e"));

    bind_name(m, rulebook_symbol(m->book, STR("class")), m->verifying ? UNKNOWN_VALUE : class_of(m->model));
    bind_name(m, rulebook_symbol(m->book, STR("saved_by_mlx")),
              value_of(datum_of_bool(saved_by_mlx(m->model))));
    run_statement(m, arch->body);
    unbind_to(m, 0);
    m->in.section = NULL;
    if (!m->out->stopped && !m->options->sampled)
        mark_unchecked(m);
}

assay_status layout_match(arena *a, rulebook *book, const model *m, const match_options *options, layout *out,
                          assay_error *err) {
    const matcher fresh = {a, book, m, options, out, model_is_gguf(m) ? DEFINES_GGUF : DEFINES_ARCH};
    str type = model_architecture(m);
    *out = (layout){0};
    if (!type.data || (m->kind != KIND_MODEL && m->kind != KIND_SETTINGS))
        return ASSAY_OK;
    symbol *name = rulebook_symbol(book, type);
    const definition *arch = rulebook_find(book, fresh.kind, name);
    if (arch) {
        matcher first = fresh, second = fresh;
        run_architecture(&first, arch, name->text);
        /* A tensor missing from the first layer should be named as the later layers spell it. */
        if (first.guessed_wrongly && first.complete && !options->tolerates && !out->stopped)
            run_architecture(&second, arch, name->text);
        out->by_user = name->by_user[fresh.kind];
    }
    return rulebook_status(book, err);
}

assay_status rulebook_verify(rulebook *book, definition_kind kind, symbol *name, assay_error *err) {
    const definition *arch = rulebook_find(book, kind, name);
    arena *scratch = arena_child(book->arena);
    matcher m = {scratch, book, &(model){0}, &(match_options){0}, &(layout){0}, kind, .verifying = true};
    if (arch)
        run_architecture(&m, arch, name->text);
    arena_free(scratch);
    return rulebook_status(book, err);
}

static assay_status read_rule_file(arena *a, const char *path, str *out, assay_error *err) {
    char *text = arena_alloc_unzeroed(a, MAX_RULE_FILE_BYTES + 2, 1);
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_errno(err, path, errno);
    *out = (str){text, fread(text, 1, MAX_RULE_FILE_BYTES + 1, file)};
    text[out->size] = '\0';
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (out->size > MAX_RULE_FILE_BYTES)
        return FAIL(err, ASSAY_USAGE, "%s: a rule file has at most %s", path,
                    worded(a, put_size, MAX_RULE_FILE_BYTES));
    return failure ? fail_errno(err, path, failure) : ASSAY_OK;
}

assay_status rulebook_open(arena *a, const char *path, rulebook **out, assay_error *err) {
    rulebook *book = *out = rulebook_create(a);
    if (!path)
        return ASSAY_OK;
    str text = {0};
    TRY(read_rule_file(a, path, &text, err));
    rulebook_add(book, path, text);
    for (size_t i = 0; i < book->symbols.count; i++) /* before verifying brings in built-in ones */
        for (definition_kind kind = 0; kind < DEFINITION_KINDS; kind++)
            book->symbols.items[i]->by_user[kind] = book->symbols.items[i]->definitions[kind] != NULL;
    for (size_t i = 0; i < book->symbols.count; i++)
        for (definition_kind kind = DEFINES_ARCH; kind < DEFINITION_KINDS; kind++)
            if (book->symbols.items[i]->by_user[kind])
                TRY(rulebook_verify(book, kind, book->symbols.items[i], err));
    return rulebook_status(book, err);
}

assay_status layout_of(arena *a, const model *m, const char *rule_path, layout *out, assay_error *err) {
    rulebook *book;
    TRY(rulebook_open(a, rule_path, &book, err));
    return layout_match(a, book, m, &(match_options){.placements = true}, out, err);
}
