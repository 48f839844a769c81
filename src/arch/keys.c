/* What names stand for, and how keys are read from the settings. */
#include "arch/matcher.h"
#include "base/suggest.h"

static const rule rule_missing_key = {"missing-key", SEVERITY_ERROR};
const rule rule_key_type = {"key-type", SEVERITY_ERROR};
const rule rule_list_length = {"list-length", SEVERITY_ERROR};
const rule rule_no_size = {"invalid-setting", SEVERITY_ERROR};

void bind_name(matcher *m, symbol *name, value v) {
    PUSH(m->arena, m->bindings, (binding){name, name->binding, m->in.section, .value = v});
    name->binding = m->bindings.count;
}

void unbind_to(matcher *m, size_t count) {
    while (m->bindings.count > count) {
        const binding *b = &m->bindings.items[--m->bindings.count];
        b->name->binding = b->shadowed;
    }
}

/* A key's default sees the keys of its section and what was bound before it, wherever it is first used. */
static size_t visible_binding(const matcher *m, const symbol *name) {
    for (size_t at = name->binding; at > 0; at = m->bindings.items[at - 1].shadowed) {
        const binding *b = &m->bindings.items[at - 1];
        if (at <= m->hidden_from || at > m->hidden_to || (b->key && b->section == m->default_section))
            return at - 1;
    }
    return NOT_FOUND;
}

static bool is_news(matcher *m, str complaint) {
    size_t known = m->complaints.names.count;
    return !m->in.probing && !m->in.doubtful && map_add(m->arena, &m->complaints, complaint) == known;
}

void complain(matcher *m, const rule *r, const setting *about, str message) {
    if (is_news(m, message))
        matcher_report(m, (problem){PROBLEM_SETTING, message, .rule = r, .setting = about});
}

void require_size(matcher *m, value size, uint64_t stored) {
    const setting *s = value_spoiled_by(size);
    if (!s || !is_news(m, s->path))
        return;
    builder message = {.arena = m->arena};
    put_format(&message, "%s is ", s->path.data);
    put_value(&message, value_of(s->value));
    put_c(&message, ", where the loader needs a size");
    matcher_report(m, (problem){PROBLEM_SETTING, builder_str(&message),
                                .expected = {arena_copy(m->arena, &size, 1, sizeof size), 1},
                                .rule = &rule_no_size, .setting = s, .stored = stored});
}

static setting *setting_at(matcher *m, str path, size_t section_size, const datum *stated) {
    size_t number = map_add(m->arena, &m->setting_paths, path);
    if (number == m->out->settings.count) {
        setting s = {path, str_drop(path, section_size), stated, stated ? *stated : (datum){0}};
        PUSH(m->arena, m->out->settings, arena_copy(m->arena, &s, 1, sizeof s));
    }
    return m->out->settings.items[number];
}

static setting *look_up(matcher *m, const section *in, str spelling) {
    if (str_cut_prefix(&spelling, "/"))
        in = &m->root;
    str path = str_format(m->arena, "%s%.*s", in->prefix.data, STR_ARG(spelling));
    matcher_spend(m, datum_member_count(in->object) / 64);
    return setting_at(m, path, in->prefix.size,
                      datum_path(in->object, m->kind == DEFINES_GGUF ? path : spelling));
}

static bool gives_value(const setting *s, const key_rule *key) {
    return s->stated && (s->value.kind != DATUM_NULL || !key->replaces_null);
}

/* The first spelling that gives the key a value, or else the first spelling. */
static setting *find_setting(matcher *m, const binding *b) {
    const section *places[] = {b->section == m->in.overridden ? m->in.override : NULL, b->section};
    for (size_t place = 0; place < COUNT_OF(places); place++)
        for (size_t i = 0; places[place] && i < b->key->spellings.count; i++) {
            setting *s = look_up(m, places[place], b->key->spellings.items[i]);
            if (gives_value(s, b->key))
                return s;
        }
    return look_up(m, b->section, b->key->spellings.items[0]);
}

