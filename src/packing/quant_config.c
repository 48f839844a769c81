#include "packing/quant_config.h"

#include <ctype.h>

#include "base/json.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Real configs have a few. Each module is tried against each, so the rest are left unread. */
#define MAX_GROUPS 256

/* The first of these keys that has a value; NULL if none has. */
static const char *first_key(const datum *object, const char *const *keys) {
    while (*keys && !datum_is_set(datum_get(object, *keys)))
        keys++;
    return *keys;
}

static const datum *first_value(const datum *object, const char *const *keys) {
    const char *key = first_key(object, keys);
    return key ? datum_get(object, key) : NULL;
}

static bool settle_on(quant_config *q, const datum *settings, const char *where) {
    if (datum_member_count(settings) == 0)
        return false;
    q->settings = settings;
    q->where = where;
    return true;
}

static const datum *comfy_metadata(arena *a, const container *file) {
    const file_key *key = file ? container_key(file, "_quantization_metadata") : NULL;
    return key && datum_is(&key->value, DATUM_STRING) ? json_parse(a, key->value.string) : NULL;
}

/* Also gives the method that the place implies, for settings that name none. */
static const char *find_settings(arena *a, const quant_sources *sources, quant_config *q) {
    static const char *const places[] = {"quantization_config", "text_config.quantization_config",
                                         "compression_config"};
    /* MLX copies its settings to quantization_config, and reads them only from here. */
    const datum *mlx = datum_get(sources->config, "quantization");
    q->in_config = true;
    if (datum_get(mlx, "bits") && settle_on(q, mlx, "quantization"))
        return "mlx";
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (settle_on(q, datum_path(sources->config, str_of(places[i])), places[i]))
            return NULL;
    q->in_config = false;
    if (settle_on(q, datum_get(sources->hf_quant_config, "quantization"), "hf_quant_config.json") ||
        settle_on(q, sources->hf_quant_config, "hf_quant_config.json"))
        return "modelopt";
    if (datum_get(sources->quantize_config, "w_bit") &&
        settle_on(q, sources->quantize_config, "quant_config.json"))
        return "awq";
    if (datum_get(sources->quantize_config, "bits") &&
        settle_on(q, sources->quantize_config, "quantize_config.json"))
        return "gptq";
    return settle_on(q, comfy_metadata(a, sources->first_file), "the file's metadata") ? "comfy" : NULL;
}

static const char *method_by_keys(const datum *settings) {
    if (datum_get(settings, "quant_algo"))
        return "modelopt";
    if (datum_bool_or(datum_get(settings, "load_in_4bit"), false) ||
        datum_bool_or(datum_get(settings, "load_in_8bit"), false))
        return "bitsandbytes";
    if (datum_get(settings, "config_groups"))
        return "compressed-tensors";
    if (first_key(settings, KEYS("desc_act", "sym")))
        return "gptq";
    return datum_get(settings, "bits") && datum_get(settings, "group_size") ? "mlx" : NULL;
}

static str loader_of(arena *a, str method) {
    static const char *const spellings[][2] = {
        {"compressed_tensors", "compressed-tensors"},
        {"sparseml", "compressed-tensors"},
        {"auto_round", "auto-round"},
        {"intel/auto-round", "auto-round"},
        {"bitsandbytes_4bit", "bitsandbytes"},
        {"bitsandbytes_8bit", "bitsandbytes"},
        {"modelopt_fp4", "modelopt"},
        {"gptq_marlin", "gptq"},
        {"awq_marlin", "awq"},
    };
    char *lower = arena_alloc(a, method.size + 1, 1);
    for (size_t i = 0; i < method.size; i++)
        lower[i] = (char)tolower((unsigned char)method.data[i]);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(lower, spellings[i][0]) == 0)
            return str_of(spellings[i][1]);
    return (str){method.size > 0 ? lower : NULL, method.size};
}

/* ModelOpt's names of algorithms and llm-compressor's of schemes: NVFP4, W4A16_AWQ, FP8_DYNAMIC. */
static void read_algorithm(str name, quant_group *g) {
    if (name.size > 3 && name.data[0] == 'W' && is_digit(name.data[1]) && name.data[2] == 'A')
        g->bits = (uint64_t)(name.data[1] - '0');
    else if (str_contains(name, "FP4"))
        g->bits = 4;
    else if (str_contains(name, "FP8") || str_contains(name, "INT8"))
        g->bits = 8;
}

