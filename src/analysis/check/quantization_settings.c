/* One packed weight against the settings that are claimed for it, and the settings that it implies. */
#include "analysis/check/quantization_audit.h"

#include <stdio.h>

#include "base/json_write.h"
#include "packing/scheme.h"

#define MAX_KINDS_STORED 4

typedef struct {
    audit *audit;
    const quant_config *config;
    const weight *weight;
    const packed *p;
    const claim *claim;
} comparison;

/* Notes that a setting doesn't fit, and what is stored instead. NULL unless that is new, and so worth a
 * remedy. */
PRINTF_LIKE(3, 4)
static discrepancy *differs(const comparison *c, setting_place place, const char *format, ...) {
    arena *a = c->audit->arena;
    discrepancy *d = audit_note(c->audit, FAULT_SETTING, place.key, c->weight->data);
    if (!d->stated.data) {
        const datum *value = datum_get(place.holder, place.key);
        builder b = {.arena = a};
        put_format(&b, c->config->in_config ? "%s.%s is " : "in %s, %s is ", place.object.data, place.key);
        value ? put_json(&b, value) : put_c(&b, "absent");
        d->stated = builder_str(&b);
    }
    char text[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (d->stored.names.count == MAX_KINDS_STORED || map_find(&d->stored, str_of(text)) != NOT_FOUND)
        return NULL;
    map_add(a, &d->stored, str_copy(a, str_of(text)));
    return d;
}

static void suggest(const comparison *c, discrepancy *d, setting_place place, datum value) {
    arena *a = c->audit->arena;
    if (d && place.of_one_module)
        audit_suggest(c->audit, d, place.object, datum_with(a, place.holder, str_of(place.key), value));
    else if (d)
        audit_suggest(c->audit, d, str_format(a, "%s.%s", place.object.data, place.key), value);
}

static setting_place at_top(const comparison *c, const char *key) {
    return (setting_place){str_of(c->config->where), c->config->settings, key};
}

static datum number(uint64_t count) {
    return datum_of_integer((int64_t)count);
}

static datum block_of(arena *a, const packed *p) {
    datum sides[] = {number(p->block_outputs), number(p->block_inputs)};
    return datum_of_array(arena_copy(a, sides, 2, sizeof *sides), 2);
}

static void set(arena *a, datum *object, const char *key, datum value) {
    *object = datum_with(a, object, str_of(key), value);
}

static bool compare_bits(const comparison *c) {
    setting_place place = c->claim->bits;
    if (!place.key || c->claim->group.bits == 0 || c->p->bits == 0 || c->claim->group.bits == c->p->bits)
        return true;
    discrepancy *d = differs(c, place, "%s", c->p->type_name);
    if (datum_is(datum_get(place.holder, place.key), DATUM_INTEGER)) {
        suggest(c, d, place, number(c->p->bits));
    } else if (d && c->p->scheme == &scheme_bitsandbytes) {
        datum both = *place.holder;
        set(c->audit->arena, &both, "load_in_4bit", datum_of_bool(c->p->bits == 4));
        set(c->audit->arena, &both, "load_in_8bit", datum_of_bool(c->p->bits == 8));
        audit_suggest(c->audit, d, place.object, both);
    }
    return false;
}

static bool blocks_fit(const packed *p, uint64_t outputs, uint64_t inputs) {
    return outputs > 0 && inputs > 0 && divide_up(p->outputs, outputs) == packed_output_blocks(p) &&
           divide_up(p->inputs, inputs) == packed_input_blocks(p);
}

static void compare_blocks(const comparison *c) {
    const packed *p = c->p;
    const quant_group *stated = &c->claim->group;
    setting_place place = c->claim->block.key ? c->claim->block : c->claim->size;
    if (!place.key && str_is(c->config->loader, "fp8") && packed_input_blocks(p) > 1 &&
        !blocks_fit(p, 128, 128))
        place = at_top(c, "weight_block_size");
    if (!place.key || blocks_fit(p, stated->block_outputs, stated->group_size))
        return;
    bool is_block = c->claim->block.key || !c->claim->size.key, whole_rows = packed_input_blocks(p) == 1;
    discrepancy *d;
    if (whole_rows && packed_output_blocks(p) == 1)
        d = differs(c, place, "one scale for the whole weight");
    else if (p->block_outputs > 1)
        d = differs(c, place, "blocks of %" PRIu64 " x %" PRIu64, p->block_outputs, p->block_inputs);
    else
        d = differs(c, place, whole_rows ? "one group of %" PRIu64 : "groups of %" PRIu64, p->block_inputs);
    if (is_block)
        suggest(c, d, place, block_of(c->audit->arena, p));
    else if (strcmp(place.key, "strategy") == 0 && whole_rows)
        suggest(c, d, place, datum_of_string(p->block_outputs > 1 ? STR("tensor") : STR("channel")));
    else if (strcmp(place.key, "strategy") != 0)
        suggest(c, d, place,
                whole_rows && !c->claim->in_group ? datum_of_integer(-1) : number(p->block_inputs));
}

/* MLX's shapes give only the product of bits and group size, so either may be the one that is wrong. */
static void compare_product(const comparison *c) {
    const packed *p = c->p;
    const quant_group *stated = &c->claim->group;
    uint64_t product = 32 * columns_of(p->part[PART_CODES]) / columns_of(p->part[PART_SCALES]);
    if (!c->claim->bits.key || !c->claim->size.key || count_mul(stated->bits, stated->group_size) == product)
        return;
    discrepancy *d = differs(c, c->claim->bits, "%" PRIu64 " bits to a group, not %" PRIu64 " x %" PRIu64,
                             product, stated->bits, stated->group_size);
    if (stated->group_size > 0)
        suggest(c, d, c->claim->bits, number(product / stated->group_size));
    if (stated->bits > 0)
        suggest(c, d, c->claim->size, number(product / stated->bits));
}

static void require(const comparison *c, bool present, const char *part) {
    if (!present && !c->audit->model->partial)
        audit_note(c->audit, FAULT_MISSING_PART, part, c->weight->data);
}

static bool has_activation_scale(const weight *w) {
    for (size_t i = 1; weight_part(w, i); i++) {
        str leaf = str_after_last(weight_part(w, i)->name, '.');
        if (str_contains(leaf, "input_") || str_contains(leaf, "activation_"))
            return true;
    }
    return false;
}

static const char *format_of(const packed *p) {
    if (p->scheme != &scheme_compressed_tensors)
        return p->code == CODE_SIGNED ? "int-quantized" : "float-quantized";
    return p->code != CODE_E2M1            ? "pack-quantized"
           : p->bits == 6                  ? "mxfp6-pack-quantized"
           : p->scale_type == TYPE_F8_E8M0 ? "mxfp4-pack-quantized"
                                           : "nvfp4-pack-quantized";
}

static bool compare_format(const comparison *c) {
    setting_place place = {c->claim->group_path, c->claim->in_group, "format"};
    if (!datum_is_set(datum_get(place.holder, "format")))
        place = at_top(c, "format");
    str stated = datum_string(datum_get(place.holder, "format")), stored = str_of(format_of(c->p));
    bool tells =
        str_ends(stated, "-quantized") && (str_contains(stated, "pack") || str_contains(stored, "pack"));
    if (!tells || str_equal(stated, stored))
        return true;
    suggest(c, differs(c, place, "%s", stored.data), place, datum_of_string(stored));
    return false;
}

static void compare_compressed_tensors(const comparison *c) {
    const packed *p = c->p;
    const datum *weights = datum_get(c->claim->in_group, "weights"),
                *inputs = datum_get(c->claim->in_group, "input_activations");
    setting_place symmetric = {c->claim->bits.object, weights, "symmetric"};
    if (!weights || !c->claim->bits.key || p->code == CODE_E2M1)
        return;
    bool has_zeros = p->part[PART_ZEROS], is_symmetric = datum_bool_or(datum_get(weights, "symmetric"), true);
    /* Early releases saved unpacked zeros for symmetric weights too. */
    if (is_symmetric ? has_type(p->part[PART_ZEROS], TYPE_I32) : !has_zeros && !c->audit->model->partial) {
        discrepancy *d = differs(c, symmetric, has_zeros ? "a weight_zero_point" : "no weight_zero_point");
        if (has_zeros) /* the reverse would hide zeros that were lost */
            suggest(c, d, symmetric, datum_of_bool(false));
    }
    require(c, p->part[PART_GROUP_INDEX] || !str_is(datum_string(datum_get(weights, "actorder")), "group"),
            "weight_g_idx");
    if (!datum_bool_or(datum_get(inputs, "dynamic"), true))
        require(c, has_activation_scale(c->weight), "input_scale");
}

static void compare_awq_version(const comparison *c) {
    setting_place place = at_top(c, datum_get(c->config->settings, "version") ? "version" : "format");
    str stated = datum_string(datum_get(place.holder, place.key));
    bool says_gemv = str_is_caseless(str_take(stated, 4), "gemv"), is_gemm = c->p->order == ORDER_AWQ;
    if (is_gemm ? says_gemv : str_is_caseless(stated, "gemm")) {
        str stored = is_gemm                               ? STR("gemm")
                     : has_type(c->weight->data, TYPE_I16) ? STR("gemv_fast")
                                                           : STR("gemv");
        suggest(c, differs(c, place, "the layout of %s", stored.data), place, datum_of_string(stored));
    }
}

/* A weight's blocks are stated by the settings of its own method only: a mixed model may have others. */
static bool has_stated_blocks(const comparison *c) {
    if (c->p->block_inputs == 0 || c->p->blocks_wrap || !c->p->part[PART_SCALES])
        return false;
    if (str_is(c->config->loader, "modelopt"))
        return c->p->bits == 4;
    return !str_is(c->config->loader, "fp8") || c->p->code == CODE_FLOAT8;
}

void audit_settings(audit *au, const weight *w, const claim *stated) {
    const quant_config *q = &au->model->quantization;
    const packed *p = w->packed;
    comparison c = {au, q, w, p, stated};
    if (p->scheme == &scheme_mlx && p->part[PART_SCALES] && !has_type(p->part[PART_SCALES], TYPE_U8)) {
        compare_product(&c);
        return;
    }
    if (stated->in_group && str_is(q->loader, "compressed-tensors") && p->bits > 0 && !compare_format(&c))
        return;
    if (compare_bits(&c) && has_stated_blocks(&c))
        compare_blocks(&c);
    if (str_is(q->loader, "compressed-tensors") && p->bits > 0)
        compare_compressed_tensors(&c);
    if (p->scheme == &scheme_awq)
        compare_awq_version(&c);
    if (p->order == ORDER_GPTQ && datum_bool_or(datum_get(q->settings, "desc_act"), false))
        require(&c, p->part[PART_GROUP_INDEX], "g_idx");
    if (p->code == CODE_FLOAT8 && str_is(datum_string(datum_get(q->settings, "activation_scheme")), "static"))
        require(&c, has_activation_scale(w), "input_scale");
}

/* Where the header tells all that a loader needs. GPTQ's doesn't: the same shapes hold two kinds of zeros. */
const datum *settings_implied(arena *a, const packed *p) {
    datum settings = {DATUM_OBJECT};
    const scheme *s = p->scheme;
    bool is_block_fp8 =
        s == &scheme_scaled && p->part[PART_SCALES] && str_ends(p->part[PART_SCALES]->name, "_inv");
    if (p->undecodable ||
        !(is_block_fp8 || s == &scheme_awq || s == &scheme_bitsandbytes || s == &scheme_gpt_oss))
        return NULL;
    set(a, &settings, "quant_method", datum_of_string(str_of(s->methods[0])));
    if (is_block_fp8 && elements_of(p->part[PART_SCALES]) > p->matrices)
        set(a, &settings, "weight_block_size", block_of(a, p));
    if (s == &scheme_awq) {
        set(a, &settings, "bits", number(p->bits));
        set(a, &settings, "group_size", number(p->block_inputs));
    }
    if (s == &scheme_bitsandbytes)
        set(a, &settings, p->bits == 4 ? "load_in_4bit" : "load_in_8bit", datum_of_bool(true));
    if (s == &scheme_bitsandbytes && p->bits == 4)
        set(a, &settings, "bnb_4bit_quant_type",
            datum_of_string(str_ends(p->part[PART_RECORD]->name, "nf4") ? STR("nf4") : STR("fp4")));
    return datum_keep(a, settings);
}
