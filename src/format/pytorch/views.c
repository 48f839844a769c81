#include "format/pytorch/views.h"

#include "base/checked.h"
#include "base/sort.h"
#include "format/damage.h"

/* A stride of 0, or many views of one storage, lets a small file hold any number of values. */
#define MAX_EXPANSION 64
#define FREE_EXPANSION_BYTES GIB
#define LONGEST_KEY 256

/* The fields of a persistent id, and of the arguments that rebuild a tensor. */
enum { ID_CLASS = 1, ID_KEY, ID_DEVICE, ID_ELEMENTS, ID_WINDOW };
enum { ARGUMENT_STORAGE, ARGUMENT_OFFSET, ARGUMENT_SIZE, ARGUMENT_STRIDE };

static const rule rule_missing_storage = {"missing-storage", SEVERITY_ERROR};
static const rule rule_unsupported_dtype = {"unsupported-dtype", SEVERITY_WARNING};

typedef struct {
    tensor tensor;
    const storage *storage;
    uint64_t start; /* of its first element, in bytes within the storage */
    uint64_t span;  /* the bytes from there to the end of its last element */
} view;

/* Keys are numbers or addresses. Absent if `id` is not that of a storage. */
static str storage_key(pickled id) {
    str key = pickled_str(pickled_at(id, ID_KEY), PICKLED_TEXT);
    return id.kind == PICKLED_PERSISTENT && key.size <= LONGEST_KEY ? key : (str){0};
}

storage_table storages_referred_to(arena *a, const pickled_list *persistent) {
    storage_table table = {.items = NEW_ARRAY(a, storage, persistent->count)};
    map_reserve(a, &table.keys, persistent->count);
    for (size_t i = 0; i < persistent->count; i++) {
        pickled id = persistent->items[i];
        str key = storage_key(id);
        size_t known = table.keys.names.count;
        if (!key.data || map_add(a, &table.keys, key) < known)
            continue;
        const torch_dtype *dtype = torch_dtype_find(pickled_str(pickled_at(id, ID_CLASS), PICKLED_GLOBAL));
        uint64_t elements = pickled_count(pickled_at(id, ID_ELEMENTS));
        table.items[known] =
            (storage){dtype, dtype ? count_mul(elements, dtype->bytes) : UNKNOWN_COUNT, UNKNOWN_COUNT,
                      "its storage is not in the file", &rule_missing_storage};
    }
    return table;
}

/* torch numbers its storages as it first refers to them, and trying that place spares a cache miss. */
storage *storage_find(const storage_table *table, str key) {
    const str_list *keys = &table->keys.names;
    uint64_t number;
    bool is_in_place =
        str_to_count(key, &number) && number < keys->count && str_equal(keys->items[number], key);
    size_t at = is_in_place ? (size_t)number : map_find(&table->keys, key);
    return at == NOT_FOUND ? NULL : &table->items[at];
}

static bool read_counts(pickled sequence, uint64_t out[MAX_RANK], size_t *rank) {
    pickled_list items = pickled_sequence(sequence);
    *rank = items.count;
    for (size_t i = 0; i < items.count; i++)
        if (i == MAX_RANK || (out[i] = pickled_count(items.items[i])) == UNKNOWN_COUNT)
            return false;
    return sequence.kind == PICKLED_TUPLE || items.count > 0;
}

static uint64_t elements_spanned(shape s, const uint64_t *strides) {
    uint64_t span = 1;
    for (size_t i = 0; i < s.rank; i++) {
        if (s.dims[i] == 0)
            return 0;
        span = count_add(span, count_mul(s.dims[i] - 1, strides[i]));
    }
    return span;
}

static bool is_contiguous(shape s, const uint64_t *strides) {
    uint64_t expected = 1;
    for (size_t i = s.rank; i-- > 0; expected = count_mul(expected, s.dims[i]))
        if (s.dims[i] > 1 && strides[i] != expected)
            return shape_elements(s) == 0;
    return true;
}

static bool read_layout(arena *a, pickled arguments, const torch_dtype *dtype, view *v) {
    uint64_t dims[MAX_RANK], strides[MAX_RANK];
    shape s = {dims, 0};
    size_t stride_count;
    if (!read_counts(pickled_at(arguments, ARGUMENT_SIZE), dims, &s.rank) ||
        !read_counts(pickled_at(arguments, ARGUMENT_STRIDE), strides, &stride_count) ||
        stride_count != s.rank)
        return false;
    tensor *t = &v->tensor;
    t->type = torch_dtype_info(a, dtype);
    t->bytes = count_mul(shape_elements(s), dtype->bytes);
    v->span = count_mul(elements_spanned(s, strides), dtype->bytes);
    t->strides = is_contiguous(s, strides) ? NULL : arena_copy(a, strides, s.rank, sizeof *strides);
    if (dtype->type == TYPE_F4) { /* torch counts pairs, and other formats count values */
        if (s.rank == 0)
            dims[s.rank++] = 1;
        dims[s.rank - 1] *= 2;
        t->unreadable = t->strides ? "it is a strided view of 4-bit pairs" : NULL;
    }
    t->shape = shape_copy(a, dims, s.rank);
    return t->bytes != UNKNOWN_COUNT;
}

static uint64_t view_end(const view *v) {
    return count_add(v->start, v->span);
}

