/* HQQ, which stores each of its settings as a tensor, the shape among them. Counted only. */
#include "packing/scheme.h"

static bool describe(packed *p, survey *s) {
    shape recorded;
    p->type_name = "HQQ";
    if (!p->part[PART_RECORD])
        return set_missing(p, "shape");
    if (!read_shape_record(p, s, &recorded))
        return set_undecodable(p, "its shape can't be read");
    set_shape(p, recorded);
    return set_undecodable(p, "HQQ has no decoder");
}

#define SETTING(name)                                                                                        \
    { name, PART_OTHER, .everyday = true }

const scheme scheme_hqq = {
    .methods = (const char *const[]){"hqq", NULL},
    .parts = (const part_name[]){{"W_q", PART_CODES},
                                 {"shape", PART_RECORD, .everyday = true},
                                 SETTING("scale"),
                                 SETTING("zero"),
                                 SETTING("nbits"),
                                 SETTING("group_size"),
                                 SETTING("axis"),
                                 SETTING("packing"),
                                 SETTING("channel_wise"),
                                 SETTING("optimize"),
                                 SETTING("round_zero"),
                                 SETTING("view_as_float"),
                                 SETTING("unpack_view_dtype"),
                                 SETTING("compute_dtype"),
                                 SETTING("quant_scale"),
                                 SETTING("quant_zero"),
                                 SETTING("offload_meta"),
                                 SETTING("encoded_state_dict"),
                                 SETTING("stores_quant_config"),
                                 {NULL}},
    .describe = describe,
};
