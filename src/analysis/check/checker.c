#include "analysis/check/checker.h"

finding *check_report(checker *ck, const rule *r, const char *format, ...) {
    finding *f = NEW(ck->arena, finding);
    va_list arguments;
    va_start(arguments, format);
    *f = (finding){.rule = r, .severity = r->severity, .message = str_vformat(ck->arena, format, arguments)};
    va_end(arguments);
    PUSH(ck->arena, ck->findings, f);
    return f;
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
