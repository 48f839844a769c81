#include "format/pytorch/contents.h"

#include "base/builder.h"
#include "format/damage.h"

#define MAX_DEPTH 1000 /* Python's own recursion limit */
#define MAX_KEYS 100000
#define LONGEST_KEPT_LIST 1024

/* A few bytes of pickle can share one object along 2^100 paths. So each visit, name and tensor is charged, in
 * bytes, to an allowance that follows the size of the pickle. */
#define ALLOWANCE(pickle_bytes) (16 * MIB + 64 * MIN_OF(pickle_bytes, 16 * MIB))
#define VISIT_WORK 16
#define TENSOR_WORK 256

typedef struct {
    arena *scratch, *arena;
    container *container;
    found_tensors tensors;
    builder path;
    uint64_t depth, work, allowance;
    bool in_optimizer;
    const char *exceeded;
} walker;

static void visit(walker *w, pickled value);

static bool is_global(pickled p, const char *name) {
    return str_is(pickled_str(p, PICKLED_GLOBAL), name);
}

static str keep_text(walker *w, str text) {
    w->work += text.size;
    return str_copy(w->arena, text);
}

static str current_name(walker *w, str at_the_top) {
    return w->path.size > 0 ? keep_text(w, builder_str(&w->path)) : at_the_top;
}

static bool is_plain(pickled p) {
    return p.kind <= PICKLED_TEXT;
}

static datum datum_of_plain(walker *w, pickled p) {
    w->work += sizeof(datum);
    return p.kind == PICKLED_BOOL      ? datum_of_bool(p.integer)
           : p.kind == PICKLED_INTEGER ? datum_of_integer(p.integer)
           : p.kind == PICKLED_REAL    ? datum_of_real(p.real)
           : p.kind == PICKLED_TEXT    ? datum_of_string(keep_text(w, pickled_str(p, PICKLED_TEXT)))
                                       : (datum){0};
}

static bool wants_keys(const walker *w) {
    return w->container->keys.count < MAX_KEYS;
}

static void add_key(walker *w, datum value) {
    PUSH(w->arena, w->container->keys, (file_key){.name = current_name(w, STR("value")), .value = value});
}

/* An empty `field` adds nothing to the path. */
static void visit_field(walker *w, str field, pickled value) {
    size_t outer = w->path.size;
    if (field.size > 0)
        put_separator(&w->path, ".");
    put(&w->path, field);
    w->work += field.size;
    visit(w, value);
    w->path.size = outer;
}

static void visit_numbered(walker *w, int64_t number, pickled value) {
    size_t outer = w->path.size;
    put_separator(&w->path, ".");
    put_integer(&w->path, number);
    visit(w, value);
    w->path.size = outer;
}

/* The registries of an nn.Module are left out of the path, which gives the names of its state_dict. */
static void visit_entry(walker *w, pickled key, size_t position, pickled value) {
    static const char *const registries[] = {"_modules", "_parameters", "_buffers", NULL};
    str text = pickled_str(key, PICKLED_TEXT);
    if (text.data)
        visit_field(w, str_is_any(text, registries) ? STR("") : text, value);
    else
        visit_numbered(w, key.kind == PICKLED_INTEGER ? key.integer : (int64_t)position, value);
}

/* Plain values make one key. A long run of them is data, such as a generator's state, and is left out. */
static void visit_sequence(walker *w, pickled_list items) {
    size_t plain = 0;
    while (plain < items.count && is_plain(items.items[plain]))
        plain++;
    w->work += plain;
    for (size_t i = 0; plain < items.count && i < items.count && !w->exceeded; i++)
        visit_numbered(w, (int64_t)i, items.items[i]);
    if (plain < items.count || plain == 0 || plain > LONGEST_KEPT_LIST || !wants_keys(w))
        return;
    datum *values = NEW_ARRAY(w->arena, datum, plain);
    for (size_t i = 0; i < plain && w->work <= w->allowance; i++)
        values[i] = datum_of_plain(w, items.items[i]);
    add_key(w, datum_of_array(values, plain));
}

static bool has_items(pickled p) {
    return p.kind == PICKLED_OBJECT && p.object->items.count > 0;
}

