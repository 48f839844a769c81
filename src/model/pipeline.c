#include "model/pipeline.h"

#include "base/checked.h"

static const rule rule_missing_component = {"missing-component", SEVERITY_ERROR};

static str prefixed(arena *a, const model *component, str name) {
    builder b = {.arena = a};
    put_c(&b, component->folder);
    put_char(&b, '/');
    put(&b, name);
    return builder_str(&b);
}

static void join_tensors(arena *a, model *m) {
    LIST(const tensor *) all = {0};
    for (size_t i = 0; i < m->components.count; i++) {
        const model *component = m->components.items[i];
        for (size_t j = 0; j < component->tensors.count; j++) {
            tensor *t = arena_copy(a, component->tensors.items[j], 1, sizeof *t);
            t->name = prefixed(a, component, t->name);
            if (map_add(a, &m->tensors.names, t->name) == all.count)
                PUSH(a, all, t);
        }
    }
    m->tensors.items = all.items;
    m->tensors.count = all.count;
}

static void join_weights(arena *a, model *m) {
    LIST(weight) all = {0};
    weight_table *joined = &m->weights;
    for (size_t i = 0; i < m->components.count; i++) {
        const weight_table *own = &m->components.items[i]->weights;
        for (size_t j = 0; j < own->count; j++) {
            weight w = own->items[j];
            w.name = prefixed(a, m->components.items[i], w.name);
            if (map_add(a, &joined->names, w.name) == all.count)
                PUSH(a, all, w);
        }
        for (size_t j = 0; j < own->defects.count; j++)
            PUSH(a, joined->defects, own->defects.items[j]);
        joined->packed_count += own->packed_count;
        joined->parameters = count_add(joined->parameters, own->parameters);
        joined->why_uncounted = joined->why_uncounted ? joined->why_uncounted : own->why_uncounted;
    }
    joined->items = all.items;
    joined->count = all.count;
}

static void add_component(arena *a, model *m, const model *component) {
    PUSH(a, m->components, component);
    for (size_t i = 0; i < component->files.count; i++)
        PUSH(a, m->files, component->files.items[i]);
    for (size_t i = 0; i < component->defects.count; i++)
        PUSH(a, m->defects, component->defects.items[i]);
    m->format = m->format ? m->format : component->format;
    m->files_expected += component->files_expected;
    m->partial |= component->partial;
}

assay_status pipeline_load(arena *a, model *m, const source_options *options, assay_error *err) {
    bool has_variant = false;
    name_map folders = {0};
    EACH (const store_entry, entry, m->listing)
        if (entry->is_folder)
            map_add(a, &folders, entry->name);
    for (size_t i = 0; i < datum_member_count(m->settings); i++) {
        /* A component is [library, class], or [null, null] when it is left out. Other keys are settings. */
        const member *entry = &m->settings->members[i];
        if (datum_item_count(&entry->value) != 2 || !datum_is(entry->value.items, DATUM_STRING))
            continue;
        if (map_find(&folders, entry->key) == NOT_FOUND) {
            log_defect(&(defect_log){a, &m->defects, m->settings_file}, &rule_missing_component,
                       "it names the component %s, and there is no such folder", entry->key.data);
            continue;
        }
        model *component = NEW(a, model);
        *component = (model){
            .source = path_join(a, m->source, entry->key.data), .store = m->store, .folder = entry->key.data};
        TRY(model_load(a, component, NULL, options, err));
        has_variant |=
            component->set && options->variant && str_is(component->set->variant, options->variant);
        if (component->set || component->settings_file) /* tokenizers and schedulers have neither */
            add_component(a, m, component);
    }
    if (options->variant && !has_variant)
        return FAIL(err, ASSAY_NOT_FOUND, "%s: no component has the variant \"%s\"", m->source,
                    options->variant);
    join_tensors(a, m);
    join_weights(a, m);
    return ASSAY_OK;
}
