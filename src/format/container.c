#include "format/container.h"

#include "format/gguf.h"
#include "format/impostor.h"
#include "format/pytorch/pytorch.h"
#include "format/safetensors.h"

static const file_format *const formats[] = {&gguf_format, &safetensors_format, &pytorch_format};

reader_scratch reader_scratch_make(arena *a) {
    return (reader_scratch){.arena = a, .cursor = cursor_make(a, NULL)};
}

static const file_format *format_of(str start) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognizes(start))
            return formats[i];
    return NULL;
}

assay_status container_read(arena *a, reader_scratch *scratch, const store_file *file, container *out,
                            assay_error *err) {
    *out = (container){.file = file};
    defect_log log = {a, &out->defects, file->name};
    cursor *c = &scratch->cursor;
    c->err = err;
    store_cursor(c, file, 0, file->size);
    scratch->tensors.count = 0;

    str start = cursor_peek(c, SNIFF_BYTES);
    out->format = format_of(start);
    if (out->format)
        out->readable = out->format->read(out, scratch, &log);
    else
        log_impostor(&log, start, file->size);
    if (c->state == CURSOR_UNREADABLE)
        return err->status;

    out->tensor_count = out->readable ? scratch->tensors.count : 0;
    out->tensors = arena_copy(a, scratch->tensors.items, out->tensor_count, sizeof(tensor));
    return ASSAY_OK;
}

const file_key *container_key(const container *c, const char *name) {
    for (size_t i = c->keys.count; i-- > 0;)
        if (str_is(c->keys.items[i].name, name))
            return &c->keys.items[i];
    return NULL;
}