/* False if the call is none of those that rebuild a dense tensor. */
static bool add_tensor(walker *w, pickled callable, pickled arguments) {
    str name = pickled_str(callable, PICKLED_GLOBAL);
    found_tensor found = {.arguments = arguments, .of_optimizer = w->in_optimizer};
    if (!str_cut_prefix(&name, "torch._utils._rebuild_"))
        return false;
    if (str_is(name, "tensor_v2") || str_is(name, "tensor")) {
        found.has_flags = has_items(pickled_at(arguments, 6));
    } else if (str_is(name, "tensor_v3")) {
        found.dtype = pickled_at(arguments, 6);
        found.has_flags = has_items(pickled_at(arguments, 7));
    } else if (str_is(name, "meta_tensor_no_storage")) {
        found.arguments = (pickled){0};
    } else if (!str_is(name, "qtensor")) {
        return false;
    }
    found.name = current_name(w, STR("tensor"));
    w->work += TENSOR_WORK + 2 * sizeof(uint64_t) * pickled_at(arguments, 2).count;
    PUSH(w->scratch, w->tensors, found);
    return true;
}

static void visit_call(walker *w, const pickled_object *o) {
    static const char *const wrappers[] = {
        "torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state",
        "torch._utils._rebuild_device_tensor_from_cpu_tensor", "torch.nn.parameter.Parameter", NULL};
    pickled first = pickled_at(o->arguments, 0);
    if (add_tensor(w, o->callable, o->arguments))
        return;
    if (str_is_any(pickled_str(o->callable, PICKLED_GLOBAL), wrappers)) {
        visit(w, first);
    } else if (is_global(o->callable, "torch._tensor._rebuild_from_type_v2")) {
        /* (function, subclass, arguments, attributes). A wrapper subclass has its tensors in attributes. */
        if (!add_tensor(w, first, pickled_at(o->arguments, 2)))
            visit(w, pickled_at(o->arguments, 3));
    } else if (is_global(o->callable, "collections.OrderedDict")) {
        /* Python 2 gave the items as a list of pairs. The state is torch's bookkeeping. */
        pickled_list pairs = pickled_sequence(first);
        for (size_t i = 0; i < pairs.count && !w->exceeded; i++) {
            pickled_list pair = pickled_sequence(pairs.items[i]);
            visit_entry(w, pair.count == 2 ? pair.items[0] : (pickled){0}, i,
                        pair.count == 2 ? pair.items[1] : pairs.items[i]);
        }
    } else {
        visit(w, o->arguments.count == 1 ? first : o->arguments);
        if (o->state.kind != PICKLED_NONE)
            visit(w, o->state);
    }
}

static bool has_key(const pickled_object *mapping, const char *key) {
    for (size_t i = 0; i < mapping->items.count; i += 2)
        if (str_is(pickled_str(mapping->items.items[i], PICKLED_TEXT), key))
            return true;
    return false;
}

/* Every torch.optim optimizer saves these two keys, whatever the checkpoint calls it. */
static void visit_mapping(walker *w, const pickled_object *o) {
    bool outer = w->in_optimizer;
    w->in_optimizer = outer || (has_key(o, "param_groups") && has_key(o, "state"));
    for (size_t i = 0; i < o->items.count && !w->exceeded; i += 2)
        visit_entry(w, o->items.items[i], i / 2, o->items.items[i + 1]);
    w->in_optimizer = outer;
}

static void visit_object(walker *w, pickled_object *o) {
    if (o->passed_over)
        return;
    o->passed_over = true; /* ends a cycle */
    size_t tensors_before = w->tensors.count;
    bool is_instance = o->callable.kind != PICKLED_NONE;
    if (is_instance)
        visit_call(w, o);
    o->is_mapping ? visit_mapping(w, o) : visit_sequence(w, o->items);

    /* A shared tensor has every name that leads to it. Other instances are told once: graphs of them, such as
     * configs whose nodes know their parents, have too many paths. */
    o->passed_over = is_instance && w->tensors.count == tensors_before;
}

static void visit(walker *w, pickled value) {
    w->work += VISIT_WORK;
    if (w->work > w->allowance)
        w->exceeded = "64 times its size, or 1 GiB, in names and values, which shared objects multiply";
    if (w->depth == MAX_DEPTH)
        w->exceeded = "1,000 levels of nesting";
    if (w->exceeded)
        return;
    w->depth++;
    if (value.kind == PICKLED_OBJECT)
        visit_object(w, value.object);
    else if (value.kind == PICKLED_TUPLE)
        visit_sequence(w, pickled_sequence(value));
    else if (is_plain(value) && wants_keys(w))
        add_key(w, datum_of_plain(w, value));
    w->depth--;
}

bool find_contents(arena *scratch, pickled root, container *c, const defect_log *log, found_tensors *out) {
    walker w = {.scratch = scratch,
                .arena = log->arena,
                .container = c,
                .path.arena = scratch,
                .allowance = ALLOWANCE(c->header_bytes)};
    visit(&w, root);
    *out = w.tensors;
    if (w.exceeded)
        log_defect(log, &rule_over_limit, "its pickle is past the limit of %s", w.exceeded);
    return !w.exceeded;
}
