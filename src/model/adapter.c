#include "model/adapter.h"

#include "base/checked.h"
#include "base/sort.h"

typedef enum { PART_A, PART_B, PART_ALPHA, PART_MAGNITUDE, PART_MIDDLE } part;

typedef struct {
    const char *suffix;
    part part;
    adapter_form form; /* that a factor of this name suggests */
    bool is_embedding;
} part_name;

static const part_name part_names[] = {
    {".lora_A.weight", PART_A, ADAPTER_PEFT},
    {".lora_B.weight", PART_B, ADAPTER_PEFT},
    {".lora_A.default.weight", PART_A, ADAPTER_PEFT},
    {".lora_B.default.weight", PART_B, ADAPTER_PEFT},
    {".lora_embedding_A", PART_A, ADAPTER_PEFT, true},
    {".lora_embedding_B", PART_B, ADAPTER_PEFT, true},
    {".lora_down.weight", PART_A, ADAPTER_KOHYA},
    {".lora_up.weight", PART_B, ADAPTER_KOHYA},
    {".lora.down.weight", PART_A, ADAPTER_DIFFUSERS},
    {".lora.up.weight", PART_B, ADAPTER_DIFFUSERS},
    {"_lora.down.weight", PART_A, ADAPTER_DIFFUSERS},
    {"_lora.up.weight", PART_B, ADAPTER_DIFFUSERS},
    {".lora_linear_layer.down.weight", PART_A, ADAPTER_DIFFUSERS},
    {".lora_linear_layer.up.weight", PART_B, ADAPTER_DIFFUSERS},
    {".lora_a", PART_A, ADAPTER_MLX},
    {".lora_b", PART_B, ADAPTER_MLX},
    {".lora_mid.weight", PART_MIDDLE},
    {".alpha", PART_ALPHA},
    {".lora_magnitude_vector", PART_MAGNITUDE},
    {".lora_magnitude_vector.weight", PART_MAGNITUDE},
    {".dora_scale", PART_MAGNITUDE},
    {".m", PART_MAGNITUDE},
};

/* Cuts the part's suffix off `name`. NULL if it has none. */
static const part_name *cut_part(str *name) {
    for (size_t i = 0; i < COUNT_OF(part_names); i++)
        if (str_cut_suffix(name, part_names[i].suffix))
            return &part_names[i];
    return NULL;
}

static bool is_factor(const part_name *p) {
    return p && (p->part == PART_A || p->part == PART_B);
}

/* Diffusion trainers use PEFT's names too, and write no config. */
static adapter_form form_of(const model *m, const part_name *factor, str written) {
    if (model_is_gguf(m))
        return ADAPTER_GGUF;
    bool has_config = m->settings_file && strcmp(m->settings_file, "adapter_config.json") == 0;
    if (factor->form == ADAPTER_PEFT && !has_config && !str_starts(written, PEFT_PREFIX))
        return ADAPTER_DIFFUSERS;
    return factor->form;
}

static str module_of(arena *a, adapter_form form, str written) {
    if (form == ADAPTER_GGUF)
        str_cut_suffix(&written, ".weight");
    str_cut_prefix(&written, PEFT_PREFIX);
    size_t at = form == ADAPTER_DIFFUSERS ? str_find(written, STR(".processor.")) : NOT_FOUND;
    if (at == NOT_FOUND)
        return str_copy(a, written);
    /* Old diffusers kept the factors in the attention's processor, where to_out was no list. */
    return str_format(a, "%.*s%.*s%s", STR_ARG(str_take(written, at)),
                      STR_ARG(str_drop(written, at + strlen(".processor"))),
                      str_ends(written, ".to_out") ? ".0" : "");
}

static void add_factors(arena *a, const model *m, adapter *lora, name_map *modules) {
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = &m->weights.items[i];
        str written = w->name;
        const part_name *p = cut_part(&written);
        if (!is_factor(p))
            continue;
        if (lora->pairs.count == 0)
            lora->form = form_of(m, p, written);
        size_t at = map_add(a, modules, written);
        if (at >= lora->pairs.count)
            PUSH(a, lora->pairs,
                 (lora_pair){module_of(a, lora->form, written), written, .is_embedding = p->is_embedding,
                             .stated_rank = UNKNOWN_COUNT});
        (p->part == PART_A ? &lora->pairs.items[at].a : &lora->pairs.items[at].b)->weight = w;
    }
}

static str carried_name(arena *a, str name) {
    str_cut_prefix(&name, PEFT_PREFIX);
    if (str_cut_suffix(&name, ".base_layer.weight"))
        return str_format(a, "%.*s.weight", STR_ARG(name));
    return str_copy(a, name);
}

