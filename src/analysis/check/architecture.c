#include "analysis/check/check.h"

assay_status check_architecture(checker *ck, assay_error *err) {
    (void)err;
    check_skip(ck, "The architecture was not checked.");
    return ASSAY_OK;
}