static value evaluate_default(matcher *m, size_t at, const key_rule *key, value index) {
    if (!key->fallback || !matcher_descend(m, key->fallback->at))
        return UNKNOWN_VALUE;
    size_t from = m->hidden_from, to = m->hidden_to, outer = m->bindings.count;
    const section *previous = m->default_section;
    m->hidden_from = at;
    m->hidden_to = outer;
    m->default_section = m->bindings.items[at].section;
    if (key->items.name)
        bind_name(m, key->items.name, index);
    value v = evaluate(m, key->fallback);
    unbind_to(m, outer);
    m->hidden_from = from;
    m->hidden_to = to;
    m->default_section = previous;
    m->depth--;
    return m->verifying ? UNKNOWN_VALUE : v;
}

/* A per-layer key has a default only for its items: as a whole it is null unless it is stated. */
static value key_value(matcher *m, size_t at) {
    binding *b = &m->bindings.items[at];
    if (b->read && b->read_under == m->in.override)
        return b->value;
    setting *s = find_setting(m, b);
    const key_rule *key = s->stated && b->for_null ? b->for_null : b->key;
    value v = gives_value(s, key)                ? value_of(s->value)
              : key->items.name && !m->verifying ? (value){0}
                                                 : evaluate_default(m, at, key, UNKNOWN_VALUE);
    if (!s->stated)
        s->value = v.datum;
    b = &m->bindings.items[at]; /* the list may have moved */
    b->read = true;
    b->read_under = m->in.override;
    return b->value = value_from_setting(m->arena, s, v);
}

static void report_unknown_name(matcher *m, const formula *f) {
    suggester s = {.typed = f->name->text};
    for (size_t i = 0; i < m->bindings.count; i++)
        suggest_consider(&s, m->bindings.items[i].name->text);
    rulebook_mistake(m->book, f->at, "no key, let or parameter is called %s%s", f->name->text.data,
                     suggestion(m->arena, &s, ""));
}

value name_value(matcher *m, const formula *name) {
    size_t at = visible_binding(m, name->name);
    if (at != NOT_FOUND)
        return m->bindings.items[at].key ? key_value(m, at) : m->bindings.items[at].value;
    report_unknown_name(m, name);
    return UNKNOWN_VALUE;
}

/* An item of a stated list or object is a setting of its own. */
static value nested_value(matcher *m, value holder, str step, const datum *item) {
    const setting *outer = holder.origin ? holder.origin->setting : NULL;
    value v = item ? value_of(*item) : (value){0};
    if (!outer || !outer->stated)
        return v;
    str path = str_format(m->arena, "%s.%.*s", outer->path.data, STR_ARG(step));
    return value_from_setting(m->arena, setting_at(m, path, outer->path.size - outer->spelling.size, item),
                              v);
}

static value numbered_item(matcher *m, value holder, int64_t number) {
    const datum *d = &holder.datum;
    uint64_t key;
    matcher_spend(m, datum_member_count(d) / 16);
    for (size_t i = 0; i < datum_member_count(d); i++) /* JSON spells such keys as strings: "5" or "05" */
        if (str_to_count(d->members[i].key, &key) && key == (uint64_t)number)
            return nested_value(m, holder, d->members[i].key, &d->members[i].value);
    if (d->kind == DATUM_OBJECT)
        return (value){0};
    size_t count = d->kind == DATUM_STRING ? d->string.size : datum_item_count(d);
    uint64_t at = number < 0 ? count + (uint64_t)number : (uint64_t)number;
    if (at >= count)
        return UNKNOWN_VALUE;
    if (d->kind == DATUM_STRING)
        return value_of(datum_of_string(str_copy(m->arena, (str){d->string.data + at, 1})));
    return nested_value(m, holder, str_format(m->arena, "%" PRIu64, at), &d->items[at]);
}

value item_value(matcher *m, const formula *holder, value index) {
    value whole = evaluate(m, holder);
    size_t at = holder->kind == FORMULA_NAME ? visible_binding(m, holder->name) : NOT_FOUND;
    const key_rule *key = at == NOT_FOUND ? NULL : m->bindings.items[at].key;
    bool per_layer = key && key->items.name;
    if (whole.state != VALUE_KNOWN || index.state != VALUE_KNOWN)
        return UNKNOWN_VALUE;
    if (per_layer && whole.datum.kind == DATUM_NULL && whole.origin)
        return value_from_setting(m->arena, whole.origin->setting, evaluate_default(m, at, key, index));
    if (whole.datum.kind < (per_layer ? DATUM_ARRAY : DATUM_STRING)) /* one value stands for all */
        return whole;
    int64_t number;
    if (datum_to_integer(&index.datum, &number))
        return numbered_item(m, whole, number);
    str name = datum_string(&index.datum);
    matcher_spend(m, datum_member_count(&whole.datum) / 16);
    return name.data ? nested_value(m, whole, name, datum_member(&whole.datum, name)) : UNKNOWN_VALUE;
}

