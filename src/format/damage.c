#include "format/damage.h"

#include "base/checked.h"
#include "base/sort.h"

const rule rule_truncated = {"truncated", SEVERITY_ERROR};
const rule rule_bad_header = {"bad-header", SEVERITY_ERROR};
const rule rule_over_limit = {"over-limit", SEVERITY_ERROR};
const rule rule_unknown_type = {"unknown-type", SEVERITY_ERROR};
const rule rule_tensor_size = {"tensor-size", SEVERITY_ERROR};
const rule rule_tensor_layout = {"tensor-layout", SEVERITY_ERROR};
const rule rule_duplicate_tensor = {"duplicate-tensor", SEVERITY_ERROR};

static int compare_places(const void *a, const void *b, const void *unused) {
    (void)unused;
    const tensor *x = a, *y = b;
    return x->offset != y->offset ? compare_counts(x->offset, y->offset) : compare_counts(x->bytes, y->bytes);
}

void sort_by_offset(reader_scratch *scratch) {
    sort_stable(scratch->arena, scratch->tensors.items, scratch->tensors.count, sizeof(tensor),
                compare_places, NULL);
}

void note_truncation(const container *c, tensor_list *tensors, const defect_log *log) {
    const tensor *first = NULL;
    uint64_t size = c->file->size, cut = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        tensor *t = &tensors->items[i];
        if (count_add(t->offset, t->bytes) > size) {
            t->unreadable = "the file is truncated before its end";
            first = first ? first : t;
            cut++;
        }
    }
    if (!first)
        return;
    arena *a = log->arena;
    log_tensor_defect(log, &rule_truncated, first->name,
                      "truncated: it has %s of %s bytes, %s too few. That cuts off %s, from %s on. "
                      "Fetch this file again",
                      worded(a, put_grouped, size), worded(a, put_grouped, c->expected_bytes),
                      worded(a, put_grouped, c->expected_bytes - size), plural(a, cut, "tensor"),
                      first->name.data);
}

void mark_overlaps(tensor_list *tensors) {
    tensor *furthest = NULL;
    for (size_t i = 0; i < tensors->count; i++) {
        tensor *t = &tensors->items[i];
        if (t->bytes == 0)
            continue;
        uint64_t reached = furthest ? count_add(furthest->offset, furthest->bytes) : 0;
        if (furthest && t->offset < reached)
            t->unreadable = furthest->unreadable = "it shares bytes with another tensor";
        if (count_add(t->offset, t->bytes) > reached)
            furthest = t;
    }
}
