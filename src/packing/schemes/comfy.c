/* ComfyUI's single files. A module's format is named in the file's metadata or in its comfy_quant tensor;
 * older files have only scale_weight. Its NVFP4 has ModelOpt's names, but the high nibble comes first and
 * the scales are shuffled into the tiles that cuBLAS takes. */
#include "base/json.h"
#include "packing/scheme.h"

static const datum *settings_of(const packed *p, survey *s) {
    str text = read_record(p, s);
    if (text.data)
        return json_parse(s->arena, text);
    /* The metadata may leave out a prefix, such as model.diffusion_model. */
    const datum *found = NULL;
    str rest = s->module, segment;
    while (method_is(s, "comfy") && !found && rest.size > 0) {
        found = quant_config_of_module(s->config, rest);
        str_split(&rest, '.', &segment);
    }
    return found;
}

static bool describe_nvfp4(packed *p, survey *s) {
    const tensor *scales = p->part[PART_SCALES];
    p->order = ORDER_HIGH_FIRST;
    p->scales_tiled = true;
    set_fp4(p, s, TYPE_F8_E4M3, 16);
    if (!scales || !p->part[PART_GLOBAL_SCALE])
        return set_missing(p, scales ? "weight_scale_2" : "weight_scale");
    if (scales->type->block_bytes != 1)
        set_misfit(p, s, scales, "where E4M3 scales belong");
    expect_elements(p, s, PART_SCALES, round_up(p->outputs, 128) * round_up(packed_input_blocks(p), 4));
    return true;
}

static bool describe(packed *p, survey *s) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    if (!is_float8(codes) && !has_type(codes, TYPE_U8) && !has_type(codes, TYPE_I8))
        return false;
    const datum *settings = settings_of(p, s);
    bool is_old_form = scales && str_ends(scales->name, "scale_weight");
    if (!settings && !is_old_form && !p->part[PART_RECORD] && !(scales && method_is(s, "comfy")))
        return false;
    str format = datum_string(datum_is(settings, DATUM_STRING) ? settings : datum_get(settings, "format"));
    if (has_type(codes, TYPE_U8) && has_rank(codes, 2) && (str_is(format, "nvfp4") || !format.data))
        return describe_nvfp4(p, s);
    if (is_float8(codes) && (str_starts(format, "float8_") || !format.data)) {
        describe_scaled(p, s);
        return scales || set_missing(p, "weight_scale");
    }
    p->type_name = codes->type->name;
    if (is_float8(codes) || str_starts(format, "int8"))
        set_shape(p, codes->shape);
    return set_undecodable(
        p, str_format(s->arena, "ComfyUI's format \"%.*s\" has no decoder", STR_ARG(format)).data);
}

const scheme scheme_comfy = {
    .parts = (const part_name[]){{"weight", PART_CODES},
                                 {"weight_scale", PART_SCALES},
                                 {"scale_weight", PART_SCALES},
                                 {"weight_scale_2", PART_GLOBAL_SCALE},
                                 {"comfy_quant", PART_RECORD},
                                 {NULL}},
    .describe = describe,
};