static void add_the_rest(arena *a, const model *m, adapter *lora, const name_map *modules) {
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = &m->weights.items[i];
        str written = w->name;
        const part_name *p = cut_part(&written);
        size_t at = p ? map_find(modules, written) : NOT_FOUND;
        if (at >= lora->pairs.count)
            PUSH(a, lora->carried, (carried_weight){carried_name(a, w->name), w});
        else if (p->part == PART_ALPHA)
            lora->pairs.items[at].alpha = w;
        else if (p->part == PART_MAGNITUDE)
            lora->pairs.items[at].magnitude = w;
        else if (p->part == PART_MIDDLE)
            lora->pairs.items[at].state = PAIR_UNUSUAL;
    }
}

static uint64_t elements_from(shape s, size_t first) {
    return shape_elements((shape){s.dims + first, s.rank - first});
}

/* Stacked experts: A is [experts, rank, in], or in older MLX files [experts x rank, in]. */
static pair_state lay_out_stack(lora_pair *pair, shape a, shape b) {
    pair->experts = b.dims[0];
    pair->rank = b.dims[2];
    pair->a.length = a.dims[a.rank - 1];
    pair->b.length = b.dims[1];
    bool fits = shape_elements((shape){a.dims, a.rank - 1}) == count_mul(pair->experts, pair->rank);
    return fits ? PAIR_WHOLE : PAIR_MISFIT;
}

/* A is [rank, in] and B is [out, rank], either of them perhaps transposed, or with a kernel's extents. */
static pair_state lay_out_matrices(lora_pair *pair, shape a, shape b) {
    bool a_turned = pair->a.layout == FACTOR_RANK_LAST, b_turned = pair->b.layout == FACTOR_RANK_FIRST;
    pair->rank = a_turned ? elements_from(a, 1) : a.dims[0];
    pair->a.length = a_turned ? a.dims[0] : elements_from(a, 1);
    pair->b.length = b_turned ? elements_from(b, 1) : b.dims[0];
    uint64_t rank_of_b = b_turned ? b.dims[0] : elements_from(b, 1);
    if (rank_of_b == pair->rank)
        return PAIR_WHOLE;
    bool is_grouped = b.rank > 2 && pair->rank % b.dims[1] == 0;
    return is_grouped ? PAIR_UNUSUAL : PAIR_MISFIT;
}

static bool is_matrix(shape s) {
    uint64_t elements = shape_elements(s);
    return s.rank >= 2 && elements > 0 && elements != UNKNOWN_COUNT;
}

static pair_state lay_out(adapter_form form, lora_pair *pair) {
    if (!pair->a.weight || !pair->b.weight)
        return PAIR_HALF;
    shape a = pair->a.weight->shape, b = pair->b.weight->shape;
    if (!is_matrix(a) || !is_matrix(b))
        return PAIR_MISFIT;
    pair->experts = 1;
    pair->b.layout = FACTOR_RANK_LAST;
    if (b.rank == 3 && (form == ADAPTER_GGUF || form == ADAPTER_MLX))
        return lay_out_stack(pair, a, b);
    pair->is_embedding |= form == ADAPTER_GGUF && str_is(pair->module, "token_embd");
    if (form == ADAPTER_MLX || (form == ADAPTER_GGUF && pair->is_embedding))
        pair->a.layout = FACTOR_RANK_LAST;
    if (form == ADAPTER_MLX)
        pair->b.layout = FACTOR_RANK_FIRST;
    pair_state state = lay_out_matrices(pair, a, b);
    return pair->state == PAIR_UNUSUAL ? PAIR_UNUSUAL : state;
}

static int compare_modules(const void *a, const void *b, const void *unused) {
    (void)unused;
    return str_compare_natural(((const lora_pair *)a)->module, ((const lora_pair *)b)->module);
}

adapter adapter_read(arena *a, const model *m) {
    adapter lora = {.form = model_is_gguf(m) ? ADAPTER_GGUF : ADAPTER_PEFT};
    if (m->kind != KIND_ADAPTER)
        return lora;
    name_map modules = {0};
    add_factors(a, m, &lora, &modules);
    add_the_rest(a, m, &lora, &modules);
    for (size_t i = 0; i < lora.pairs.count; i++)
        lora.pairs.items[i].state = lay_out(lora.form, &lora.pairs.items[i]);
    adapter_apply_settings(a, m, &lora);
    sort_stable(a, lora.pairs.items, lora.pairs.count, sizeof *lora.pairs.items, compare_modules, NULL);
    return lora;
}

const char *adapter_form_name(adapter_form form) {
    static const char *const names[] = {[ADAPTER_PEFT] = "PEFT",
                                        [ADAPTER_GGUF] = "llama.cpp",
                                        [ADAPTER_MLX] = "MLX",
                                        [ADAPTER_KOHYA] = "kohya",
                                        [ADAPTER_DIFFUSERS] = "diffusers"};
    return names[form];
}
