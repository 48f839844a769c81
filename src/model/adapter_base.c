/* Which weight of a base model each part of an adapter belongs to. */
#include "base/checked.h"
#include "model/adapter.h"
#include "model/names.h"

#define MAX_SEARCHES 64 /* each goes through the whole base */

/* ---- Diffusion models: kohya writes underscores for dots, so both sides are compared in that form. ---- */

static str flattened(arena *a, str name) {
    static const struct {
        const char *prefix, *part;
    } components[] = {
        {"lora_unet_", ""},
        {"lora_transformer_", ""},
        {"unet.", ""},
        {"unet/", ""},
        {"transformer.", ""},
        {"transformer/", ""},
        {"diffusion_model.", ""},
        {"model.diffusion_model.", ""},
        {"lora_te_", "1:"},
        {"lora_te1_", "1:"},
        {"text_encoder.", "1:"},
        {"text_encoder/", "1:"},
        {"cond_stage_model.transformer.", "1:"},
        {"conditioner.embedders.0.transformer.", "1:"},
        {"lora_te2_", "2:"},
        {"text_encoder_2.", "2:"},
        {"text_encoder_2/", "2:"},
    };
    builder b = {.arena = a};
    for (size_t i = 0; i < COUNT_OF(components); i++) {
        if (str_cut_prefix(&name, components[i].prefix)) {
            put_c(&b, components[i].part);
            break;
        }
    }
    if (!str_cut_prefix(&name, "text_model."))
        str_cut_prefix(&name, "text_model_");
    for (size_t i = 0; i < name.size; i++)
        put_char(&b, (char)(name.data[i] == '.' ? '_' : name.data[i]));
    return builder_str(&b);
}

static void match_flattened(arena *a, const str_list *wanted, const weight_table *base, base_match *out) {
    name_map names = {0};
    LIST(const weight *) weights = {0};
    for (size_t i = 0; i < base->count; i++)
        if (map_add(a, &names, flattened(a, base->items[i].name)) == weights.count)
            PUSH(a, weights, &base->items[i]);
    for (size_t i = 0; i < wanted->count; i++) {
        size_t at = map_find(&names, flattened(a, wanted->items[i]));
        out[i].weight = at < weights.count ? weights.items[at] : NULL;
    }
}

/* ---- Language models: the same name, perhaps under another prefix. ---- */

/* "model.layers" for a name in those layers; the whole name outside any. */
static str stack_of(str name) {
    str number = name_number(name, 0);
    return number.data ? str_take(name, (size_t)(number.data - name.data)) : name;
}

/* The length of the whole dotted fields that both names end in. */
static size_t shared_ending(str a, str b) {
    size_t shared = 0;
    for (size_t n = 1; n <= MIN_OF(a.size, b.size) && a.data[a.size - n] == b.data[b.size - n]; n++)
        if ((n == a.size || a.data[a.size - n - 1] == '.') && (n == b.size || b.data[b.size - n - 1] == '.'))
            shared = n;
    return shared;
}

/* Encoders for pictures and sound name their layers as the language model does. */
static bool in_same_tower(str a, str b) {
    return str_contains(a, "vis") == str_contains(b, "vis") &&
           str_contains(a, "audio") == str_contains(b, "audio");
}

/* In the layers, the two have to share the layer's number and more. Outside them many modules are called
 * "dense" or "proj", so one name has to be the whole end of the other, or that of an embedding. */
static bool may_be_same(str name, str other, size_t shared) {
    if (stack_of(name).size < name.size)
        return shared > name.size - stack_of(name).size && in_same_tower(name, other);
    return shared == name.size || shared == other.size ||
           (str_contains(str_drop(name, name.size - shared), "embed") && in_same_tower(name, other));
}

static base_match search(const weight_table *base, str name) {
    base_match found = {0};
    for (size_t i = 0, best = 0; i < base->count; i++) {
        str other = base->names.names.items[i];
        size_t shared = shared_ending(name, other);
        if (shared > best && may_be_same(name, other, shared)) {
            best = shared;
            found = (base_match){&base->items[i],
                                 {str_take(name, name.size - shared), str_take(other, other.size - shared)}};
        }
    }
    return found;
}

static base_match changed(arena *a, const weight_table *base, str name, prefix_change change) {
    str renamed = str_format(a, "%.*s%.*s", STR_ARG(change.to), STR_ARG(str_drop(name, change.from.size)));
    return (base_match){weight_find(base, renamed), change};
}

/* All the names of one stack of layers take the same change of prefix. */
static void match_by_name(arena *a, const str_list *wanted, const weight_table *base, base_match *out) {
    name_map stacks = {0};
    prefix_change *changes = NEW_ARRAY(a, prefix_change, wanted->count);
    for (size_t i = 0; i < wanted->count; i++)
        if ((out[i].weight = weight_find(base, wanted->items[i])))
            map_add(a, &stacks, stack_of(wanted->items[i]));
    for (size_t i = 0, searches = 0; i < wanted->count; i++) {
        str name = wanted->items[i];
        size_t at = map_find(&stacks, stack_of(name));
        if (at != NOT_FOUND)
            out[i] = changed(a, base, name, changes[at]);
        else if (searches++ < MAX_SEARCHES && (out[i] = search(base, name)).weight)
            changes[map_add(a, &stacks, stack_of(name))] = out[i].change;
    }
}

bool adapter_is_for_diffusion(const adapter *lora, const model *base) {
    return lora->form == ADAPTER_KOHYA || lora->form == ADAPTER_DIFFUSERS || base->kind == KIND_PIPELINE;
}

const base_match *adapter_match(arena *a, const adapter *lora, const model *base) {
    str_list wanted = {0};
    for (size_t i = 0; i < lora->pairs.count; i++) {
        const lora_pair *pair = &lora->pairs.items[i];
        PUSH(a, wanted, str_format(a, "%.*s%s", STR_ARG(pair->module), pair->is_parameter ? "" : ".weight"));
    }
    for (size_t i = 0; i < lora->carried.count; i++)
        PUSH(a, wanted, lora->carried.items[i].name);
    base_match *matches = NEW_ARRAY(a, base_match, wanted.count);
    if (adapter_is_for_diffusion(lora, base))
        match_flattened(a, &wanted, &base->weights, matches);
    else
        match_by_name(a, &wanted, &base->weights, matches);
    return matches;
}

bool pair_fits(const lora_pair *pair, shape base) {
    if (pair->experts > 1) {
        if (base.rank != 3 || base.dims[0] != pair->experts)
            return false;
        base = (shape){base.dims + 1, 2};
    }
    return base.rank >= 2 && shape_elements(base) == count_mul(pair->a.length, pair->b.length) &&
           (base.dims[0] == pair->b.length || base.dims[0] == pair->a.length);
}
