/* Chat templates, as a loader would find them. */
#ifndef ASSAY_MODEL_TEMPLATES_H
#define ASSAY_MODEL_TEMPLATES_H

#include "model/model.h"

typedef struct {
    str name; /* "default", "tool_use" */
    str text;
    const char *origin; /* the file, or the GGUF key */
} chat_template;

typedef LIST(chat_template) template_list;

/* The tokenizer's templates, the default one first; then a multimodal processor's, if it has its own. */
assay_status templates_read(arena *a, const model *m, template_list *out, assay_error *err);

/* Whether it offers tools, prints calls to them, and takes their results back. */
bool template_supports_tools(str text);

#endif
