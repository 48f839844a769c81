/* The stack machine. */
#include "format/pytorch/pickle.h"

#include "format/pytorch/opcodes.h"

/* What the values of one file may take up: enough for about a million tensors. */
#define MAX_SPENT_BYTES GIB
#define MEMO_SLACK 65536
#define IMPORT_BYTES 128 /* beside its name */

typedef struct {
    unpickler *u;
    arena *scratch; /* for the three lists, which are of no use once the pickle ends */
    pickled_list stack, memo;
    LIST(size_t) marks;
    size_t memo_used; /* its length as Python counts it: without the gaps */
} machine;

static void fail(machine *m, const char *problem) {
    if (cursor_ok(m->u->in))
        m->u->problem = problem;
    cursor_fail(m->u->in, CURSOR_STOPPED);
}

/* Every step costs something, so this bounds time as well as memory. */
static bool spend(machine *m, uint64_t bytes) {
    m->u->spent_bytes += bytes;
    if (UNLIKELY(m->u->spent_bytes > MAX_SPENT_BYTES) && cursor_ok(m->u->in)) {
        m->u->over_limit = true;
        fail(m, "its objects would take more than the limit of 1 GiB");
    }
    return cursor_ok(m->u->in);
}

static void push(machine *m, pickled value) {
    PUSH(m->scratch, m->stack, value);
}

static size_t depth_above_mark(const machine *m) {
    return m->stack.count - (m->marks.count > 0 ? m->marks.items[m->marks.count - 1] : 0);
}

static pickled top(machine *m) {
    if (depth_above_mark(m) > 0)
        return m->stack.items[m->stack.count - 1];
    fail(m, "a value is used that is not on the stack");
    return (pickled){0};
}

/* A tuple that is valid until the next push. */
static pickled pop(machine *m, uint8_t operands) {
    size_t count = operands == UP_TO_MARK ? depth_above_mark(m) : operands;
    if (count > depth_above_mark(m) || (operands == UP_TO_MARK && m->marks.count == 0)) {
        fail(m, "more is taken off the stack than is on it");
        return (pickled){.kind = PICKLED_TUPLE};
    }
    m->marks.count -= operands == UP_TO_MARK;
    m->stack.count -= count;
    return (pickled){PICKLED_TUPLE, (uint32_t)count,
                     .items = count > 0 ? &m->stack.items[m->stack.count] : NULL};
}

/* The operands from `first` on, as a tuple that lasts. */
static pickled keep(machine *m, pickled operands, uint32_t first) {
    if (operands.count <= first)
        return (pickled){.kind = PICKLED_TUPLE};
    uint32_t count = operands.count - first;
    return (pickled){PICKLED_TUPLE, count,
                     .items = arena_copy(m->u->arena, operands.items + first, count, sizeof(pickled))};
}

static pickled new_object(machine *m, pickled callable, pickled arguments) {
    pickled_object *object = NEW(m->u->arena, pickled_object);
    *object = (pickled_object){.callable = callable, .arguments = arguments};
    spend(m, sizeof *object);
    return (pickled){PICKLED_OBJECT, .object = object};
}

static pickled add_items(machine *m, pickled to, pickled items, bool as_mapping) {
    if (to.kind != PICKLED_OBJECT || (as_mapping && items.count % 2 != 0) ||
        (to.object->items.count > 0 && to.object->is_mapping != as_mapping)) {
        fail(m, "items are added to something that can't hold them");
        return to;
    }
    to.object->is_mapping = as_mapping;
    for (size_t i = 0; i < items.count; i++)
        PUSH(m->u->arena, to.object->items, items.items[i]);
    return to;
}

static pickled import(machine *m, str name) {
    map_add(m->u->arena, &m->u->imports, name);
    spend(m, name.size + IMPORT_BYTES);
    return (pickled){PICKLED_GLOBAL, (uint32_t)name.size, .text = name.data};
}

static pickled import_pair(machine *m, pickled pair) {
    str module = pickled_str(pickled_at(pair, 0), PICKLED_TEXT);
    str name = pickled_str(pickled_at(pair, 1), PICKLED_TEXT);
    return import(m, module.data && name.data ? pickle_global_name(m->u->arena, module, name)
                                              : STR("(a name that it computes)"));
}

