#include "command/entry.h"

#include "base/suggest.h"
#include "command/options.h"

assay_status enter_library(guarded_fn work, void *context, const assay_options *options, assay_error *err) {
    assay_error unwanted;
    progress own;
    progress *outer = progress_attach(options_progress(options, &own));
    assay_status status = guard_run(work, context, err ? err : &unwanted);
    progress_attach(outer);
    if (err && status == ASSAY_OK) {
        err->status = ASSAY_OK;
        err->message[0] = '\0';
    }
    return status;
}

const char *assay_version(void) {
    return ASSAY_VERSION;
}

const char *assay_nearest_word(const char *typed, const char *const *words) {
    suggester nearest = {.typed = str_of(typed)};
    for (; *words; words++)
        suggest_consider(&nearest, str_of(*words));
    return nearest.best.data;
}
