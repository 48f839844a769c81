#include "base/defect.h"

void log_defect(const defect_log *log, const rule *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str message = str_vformat(log->arena, format, arguments);
    va_end(arguments);
    PUSH(log->arena, *log->list, (defect){.rule = r, .file = log->file, .message = message});
}

void log_tensor_defect(const defect_log *log, const rule *r, str tensor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str message = str_vformat(log->arena, format, arguments);
    va_end(arguments);
    PUSH(log->arena, *log->list, (defect){r, log->file, tensor, message});
}

str defect_text(arena *a, const defect *d) {
    return d->file ? str_format(a, "%s: %.*s", d->file, STR_ARG(d->message)) : d->message;
}

const char *severity_name(severity s) {
    static const char *const names[] = {"note", "warning", "error"};
    return names[s];
}
