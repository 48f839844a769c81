/* The files of a checkpoint: damaged, absent, or more than one set of them. */
#include "analysis/check/general.h"
#include "analysis/damage.h"

assay_status check_damage(checker *ck, assay_error *err) {
    (void)err;
    damage_list all = damage_of(ck->arena, ck->model, SEVERITY_NOTE);
    for (size_t i = 0; i < all.count; i++)
        check_report(ck, all.items[i].rule, "%s", all.items[i].message.data)->tensors = all.items[i].tensors;
    return ASSAY_OK;
}
