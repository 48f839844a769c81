#include "packing/group_index.h"

#include "codec/values.h"

#define BATCH 512

group_index group_index_decode(const packed *p, const char *stored, uint32_t *out) {
    const type_info *type = p->part[PART_GROUP_INDEX]->type;
    double groups = (double)packed_input_blocks(p), batch[BATCH];
    group_index found = {GROUPS_IN_RUNS};
    uint64_t unset = 0, usual = 0, left_in_group = p->block_inputs;
    for (uint64_t i = 0; i < p->inputs; i++) {
        if (i % BATCH == 0)
            decode_doubles(type, stored + i * type->block_bytes, MIN_OF(BATCH, p->inputs - i), batch);
        double group = batch[i % BATCH];
        bool exists = group >= 0 && group < groups;
        out[i] = exists ? (uint32_t)group : 0;
        unset += group == -1;
        if (!exists && found.order != GROUPS_INVALID)
            found = (group_index){GROUPS_INVALID, i, group};
        else if (found.order == GROUPS_IN_RUNS && out[i] != usual)
            found.order = GROUPS_SHUFFLED;
        if (--left_in_group == 0)
            usual++, left_in_group = p->block_inputs;
    }
    /* compressed-tensors starts the index at -1, and reads that as no reordering. */
    return unset == p->inputs && p->order != ORDER_GPTQ ? (group_index){GROUPS_IN_RUNS} : found;
}
