#include "analysis/check/checker.h"

#define ITEMS_SHOWN 5
#define LINE_BYTES 90

static finding *add_finding(checker *ck, const rule *r, str message) {
    finding *f = NEW(ck->arena, finding);
    *f = (finding){.rule = r, .severity = r->severity, .message = message};
    PUSH(ck->arena, ck->findings, f);
    return f;
}

finding *check_report(checker *ck, const rule *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str message = str_vformat(ck->arena, format, arguments);
    va_end(arguments);
    return add_finding(ck, r, message);
}

finding *check_report_on(checker *ck, const rule *r, str_list tensors, const char *format, ...) {
    if (tensors.count == 0)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    finding *f = add_finding(ck, r, str_vformat(ck->arena, format, arguments));
    va_end(arguments);
    f->tensors = tensors;
    finding_some(ck, f, "", &tensors);
    return f;
}

void finding_some(checker *ck, finding *f, const char *label, const str_list *items) {
    builder b = {.arena = ck->arena};
    size_t shown = 0;
    for (size_t width = 0; shown < MIN_OF(items->count, ITEMS_SHOWN); shown++)
        if ((width += items->items[shown].size) > LINE_BYTES && shown > 0)
            break;
    put_some(&b, items->items, items->count, shown);
    PUSH(ck->arena, f->details, (detail){label, builder_str(&b)});
}

void finding_detail(checker *ck, finding *f, const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PUSH(ck->arena, f->details, (detail){label, str_vformat(ck->arena, format, arguments)});
    va_end(arguments);
}

void finding_touches(checker *ck, finding *f, str tensor_name) {
    PUSH(ck->arena, f->tensors, tensor_name);
}

void finding_fix(checker *ck, finding *f, str key, datum value) {
    PUSH(ck->arena, f->fixes, (fix){key, datum_keep(ck->arena, value)});
}

void check_skip(checker *ck, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PUSH(ck->arena, ck->coverage.skipped, str_vformat(ck->arena, format, arguments));
    va_end(arguments);
}

bool check_has(const checker *ck, const char *rule_id) {
    for (size_t i = 0; i < ck->findings.count; i++)
        if (strcmp(ck->findings.items[i]->rule->id, rule_id) == 0)
            return true;
    return false;
}

const file_key *check_stored_key(const checker *ck, const char *name) {
    for (size_t i = 0; i < ck->options->changed_keys.count; i++)
        if (str_is(ck->options->changed_keys.items[i], name))
            return NULL;
    return model_file_key(ck->model, name);
}
