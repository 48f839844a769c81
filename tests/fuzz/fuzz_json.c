/* The JSON reader: skipping a document agrees with reading it, and what it reads survives being written. */
#include "harness.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/json_write.h"
#include "base/yaml_read.h"

static str rewritten(arena *a, const datum *value) {
    builder b = {.arena = a};
    put_json(&b, value);
    return builder_str(&b);
}

void fuzz(arena *a, str input) {
    assay_error err;
    cursor c = cursor_make(a, &err);
    cursor_open_memory(&c, &input);
    json_reader j = json_begin(&c, JSON_PYTHON);
    json_skip(&j);
    json_end(&j);
    const datum *value = json_parse(a, input);
    if (json_ok(&j) != (value != NULL))
        abort();

    str text = rewritten(a, value);
    const datum *again = json_parse(a, text);
    if (!again || !str_equal(text, rewritten(a, again)))
        abort();
    put_preview(&(builder){.arena = a}, value, 40);
    json_problem(&j, a);
    rewritten(a, yaml_parse(a, input, &text));
}
