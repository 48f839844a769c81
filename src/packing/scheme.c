#include "packing/scheme.h"

/* Where two share names, the more particular one comes first. */
const scheme *const schemes[] = {
    &scheme_awq,
    &scheme_gptq,
    &scheme_compressed_tensors,
    &scheme_gpt_oss,
    &scheme_bitsandbytes,
    &scheme_mlx,
    &scheme_comfy,
    &scheme_quark,
    &scheme_modelopt,
    &scheme_scaled,
    &scheme_exl2,
    &scheme_exl3,
    &scheme_hqq,
    &scheme_torchao,
    &scheme_sparse,
    NULL,
};

static const rule rule_packing_misfit = {"packing-misfit", SEVERITY_ERROR};

bool method_is_known(const quant_config *config) {
    for (const scheme *const *each = schemes; *each; each++)
        if ((*each)->methods && str_is_any(config->loader, (*each)->methods))
            return true;
    return !config->loader.data || str_is(config->loader, "comfy");
}

uint64_t packed_output_blocks(const packed *p) {
    return divide_up(p->outputs, p->block_outputs);
}

uint64_t packed_input_blocks(const packed *p) {
    return divide_up(p->inputs, p->block_inputs);
}

bool is_float8(const tensor *t) {
    return has_type(t, TYPE_F8_E4M3) || has_type(t, TYPE_F8_E5M2) || has_type(t, TYPE_F8_E4M3FNUZ) ||
           has_type(t, TYPE_F8_E5M2FNUZ);
}

void set_matrices(packed *p, survey *s, size_t leading, uint64_t outputs, uint64_t inputs) {
    shape before = {p->part[PART_CODES]->shape.dims, leading};
    uint64_t *dims = arena_alloc_unzeroed(s->arena, leading + 2, sizeof *dims);
    for (size_t i = 0; i < leading; i++)
        dims[i] = before.dims[i];
    dims[leading] = p->outputs = outputs;
    dims[leading + 1] = p->inputs = inputs;
    p->matrices = shape_elements(before);
    p->shape = (shape){dims, leading + 2};
    p->parameters = shape_elements(p->shape);
    p->padding = SHAPE_EXACT;
}

void set_shape(packed *p, shape stated) {
    p->shape = stated;
    p->parameters = shape_elements(stated);
    p->padding = SHAPE_EXACT;
    p->matrices = 1;
    p->outputs = stated.rank > 0 ? stated.dims[0] : 1;
    p->inputs = p->parameters / p->outputs;
}

void set_transposed(packed *p, survey *s) {
    size_t rank = p->shape.rank;
    uint64_t *dims = arena_copy(s->arena, p->shape.dims, rank, sizeof *dims);
    dims[rank - 2] = p->inputs;
    dims[rank - 1] = p->outputs;
    p->shape.dims = dims;
    p->transposed = true;
}

bool set_undecodable(packed *p, const char *reason) {
    p->undecodable = p->undecodable ? p->undecodable : reason;
    return true;
}

bool set_missing(packed *p, const char *part) {
    p->missing = p->missing ? p->missing : part;
    return set_undecodable(p, "a tensor that it needs, such as its scales, is missing");
}

bool set_misfit(packed *p, survey *s, const tensor *part, const char *format, ...) {
    if (p->undecodable)
        return true;
    va_list arguments;
    va_start(arguments, format);
    str problem = str_vformat(s->arena, format, arguments);
    va_end(arguments);
    log_tensor_defect(&(defect_log){s->arena, s->defects}, &rule_packing_misfit, part->name,
                      "%s is %s %s, %s", part->name.data, part->type->name, shape_text(s->arena, part->shape),
                      problem.data);
    return set_undecodable(p, "its tensors don't fit each other");
}

void expect_extents(packed *p, survey *s, part_role role, uint64_t rows, uint64_t columns) {
    const tensor *t = p->part[role];
    if (t && (columns_of(t) != columns || elements_of(t) != count_mul(p->matrices * rows, columns)))
        set_misfit(p, s, t, "where the other tensors of its module call for [%" PRIu64 ", %" PRIu64 "]", rows,
                   columns);
}

