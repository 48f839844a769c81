#include "analysis/check/check.h"

#include "analysis/damage.h"

static assay_status check_damage(checker *ck, assay_error *err) {
    (void)err;
    damage_list all = damage_of(ck->arena, ck->model, SEVERITY_NOTE);
    for (size_t i = 0; i < all.count; i++)
        check_report(ck, all.items[i].rule, "%s", all.items[i].message.data)->tensors = all.items[i].tensors;
    return ASSAY_OK;
}

static const check_fn checks[] = {check_damage, check_quantization, check_architecture};

assay_status check_model(checker *ck, assay_error *err) {
    ck->coverage.total = ck->model->tensors.count;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        TRY(checks[i](ck, err));
    return ASSAY_OK;
}
