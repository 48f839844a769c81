/* torchao's tensor subclasses, flattened. The file's metadata names each one's class. Counted only. */
#include "base/json.h"
#include "packing/scheme.h"

static const datum *description_of(survey *s, const container *file) {
    if (s->indexed != file) {
        s->indexed = file;
        s->file_keys = (name_map){0};
        for (size_t i = 0; i < file->keys.count; i++)
            map_add(s->arena, &s->file_keys, file->keys.items[i].name);
    }
    size_t at = map_find(&s->file_keys, str_format(s->arena, "%.*s.weight", STR_ARG(s->module)));
    str text = at == NOT_FOUND ? (str){0} : datum_string(&file->keys.items[at].value);
    return text.data ? json_parse(s->arena, text) : NULL;
}

static bool describe(packed *p, survey *s) {
    static const char *const bytewise[] = {"Int8Tensor", "IntxUnpackedToInt8Tensor", NULL};
    const tensor *codes = p->part[PART_CODES];
    const datum *description = description_of(s, codes->container);
    str class = datum_string(datum_get(description, "_type"));
    const datum *stated = datum_get(datum_get(description, "_data"), "shape");
    bool has_nibbles = str_is(class, "Int4Tensor") || str_is(class, "NVFP4Tensor") ||
                       (str_is(class, "MXTensor") && !is_float8(codes));
    p->type_name = class.size > 0 && class.size < 32 ? class.data : "torchao";
    if (!set_stated_shape(p, s, stated)) {
        if (is_float8(codes) || has_type(codes, TYPE_F4) || str_is_any(class, bytewise))
            set_shape(p, codes->shape);
        else if (has_nibbles && codes->shape.rank >= 2)
            set_matrices(p, s, codes->shape.rank - 2, rows_of(codes), 2 * columns_of(codes));
    }
    return set_undecodable(p, "torchao's tensors have no decoder");
}

const scheme scheme_torchao = {
    .methods = (const char *const[]){"torchao", NULL},
    .parts = (const part_name[]){{"_weight_qdata", PART_CODES},
                                 {"_weight_scale", PART_OTHER},
                                 {"_weight_zero_point", PART_OTHER},
                                 {"_weight_scale_and_zero", PART_OTHER},
                                 {"_weight_per_tensor_scale", PART_OTHER},
                                 {"_weight_act_per_tensor_scale", PART_OTHER},
                                 {"_weight_act_pre_scale", PART_OTHER},
                                 {"_weight_act_quant_scale", PART_OTHER},
                                 {NULL}},
    .describe = describe,
};