void expect_elements(packed *p, survey *s, part_role role, uint64_t count) {
    const tensor *t = p->part[role];
    if (t && elements_of(t) != count)
        set_misfit(p, s, t, "where the other tensors of its module call for %s",
                   plural(s->arena, count, "value"));
}

uint64_t block_size(uint64_t extent, uint64_t count, uint64_t stated) {
    if (stated > 0 && divide_up(extent, stated) == count)
        return MIN_OF(stated, extent);
    return extent % count == 0 ? extent / count : 0;
}

/* A block at the edge may be partial, so the shapes don't tell its size: the settings do, if any of them
 * fits. With none, 128 is what every maker of such blocks uses. */
static void fit_blocks(packed *p, const quant_config *config, uint64_t down, uint64_t across) {
    uint64_t high = 128, wide = 128;
    for (size_t i = 0; i < config->groups.count; i++) {
        const quant_group *g = &config->groups.items[i];
        uint64_t its_high = MAX_OF(g->block_outputs, 1);
        if (g->group_size > 0 && divide_up(p->inputs, g->group_size) == across &&
            divide_up(p->outputs, its_high) == down)
            high = its_high, wide = g->group_size;
    }
    p->block_outputs = block_size(p->outputs, down, high);
    p->block_inputs = block_size(p->inputs, across, wide);
}

void fit_scales(packed *p, survey *s) {
    const tensor *scales = p->part[PART_SCALES];
    uint64_t count = elements_of(scales), down = rows_of(scales), across = columns_of(scales);
    p->scales_shared = count == 1;
    if (count == 1 || count == p->matrices)
        down = across = 1;
    else if (scales->shape.rank < p->shape.rank && count == p->matrices * p->outputs)
        down = p->outputs, across = 1;
    else if (has_rank(scales, 4) && p->shape.rank == 2) /* ModelOpt's [down, 1, across, 1] */
        down = scales->shape.dims[0], across = scales->shape.dims[2];
    fit_blocks(p, s->config, down, across);
    if (p->block_outputs > 0 && p->block_inputs > 0 && (count == 1 || count == p->matrices * down * across))
        return;
    p->block_outputs = p->block_inputs = 0;
    set_misfit(p, s, scales, "which doesn't divide a weight of %s into blocks",
               shape_text(s->arena, p->shape));
}

/* FP4 fixes the size of a group, so another size is believed only if the settings state it. */
static uint64_t fp4_group(const packed *p, const quant_config *config, uint64_t usual) {
    uint64_t count = columns_of(p->part[PART_SCALES]);
    for (size_t i = 0; i < config->groups.count && divide_up(p->inputs, usual) != count; i++)
        if (count_mul(config->groups.items[i].group_size, count) == p->inputs)
            return config->groups.items[i].group_size;
    return usual;
}

void set_fp4(packed *p, survey *s, type_id scale_type, uint64_t group) {
    const tensor *codes = p->part[PART_CODES], *scales = p->part[PART_SCALES];
    bool is_mx = group == 32, is_fp6 = is_mx && scales && columns_of(codes) == 24 * columns_of(scales);
    p->type_name = is_fp6 ? "MXFP6" : is_mx ? "MXFP4" : "NVFP4";
    p->bits = is_fp6 ? 6 : 4;
    p->code = CODE_E2M1;
    p->scale_type = scale_type;
    p->part[PART_ZEROS] = p->part[PART_GROUP_INDEX] = NULL; /* no loader applies them to FP4 */
    set_matrices(p, s, codes->shape.rank - 2, rows_of(codes), 8 * columns_of(codes) / p->bits);
    p->block_outputs = 1;
    p->block_inputs = group;
    if (scales && !p->scales_tiled) {
        p->block_inputs = fp4_group(p, s->config, group);
        expect_extents(p, s, PART_SCALES, p->outputs, packed_input_blocks(p));
    }
    if (is_fp6)
        set_undecodable(p, "MXFP6 has no decoder");
}

bool set_unknown(packed *p) {
    p->type_name = p->part[PART_CODES]->type->name;
    return set_undecodable(p, "its packing is not one that is known");
}
