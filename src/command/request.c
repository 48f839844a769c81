#include "command/command.h"

static assay_status open_source(request *q, const char *source, const source_options *options,
                                const model **out, assay_error *err) {
    TRY(model_open(q->arena, source, options, out, err));
    if ((*out)->store->remark)
        request_message(q, "%s", (*out)->store->remark);
    return ASSAY_OK;
}

assay_status request_any_model(request *q, size_t operand, const model **out, assay_error *err) {
    const assay_operand *given = &q->operands[operand];
    if (given->model)
        *out = given->model->model;
    else
        TRY(open_source(q, given->text, &q->source, out, err));
    q->subject = q->subject ? q->subject : *out;
    return ASSAY_OK;
}

assay_status request_model(request *q, size_t operand, const model **out, assay_error *err) {
    TRY(request_any_model(q, operand, out, err));
    return model_require_readable(q->arena, *out, err);
}

assay_status request_other_model(request *q, const char *source, const model **out, assay_error *err) {
    source_options options = q->source;
    options.variant = options.revision = NULL; /* these choose among the operand's files */
    options.single = false;
    TRY(open_source(q, source, &options, out, err));
    return model_require_readable(q->arena, *out, err);
}

void request_message(request *q, const char *format, ...) {
    builder shown = {.arena = q->arena};
    va_list arguments;
    va_start(arguments, format);
    put_shown(&shown, str_vformat(q->arena, format, arguments));
    va_end(arguments);
    PUSH(q->arena, q->messages, builder_str(&shown));
}
