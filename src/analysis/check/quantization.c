#include "analysis/check/check.h"

assay_status check_quantization(checker *ck, assay_error *err) {
    (void)err;
    check_skip(ck, "The quantization was not checked.");
    return ASSAY_OK;
}
