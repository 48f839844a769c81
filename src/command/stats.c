#include "command/command.h"

static assay_status run(request *q, const void *options, const void **answer, assay_error *err) {
    (void)q, (void)options, (void)answer;
    return FAIL(err, ASSAY_USAGE, "stats is not built yet");
}

const command stats_command = {.info = {"stats", "SRC", "not built yet", "", 1, 1, true},
                               .options = (const option[]){END_OF_OPTIONS},
                               .run = run};