static void place_view(view *v, const defect_log *log) {
    tensor *t = &v->tensor;
    const storage *in = v->storage;
    t->offset = count_add(in->offset, v->start);
    if (in->unreadable) {
        t->unreadable = in->unreadable;
        if (in->fault)
            log_tensor_defect(log, in->fault, t->name, "%s can't be read: %s", t->name.data, in->unreadable);
    } else if (view_end(v) > in->bytes) {
        t->unreadable = "it reaches past the end of its storage";
        log_tensor_defect(log, &rule_tensor_size, t->name,
                          "%s, %s %s, reaches past the end of its storage of %s", t->name.data, t->type->name,
                          shape_text(log->arena, t->shape), plural(log->arena, in->bytes, "byte"));
    }
}

/* False, with a defect, if there is no tensor to list. */
static bool make_view(const found_tensor *found, const storage_table *storages, const defect_log *log,
                      view *v) {
    str name = found->name;
    if (found->arguments.kind == PICKLED_NONE) {
        log_tensor_defect(
            log, &rule_missing_storage, name,
            "%s has no values: it was saved from the meta device. Load the weights, then save them",
            name.data);
        return false;
    }
    pickled id = pickled_at(found->arguments, ARGUMENT_STORAGE);
    str key = storage_key(id);
    const storage *in = key.data ? storage_find(storages, key) : NULL;
    str stated = pickled_str(found->dtype, PICKLED_GLOBAL);
    const torch_dtype *dtype = stated.data ? torch_dtype_find(stated) : in ? in->dtype : NULL;
    if (in && !dtype) {
        stated = stated.data ? stated : pickled_str(pickled_at(id, ID_CLASS), PICKLED_GLOBAL);
        log_tensor_defect(log, &rule_unsupported_dtype, name,
                          "%s is left out: assay does not know the type %.*s", name.data,
                          STR_ARG(str_take(stated, 100)));
        return false;
    }
    if (pickled_sequence(pickled_at(found->arguments, ARGUMENT_SIZE)).count > MAX_RANK) {
        log_tensor_defect(log, &rule_bad_header, name, "%s is past the limit of 64 dimensions", name.data);
        return false;
    }
    uint64_t first = pickled_count(pickled_at(found->arguments, ARGUMENT_OFFSET));
    if (!in || first == UNKNOWN_COUNT || !read_layout(log->arena, found->arguments, dtype, v)) {
        log_tensor_defect(log, &rule_bad_header, name, "%s has no usable storage, offset, size and stride",
                          name.data);
        return false;
    }
    /* Before torch 0.4 a storage could itself be a window on another: (key, offset, size). */
    pickled window = pickled_at(id, ID_WINDOW);
    if (window.kind == PICKLED_TUPLE)
        first = count_add(first, pickled_count(pickled_at(window, 1)));
    if (found->has_flags)
        v->tensor.unreadable = "it is a negated or conjugated view";
    v->storage = in;
    v->start = v->span > 0 ? count_mul(first, dtype->bytes) : 0;
    place_view(v, log);
    return true;
}

/* Of views that start together, the one that covers most comes first. */
static int compare_views(const void *a, const void *b, const void *unused) {
    (void)unused;
    const view *x = a, *y = b;
    if (x->storage->offset != y->storage->offset)
        return compare_counts(x->storage->offset, y->storage->offset);
    if (x->storage != y->storage)
        return x->storage < y->storage ? -1 : 1;
    if (x->start != y->start)
        return compare_counts(x->start, y->start);
    if (x->span != y->span)
        return compare_counts(y->span, x->span);
    /* A whole optimizer refers to the model's weights. */
    if (x->tensor.of_optimizer != y->tensor.of_optimizer)
        return x->tensor.of_optimizer ? 1 : -1;
    return (y->tensor.bytes == y->span) - (x->tensor.bytes == x->span);
}

static bool is_same_view(const view *a, const view *b) {
    return a->storage == b->storage && a->start == b->start && a->span == b->span &&
           a->tensor.bytes == b->tensor.bytes;
}

/* An alias lies inside a view that has no gaps, or repeats the view before it. Views that merely interleave,
 * as the columns of a fused matrix do, each have bytes of their own. */
static void mark_aliases(view *views, size_t count) {
    const view *holder = NULL;
    for (view *v = views; v && v < views + count; v++) {
        tensor *t = &v->tensor;
        if (v->span == 0)
            continue;
        if (holder && holder->storage == v->storage && view_end(v) <= view_end(holder))
            t->alias_of = holder->tensor.name.data;
        else if (t->bytes == v->span)
            holder = v;
        else if (v > views && is_same_view(v, v - 1))
            t->alias_of = v[-1].tensor.alias_of ? v[-1].tensor.alias_of : v[-1].tensor.name.data;
    }
}

void add_views(arena *temporary, const found_tensors *found, const storage_table *storages,
               const container *c, reader_scratch *scratch, const defect_log *log) {
    view *views = NEW_ARRAY(temporary, view, found->count);
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++) {
        views[count] = (view){.tensor = {.name = found->items[i].name,
                                         .container = c,
                                         .of_optimizer = found->items[i].of_optimizer}};
        count += make_view(&found->items[i], storages, log, &views[count]);
    }
    sort_stable(temporary, views, count, sizeof *views, compare_views, NULL);
    mark_aliases(views, count);

    uint64_t allowed = count_add(count_mul(c->file->size, MAX_EXPANSION), FREE_EXPANSION_BYTES);
    for (size_t i = 0; i < count; i++) {
        tensor *t = &views[i].tensor;
        if (!t->unreadable && t->bytes > allowed)
            t->unreadable = "the file's views repeat its bytes more than the limit of 64 times";
        allowed -= t->unreadable ? 0 : t->bytes;
        PUSH(scratch->arena, scratch->tensors, *t);
    }
}