static void check_type(matcher *m, const key_rule *key, const setting *s) {
    static const char *const per_layer_types[] = {"u32[]", "i32[]", "bool[]", NULL};
    const file_key *stored = key->types.count > 0 ? model_file_key(m->model, s->path.data) : NULL;
    if (!stored || (key->items.name && str_is_any(str_of(stored->type), per_layer_types)))
        return;
    for (size_t i = 0; i < key->types.count; i++)
        if (str_is(key->types.items[i], stored->type))
            return;
    complain(m, &rule_key_type, s,
             str_format(m->arena, "%s is stored as %s, and llama.cpp reads it only as %s", s->path.data,
                        stored->type, key->types.items[0].data));
}

static void check_length(matcher *m, const key_rule *key, setting *s) {
    int64_t first, end;
    if (!key->items.end || (s->value.kind != DATUM_ARRAY && s->value.kind != DATUM_UNREAD_ARRAY) ||
        !evaluate_range(m, &key->items, &first, &end) || (uint64_t)end == s->value.count)
        return;
    s->bound = end;
    builder wanted = {.arena = m->arena};
    put_formula(&wanted, evaluate(m, key->items.end));
    complain(m, &rule_list_length, s,
             str_format(m->arena, "%s has %s, and must have one for each of %s", s->path.data,
                        plural(m->arena, s->value.count, "item"), builder_str(&wanted).data));
}

void declare_key(matcher *m, const key_rule *key) {
    size_t at = visible_binding(m, key->name);
    if (at != NOT_FOUND && m->bindings.items[at].section == m->in.section) {
        binding *earlier = &m->bindings.items[at]; /* it stands, so a part's user can overrule the part */
        if (!earlier->for_null && key->replaces_null && !key->items.name)
            earlier->for_null = key;
        return;
    }
    bind_name(m, key->name, UNKNOWN_VALUE);
    binding *b = &m->bindings.items[m->bindings.count - 1];
    b->key = key;
    b->for_null = key->replaces_null ? key : NULL;
    if (m->in.probing || m->verifying || !(key->required || key->types.count > 0 || key->items.end))
        return;
    setting *s = find_setting(m, b);
    if (s->stated) {
        check_type(m, key, s);
        check_length(m, key, s);
    } else if (key->required) {
        complain(m, &rule_missing_key, NULL,
                 str_format(m->arena, "%s is required, and is not stated", s->path.data));
    }
}

static const section *section_make(matcher *m, const datum *object, str prefix) {
    return arena_copy(m->arena, &(section){object, prefix, m->in.section}, 1, sizeof(section));
}

const section *section_within(matcher *m, const formula_list *choices) {
    const section *outer = m->in.section, *first = NULL;
    for (size_t i = 0; i < choices->count; i++) {
        value choice = evaluate(m, choices->items[i]);
        str name = datum_string(&choice.datum);
        if (!name.data || str_is(name, "."))
            return section_make(m, outer->object, outer->prefix);
        if (str_is(name, ".."))
            return outer->outer ? outer->outer : outer;
        const section *inner =
            section_make(m, m->kind == DEFINES_GGUF ? outer->object : datum_path(outer->object, name),
                         str_format(m->arena, "%s%s.", outer->prefix.data, name.data));
        if (datum_is(inner->object, DATUM_OBJECT))
            return inner;
        first = first ? first : inner;
    }
    return first;
}

void override_keys(matcher *m, value object) {
    if (object.state != VALUE_KNOWN || object.datum.kind != DATUM_OBJECT || !object.origin ||
        !object.origin->setting)
        return;
    const setting *s = object.origin->setting;
    m->in.override = section_make(m, &s->value, str_format(m->arena, "%s.", s->path.data));
    m->in.overridden = m->in.section;
}