/* Picklers number the memo in order. Only one that was optimized afterwards leaves gaps. */
static void memoize(machine *m, uint64_t index) {
    if (index > 2 * m->memo_used + MEMO_SLACK) {
        fail(m, "a value is stored far past the end of the memo");
        return;
    }
    while (m->memo.count <= index)
        PUSH(m->scratch, m->memo, (pickled){.kind = PICKLED_GAP});
    m->memo_used += m->memo.items[index].kind == PICKLED_GAP;
    m->memo.items[index] = top(m);
}

static pickled recall(machine *m, uint64_t index) {
    if (index < m->memo.count && m->memo.items[index].kind != PICKLED_GAP)
        return m->memo.items[index];
    fail(m, "a value is recalled that was never stored");
    return (pickled){0};
}

static pickled refer_outside(machine *m, pickled id) {
    if (id.kind != PICKLED_TUPLE)
        return (pickled){.kind = PICKLED_OPAQUE};
    /* The legacy layout saves a class with its source this way: ("module", class, file, source). */
    if (str_is(pickled_str(pickled_at(id, 0), PICKLED_TEXT), "module"))
        return pickled_at(id, 1);
    id.kind = PICKLED_PERSISTENT;
    PUSH(m->u->arena, m->u->persistent, id);
    return id;
}

/* The value that a step pushes. */
static pickled make(machine *m, pickle_step step, pickled operands) {
    static const pickled none;
    switch (step.action) {
    case DO_DUPLICATE: return top(m);
    case DO_GET: return recall(m, pickled_count(step.argument));
    case DO_TUPLE: return keep(m, operands, 0);
    case DO_LIST:
    case DO_DICT: return add_items(m, new_object(m, none, none), operands, step.action == DO_DICT);
    case DO_IMPORT: return import(m, pickled_str(step.argument, PICKLED_TEXT));
    case DO_IMPORT_PAIR: return import_pair(m, operands);
    case DO_EXTENSION:
        return import(m, str_format(m->u->arena, "(copyreg extension %" PRId64 ")", step.argument.integer));
    case DO_CALL: return new_object(m, pickled_at(operands, 0), pickled_at(operands, 1));
    case DO_CALL_SPREAD: return new_object(m, pickled_at(operands, 0), keep(m, operands, 1));
    case DO_INSTANTIATE:
        return new_object(m, import(m, pickled_str(step.argument, PICKLED_TEXT)), keep(m, operands, 0));
    case DO_PERSISTENT: return refer_outside(m, pickled_at(operands, 0));
    default: return step.argument;
    }
}

static void perform(machine *m, pickle_step step, pickled operands) {
    switch (step.action) {
    case DO_REFUSE: fail(m, "a byte is not an opcode"); break;
    case DO_NOTHING: break;
    case DO_PROTOCOL: m->u->protocol = step.argument.integer; break;
    case DO_MARK: PUSH(m->scratch, m->marks, m->stack.count); break;
    case DO_POP: pop(m, depth_above_mark(m) > 0 ? 1 : UP_TO_MARK); break;
    case DO_PUT:
    case DO_MEMOIZE: memoize(m, step.action == DO_PUT ? pickled_count(step.argument) : m->memo_used); break;
    case DO_APPEND:
    case DO_SET_ITEMS: add_items(m, top(m), operands, step.action == DO_SET_ITEMS); break;
    case DO_BUILD:
        if (top(m).kind == PICKLED_OBJECT)
            top(m).object->state = pickled_at(operands, 0);
        break;
    default: push(m, make(m, step, operands));
    }
}

pickled unpickle(unpickler *u) {
    machine m = {u, arena_child(u->arena)};
    pickled root = {0};
    while (cursor_ok(u->in)) {
        pickle_step step = pickle_read_step(u->in, u->arena);
        pickled operands = pop(&m, step.operands);
        if (!spend(&m, sizeof(pickled) + step.argument.count))
            break;
        if (step.action == DO_STOP) {
            root = pickled_at(operands, 0);
            break;
        }
        perform(&m, step, operands);
    }
    if (u->in->state == CURSOR_STOPPED && !u->problem)
        u->problem = "a line is longer than 1 MiB";
    arena_free(m.scratch);
    return root;
}
