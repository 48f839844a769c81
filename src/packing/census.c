#include "packing/census.h"

#include "codec/values.h"
#include "packing/unpacker.h"

#define BATCH 512

static group_index decode_index(const packed *p, const char *stored, uint32_t *out) {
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

assay_status unpacker_load_groups(unpacker *u, group_index *out) {
    const tensor *t = u->p->part[PART_GROUP_INDEX];
    const char *stored;
    *out = (group_index){GROUPS_IN_RUNS};
    if (!t)
        return ASSAY_OK;
    TRY(unpacker_hold(u, PART_GROUP_INDEX, (range){0, t->bytes}));
    TRY(unpacker_fetch(u, PART_GROUP_INDEX, (range){0, t->bytes}, &stored));
    uint32_t *groups = buffer_room(u->arena, &u->group_numbers, u->p->inputs * sizeof *groups);
    memset(groups + u->p->inputs, 0, WIDEST_VECTOR);
    *out = decode_index(u->p, stored, groups);
    u->groups = out->order == GROUPS_SHUFFLED ? groups : NULL;
    return ASSAY_OK;
}

static assay_status find_zero_range(unpacker *u, census *out) {
    const packed *p = u->p;
    uint64_t bytes = u->read_limits[PART_ZEROS] = p->part[PART_ZEROS]->bytes,
             width = bytes / packed_input_blocks(p);
    uint8_t *zeros = buffer_room(u->arena, &u->group_zeros, p->outputs), least = UINT8_MAX, greatest = 0;
    for (uint64_t start = 0; start < bytes; start += width) {
        const char *stored;
        TRY(unpacker_fetch(u, PART_ZEROS, (range){start, start + width}, &stored));
        u->codes->stream((int8_t *)zeros, stored, p->outputs, p->bits, 0, false);
        for (uint64_t i = 0; i < p->outputs; i++) {
            least = MIN_OF(least, zeros[i]);
            greatest = MAX_OF(greatest, zeros[i]);
        }
    }
    out->least_zero = least;
    out->greatest_zero = greatest;
    return ASSAY_OK;
}

assay_status packed_census(unpacker *u, const packed *p, census *out, assay_error *err) {
    *out = (census){0};
    unpacker_begin(u, p, err);
    TRY(unpacker_load_groups(u, &out->index));
    return p->order == ORDER_GPTQ ? find_zero_range(u, out) : ASSAY_OK;
}