quant_group quant_group_read(const datum *source, quant_group base) {
    quant_group g = base;
    g.source = source;
    g.bits_key = first_key(source, KEYS("bits", "num_bits", "w_bit", "nbits"));
    g.group_key = first_key(source, KEYS("group_size", "q_group_size", "groupsize"));
    g.block_key = first_key(source, KEYS("weight_block_size", "block_structure"));
    read_algorithm(datum_string(datum_get(source, "quant_algo")), &g);
    if (datum_bool_or(datum_get(source, "load_in_8bit"), false))
        g.bits = 8;
    if (datum_bool_or(datum_get(source, "load_in_4bit"), false))
        g.bits = 4;
    if (g.bits_key)
        g.bits = datum_count_or(datum_get(source, g.bits_key), 0);

    int64_t size;
    str strategy = datum_string(datum_get(source, "strategy"));
    if (g.block_key) {
        g.block_outputs = datum_count_or(datum_at(datum_get(source, g.block_key), 0), 0);
        g.group_size = datum_count_or(datum_at(datum_get(source, g.block_key), 1), 0);
    } else if (str_is_any(strategy, KEYS("channel", "tensor"))) {
        g.block_outputs = str_is(strategy, "tensor") ? WHOLE_EXTENT : 1;
        g.group_size = WHOLE_EXTENT;
        g.group_key = NULL;
    } else if (g.group_key && datum_to_integer(datum_get(source, g.group_key), &size)) {
        g.block_outputs = 1;
        g.group_size = size < 0 ? WHOLE_EXTENT : (uint64_t)size;
    }
    return g;
}

static void read_groups(arena *a, quant_config *q) {
    const datum *groups = datum_get(q->settings, "config_groups");
    for (size_t i = 0; i < MIN_OF(datum_member_count(groups), MAX_GROUPS); i++) {
        const datum *group = &groups->members[i].value;
        quant_group g = {
            .name = groups->members[i].key,
            .targets = datum_is(group, DATUM_ARRAY) ? group : datum_get(group, "targets"),
            .activation_bits =
                datum_count_or(datum_get(datum_get(group, "input_activations"), "num_bits"), 0),
        };
        PUSH(a, q->groups, quant_group_read(datum_get(group, "weights"), g));
    }
    quant_group whole = quant_group_read(q->settings, (quant_group){0});
    if (q->groups.count == 0 || whole.block_key)
        PUSH(a, q->groups, whole);
}

/* Adds to a list of distinct values. */
static void note(arena *a, name_map *values, str value) {
    if (value.size > 0)
        map_add(a, values, value);
}

static void note_count(arena *a, name_map *values, uint64_t count) {
    if (count > 0 && count != WHOLE_EXTENT)
        note(a, values, str_of(worded(a, put_count, count)));
}

static str listed(arena *a, const name_map *values) {
    builder b = {.arena = a};
    for (size_t i = 0; i < MIN_OF(values->names.count, 8); i++) {
        put_separator(&b, ", ");
        put(&b, values->names.items[i]);
    }
    return values->names.count > 0 ? builder_str(&b) : (str){0};
}

typedef struct {
    name_map formats, bits, sizes, activation_bits;
} variety;

static void note_group(arena *a, variety *v, const quant_group *g) {
    note_count(a, &v->bits, g->bits);
    note_count(a, &v->activation_bits, g->activation_bits);
    if (g->block_key && g->group_size > 0)
        note(a, &v->sizes, str_format(a, "%" PRIu64 " x %" PRIu64, g->block_outputs, g->group_size));
    else
        note_count(a, &v->sizes, g->group_size);
}

static str format_of(const datum *settings) {
    if (datum_bool_or(datum_get(settings, "load_in_4bit"), false))
        return datum_string(datum_get(settings, "bnb_4bit_quant_type"));
    return datum_string(first_value(
        settings, KEYS("quant_algo", "checkpoint_format", "format", "packing_format", "mode", "fmt")));
}

static void summarize_groups(arena *a, quant_config *q) {
    variety v = {0};
    note(a, &v.formats, format_of(q->settings));
    for (size_t i = 0; i < q->groups.count; i++)
        note_group(a, &v, &q->groups.items[i]);
    for (size_t i = 0; i < datum_member_count(q->per_module); i++) {
        const datum *own = &q->per_module->members[i].value;
        quant_group g = quant_group_read(own, (quant_group){0});
        note_group(a, &v, &g);
        note(a, &v.formats,
             str_is(q->loader, "comfy") && datum_is(own, DATUM_STRING) ? own->string : format_of(own));
    }
    q->format = listed(a, &v.formats);
    q->bits = listed(a, &v.bits);
    q->group_size = listed(a, &v.sizes);
    q->activation_bits = listed(a, &v.activation_bits);
    const datum *average = datum_get(q->settings, "bits"); /* of EXL2 and EXL3 */
    if (!q->bits.data && datum_is(average, DATUM_REAL))
        q->bits = str_format(a, "%g", average->real);
}

