#include "analysis/check/quantization_values.h"

#include "packing/census.h"
#include "packing/decode.h"

static const rule rule_group_index = {"group-index", SEVERITY_ERROR};
static const rule rule_group_order = {"group-order", SEVERITY_WARNING};
static const rule rule_zero_convention = {"zero-convention", SEVERITY_ERROR};
static const rule rule_zero_wraps = {"zero-wraps", SEVERITY_NOTE};

typedef struct {
    str_list invalid, shuffled, off_by_one, wrapping;
    group_index first_invalid;
    const packed *with_invalid;
    size_t with_zeros;
    bool zeros_less_one;
} tally;

static void add_weight(checker *ck, tally *t, const packed *p, const census *found) {
    if (found->index.order == GROUPS_INVALID) {
        if (t->invalid.count == 0)
            t->first_invalid = found->index, t->with_invalid = p;
        PUSH(ck->arena, t->invalid, p->part[PART_GROUP_INDEX]->name);
    }
    if (p->order != ORDER_GPTQ)
        return;
    if (found->index.order == GROUPS_SHUFFLED)
        PUSH(ck->arena, t->shuffled, p->part[PART_GROUP_INDEX]->name);

    /* A symmetric weight's zeros are all the middle code, which the first convention stores less one. */
    int middle = 1 << (p->bits - 1);
    t->with_zeros++;
    t->zeros_less_one = p->zeros_less_one;
    if (found->least_zero == found->greatest_zero &&
        found->least_zero == (p->zeros_less_one ? middle : middle - 1))
        PUSH(ck->arena, t->off_by_one, p->part[PART_ZEROS]->name);
    if (p->zeros_less_one && found->greatest_zero == 2 * middle - 1)
        PUSH(ck->arena, t->wrapping, p->part[PART_ZEROS]->name);
}

static void offer(checker *ck, finding *f, const char *key, datum value) {
    const quant_config *q = &ck->model->quantization;
    if (f && q->in_config && str_is(q->loader, "gptq"))
        finding_fix(ck, f, str_format(ck->arena, "%s.%s", q->where, key), value);
}

static void report_zeros(checker *ck, const tally *t) {
    const char *stated = t->zeros_less_one ? "gptq" : "gptq_v2",
               *stored = t->zeros_less_one ? "gptq_v2" : "gptq";
    const datum *settings = ck->model->quantization.settings;
    finding *f =
        check_report_on(ck, &rule_zero_convention, t->off_by_one,
                        "the zeros of %s are stored as in the format %s, and are read as in %s: each "
                        "weight comes out a whole step off",
                        plural(ck->arena, t->off_by_one.count, "symmetric module"), stored, stated);
    bool by_format = datum_get(settings, "format") && !datum_get(settings, "checkpoint_format");
    if (t->off_by_one.count == t->with_zeros)
        offer(ck, f, by_format ? "format" : "checkpoint_format", datum_of_string(str_of(stored)));
    check_report_on(
        ck, &rule_zero_wraps, t->wrapping,
        "some zeros of %s are stored as all ones, which loaders read in different ways. assay reads 0",
        plural(ck->arena, t->wrapping.count, "module"));
}

static void report_groups(checker *ck, const tally *t) {
    if (t->with_invalid)
        check_report_on(ck, &rule_group_index, t->invalid,
                        "%s puts input %" PRIu64
                        " in group %.0f, and its scales have %s: it can't be decoded",
                        t->invalid.items[0].data, t->first_invalid.input, t->first_invalid.group,
                        plural(ck->arena, packed_input_blocks(t->with_invalid), "group"));
    if (datum_bool_or(datum_get(ck->model->quantization.settings, "desc_act"), true))
        return;
    finding *f =
        check_report_on(ck, &rule_group_order, t->shuffled,
                        "desc_act is false, and g_idx reorders the inputs of %s. A kernel that trusts "
                        "the setting gives them the wrong scales",
                        plural(ck->arena, t->shuffled.count, "module"));
    offer(ck, f, "desc_act", datum_of_bool(true));
}

assay_status check_packed_values(checker *ck, assay_error *err) {
    const weight_table *weights = &ck->model->weights;
    unpacker *u = unpacker_make(ck->arena);
    tally t = {0};
    EACH (const weight, w, *weights) {
        census found;
        if (!w->packed || packed_undecodable(w))
            continue;
        TRY(packed_census(u, w->packed, &found, err));
        add_weight(ck, &t, w->packed, &found);
    }
    report_groups(ck, &t);
    report_zeros(ck, &t);
    return ASSAY_OK;
}
