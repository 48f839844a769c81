/* The part of `stats` that is about a LoRA: the size of each update, and whether it trained. */
#ifndef ASSAY_COMMAND_UPDATES_H
#define ASSAY_COMMAND_UPDATES_H

#include "command/command.h"

typedef struct updates_view updates_view;

/* *out is NULL if `m` is no LoRA, and then `against` is a usage error. `against` and `match` may be NULL. */
assay_status updates_run(request *q, const model *m, const char *against, const char *match,
                         const updates_view **out, assay_error *err);

/* The table `updates`, then the answer in words. Nothing for NULL. Call it last: in text it begins with an
 * empty line, and in CSV it writes rows only if no table came before. */
void describe_updates(report *r, const updates_view *view);

#endif