static void read_modules(arena *a, quant_config *q) {
    const datum *named = first_value(q->settings, KEYS("quantized_layers", "layers"));
    if (datum_is(named, DATUM_OBJECT))
        q->layers = named->count;
    q->per_module = str_is(q->loader, "mlx") ? q->settings
                    : named                  ? named
                                             : datum_get(q->settings, "extra_config");
    for (size_t i = 0; i < datum_member_count(q->per_module); i++)
        map_add(a, &q->module_names, q->per_module->members[i].key);
}

static void read_exclusions(arena *a, quant_config *q, const datum *holder) {
    q->exclusions_key =
        first_key(holder, KEYS("ignore", "exclude_modules", "modules_to_not_convert", "ignored_layers",
                               "llm_int8_skip_modules", "skip_modules", "exclude"));
    if (!q->exclusions_key)
        return;
    const datum *list = datum_get(holder, q->exclusions_key);
    if (datum_string(list).size > 0)
        PUSH(a, q->exclusions, list->string);
    for (size_t i = 0; i < datum_item_count(list); i++)
        if (datum_is(&list->items[i], DATUM_STRING))
            PUSH(a, q->exclusions, list->items[i].string);
}

static str version_of(arena *a, const quant_config *q, const datum *side_file) {
    const datum *version = first_value(q->settings, KEYS("version", "autoround_version"));
    const datum *producer =
        datum_get(datum_get(q->settings, "producer") ? q->settings : side_file, "producer");
    double number;
    if (datum_to_real(version, &number))
        return str_format(a, "%g", number);
    return datum_string(version ? version : datum_get(producer, "version"));
}

/* The first object in a recipe, at any depth, that names a scheme. */
static const datum *modifier_in(const datum *d) {
    const datum *found = datum_is(datum_get(d, "scheme"), DATUM_STRING) ? d : NULL;
    for (size_t i = 0; d && !found && i < datum_member_count(d); i++)
        found = modifier_in(&d->members[i].value);
    for (size_t i = 0; d && !found && i < datum_item_count(d); i++)
        found = modifier_in(&d->items[i]);
    return found;
}

/* A recipe tells how the weights were made. No loader reads it, so it only fills gaps in the description. */
static void read_recipe(arena *a, quant_config *q, const datum *recipe) {
    const datum *modifier = recipe ? modifier_in(recipe) : NULL;
    if (modifier && !q->format.data)
        q->format = datum_get(modifier, "scheme")->string;
    if (!q->where && settle_on(q, modifier, "recipe.yaml"))
        read_exclusions(a, q, modifier);
}

static void read_settings(arena *a, quant_config *q, const char *implied_method, const datum *side_file) {
    q->method = datum_string(datum_get(q->settings, "quant_method"));
    if (!q->method.data)
        q->method = str_of(implied_method ? implied_method : method_by_keys(q->settings));
    q->loader = loader_of(a, q->method);
    q->status = datum_string(datum_get(q->settings, "quantization_status"));
    q->version = version_of(a, q, side_file);
    read_groups(a, q);
    read_modules(a, q);
    summarize_groups(a, q);
    read_exclusions(a, q, q->settings);
    if (!q->exclusions_key)
        read_exclusions(a, q, datum_get(side_file, "quantization"));
}

quant_config quant_config_read(arena *a, const quant_sources *sources) {
    quant_config q = {.layers = UNKNOWN_COUNT};
    q.has_conv1d = str_is_any(datum_string(datum_get(sources->config, "model_type")),
                              KEYS("gpt2", "openai-gpt", "gpt-sw3", "imagegpt", "decision_transformer"));
    const char *implied_method = find_settings(a, sources, &q);
    if (q.settings)
        read_settings(a, &q, implied_method, sources->hf_quant_config);
    read_recipe(a, &q, sources->recipe);
    return q;
}

const datum *quant_config_of_module(const quant_config *config, str module) {
    size_t at = map_find(&config->module_names, module);
    return at == NOT_FOUND ? NULL : &config->per_module->members[at].value;
}
