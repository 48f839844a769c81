#include "model/templates.h"

#define NAMED_TEMPLATES "additional_chat_templates"

static void add_template(arena *a, template_list *list, str name, const datum *text, const char *origin) {
    if (str_trim(datum_string(text)).size == 0)
        return;
    chat_template added = {name.data ? name : STR("default"), datum_string(text), origin};
    PUSH(a, *list, added);
    if (str_is(added.name, "default")) {
        list->items[list->count - 1] = list->items[0];
        list->items[0] = added;
    }
}

static void add_gguf_templates(arena *a, const model *m, template_list *out) {
    for (size_t i = 0; i < datum_member_count(m->settings); i++) {
        const member *key = &m->settings->members[i];
        str name = key->key;
        if (str_cut_prefix(&name, "tokenizer.chat_template") &&
            (name.size == 0 || str_cut_prefix(&name, ".")))
            add_template(a, out, name.size > 0 ? name : (str){0}, &key->value, key->key.data);
    }
}

static assay_status add_named_files(arena *a, const model *m, template_list *out, assay_error *err) {
    store_listing listing;
    const char *folder = path_join(a, m->folder, NAMED_TEMPLATES);
    TRY(store_list(m->store, a, folder, &listing, err));
    for (size_t i = 0; i < listing.count; i++) {
        str name = listing.items[i].name;
        const char *path = path_join(a, folder, name.data);
        const datum *text = NULL;
        if (str_cut_suffix(&name, ".jinja"))
            TRY(document_read(a, m->store, path, &text, &(defect_list){0}, err));
        add_template(a, out, name, text, path);
    }
    return ASSAY_OK;
}

/* The key holds one template, or a list of {name, template}. */
static void add_from_key(arena *a, const model *m, const char *file, str name, template_list *out) {
    const datum *value = datum_get(model_document(m, file), "chat_template");
    add_template(a, out, name, value, file);
    for (size_t i = 0; i < datum_item_count(value); i++)
        add_template(a, out, datum_string(datum_get(&value->items[i], "name")),
                     datum_get(&value->items[i], "template"), file);
}

assay_status templates_read(arena *a, const model *m, template_list *out, assay_error *err) {
    *out = (template_list){0};
    if (model_is_gguf(m)) {
        add_gguf_templates(a, m, out);
        return ASSAY_OK;
    }
    add_template(a, out, (str){0}, model_document(m, "chat_template.jinja"), "chat_template.jinja");
    if (m->documents.count > 0 && listing_has(&m->listing, NAMED_TEMPLATES))
        TRY(add_named_files(a, m, out, err));
    if (out->count == 0) /* files override the key */
        add_from_key(a, m, "tokenizer_config.json", (str){0}, out);

    size_t of_tokenizer = out->count;
    add_from_key(a, m, "processor_config.json", STR("processor"), out);
    if (out->count == of_tokenizer)
        add_from_key(a, m, "chat_template.json", STR("processor"), out);
    if (of_tokenizer > 0 && out->count > of_tokenizer &&
        str_equal(out->items[of_tokenizer].text, out->items[0].text))
        out->count = of_tokenizer;
    return ASSAY_OK;
}

bool template_supports_tools(str text) {
    static const char *const result_marks[] = {"'tool'", "\"tool\"", "tool_response", "tool_result",
                                               "ipython"};
    bool takes_results = false;
    for (size_t i = 0; i < COUNT_OF(result_marks); i++)
        takes_results |= str_contains(text, result_marks[i]);
    return takes_results && str_contains(text, "tool_call");
}
