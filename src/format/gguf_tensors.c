#include "format/gguf_tensors.h"

#include "base/checked.h"
#include "format/damage.h"

#define GGML_MAX_DIMS 4
#define GGML_MAX_NAME 64

static const rule rule_padding = {"trailing-padding", SEVERITY_NOTE};

static const gguf_limit rank_limit = {"a tensor", "dimension", MAX_RANK, &rule_bad_header};

static void note_foreign_type(const tensor *t, const defect_log *log) {
    static const char *const remedies[] = {
        [ORIGIN_REMOVED] = "which ggml has removed. Quantize the model again",
        [ORIGIN_IK_LLAMA] = "which ik_llama.cpp loads and llama.cpp does not",
        [ORIGIN_UNKNOWN] = "which is newer than this version of assay or comes from a fork of llama.cpp",
    };
    log_tensor_defect(log, &rule_unknown_type, t->name, "%s has type %" PRIu32 " (%s), %s", t->name.data,
                      t->type->gguf_id, t->type->name, remedies[t->type->origin]);
}

/* ggml counts in signed 64 bits, and tests each extent even where another is 0. */
static bool is_countable(shape s) {
    for (size_t i = 0; i < s.rank; i++)
        if (s.dims[i] > INT64_MAX)
            return false;
    return shape_elements(s) <= INT64_MAX;
}

/* Sets the size, or leaves it unknown for the layout to bound. */
static void size_tensor(tensor *t, const defect_log *log) {
    uint64_t row = t->shape.rank > 0 ? t->shape.dims[t->shape.rank - 1] : 1;
    bool whole_blocks = row % t->type->block_values == 0;
    t->bytes = whole_blocks ? type_bytes(t->type, t->shape) : UNKNOWN_COUNT;
    if (!whole_blocks) {
        t->unreadable = "its rows are not whole blocks";
        log_tensor_defect(log, &rule_tensor_size, t->name,
                          "%s has rows of %" PRIu64 " values, which is not a multiple of %s's block of %u",
                          t->name.data, row, t->type->name, t->type->block_values);
    } else if (!is_countable(t->shape) || (t->type->block_bytes > 0 && t->bytes > INT64_MAX)) {
        t->bytes = UNKNOWN_COUNT;
        t->unreadable = "its shape is impossibly large";
        log_tensor_defect(log, &rule_tensor_size, t->name, "%s has the impossible shape %s", t->name.data,
                          shape_text(log->arena, t->shape));
    }
}

tensor gguf_tensor(gguf_parser *p, const container *c, const defect_log *log) {
    tensor t = {.name = gguf_string(p), .container = c};
    uint64_t dims[MAX_RANK], rank = gguf_within(p, &rank_limit, gguf_number(p, 4));
    for (uint64_t i = rank; i-- > 0;)
        dims[i] = gguf_count(p);
    uint32_t type = (uint32_t)gguf_number(p, 4);
    t.offset = gguf_number(p, 8);
    if (!cursor_ok(p->in))
        return t;

    t.shape = shape_copy(p->arena, dims, (size_t)rank);
    t.type = type_by_gguf_id(type);
    if (!t.type)
        t.type = type_unknown(p->arena, str_format(p->arena, "TYPE_%" PRIu32, type), type);
    if (t.type->origin != ORIGIN_STANDARD)
        note_foreign_type(&t, log);
    if (t.name.size >= GGML_MAX_NAME)
        log_tensor_defect(log, &rule_gguf_refused, t.name,
                          "the name %s has %zu bytes, and usual builds of llama.cpp allow 63", t.name.data,
                          t.name.size);
    if (strlen(t.name.data) < t.name.size)
        log_tensor_defect(log, &rule_gguf_refused, t.name,
                          "a name has a NUL byte after %s, where llama.cpp cuts it short", t.name.data);
    if (rank > GGML_MAX_DIMS)
        log_tensor_defect(log, &rule_gguf_refused, t.name,
                          "%s has %" PRIu64 " dimensions, and llama.cpp allows 4", t.name.data, rank);
    size_tensor(&t, log);
    return t;
}

/* ggml wants each tensor directly after the one before it in the table. One tensor out of place is reported
 * once, whether those after it follow it or carry on as if it were in place. */
static void check_offsets(const container *c, const tensor_list *tensors, const defect_log *log) {
    uint64_t in_place = 0, following = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *t = &tensors->items[i];
        if (t->offset == following || following == UNKNOWN_COUNT)
            in_place = t->offset;
        if (t->offset != in_place)
            log_tensor_defect(log, &rule_tensor_layout, t->name,
                              "%s is at offset %" PRIu64 " and should be at %" PRIu64
                              ": llama.cpp refuses gaps, overlaps and reordering",
                              t->name.data, t->offset, in_place);
        in_place = count_add(in_place, round_up(t->bytes, c->alignment));
        following = count_add(t->offset, round_up(t->bytes, c->alignment));
    }
}

/* A tensor of unknown size reaches to the next one, or to the end of the file. */
static void bound_unknown_sizes(const container *c, tensor_list *tensors) {
    uint64_t next = c->file->size;
    for (size_t i = tensors->count; i-- > 0;) {
        tensor *t = &tensors->items[i];
        if (t->bytes == UNKNOWN_COUNT)
            t->bytes = next - MIN_OF(next, t->offset);
        next = t->offset;
    }
}

void gguf_place_tensors(container *c, reader_scratch *scratch, const defect_log *log) {
    tensor_list *tensors = &scratch->tensors;
    check_offsets(c, tensors, log);
    for (size_t i = 0; i < tensors->count; i++)
        tensors->items[i].offset = count_add(tensors->items[i].offset, c->header_bytes);
    sort_by_offset(scratch);
    bound_unknown_sizes(c, tensors);
    mark_overlaps(tensors);

    c->expected_bytes = MIN_OF(c->header_bytes, c->file->size);
    for (size_t i = 0; i < tensors->count; i++)
        c->expected_bytes =
            MAX_OF(c->expected_bytes, count_add(tensors->items[i].offset, tensors->items[i].bytes));
    note_truncation(c, tensors, log);

    uint64_t padded = round_up(c->expected_bytes, c->alignment);
    if (c->file->size > padded)
        log_defect(log, &rule_padding, "there are %s after the last tensor, which llama.cpp ignores",
                   plural(log->arena, c->file->size - padded, "byte"));
}
