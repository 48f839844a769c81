#include "model/sets.h"

#include "base/map.h"

typedef struct {
    str stem, variant, extension;
    bool is_index;
    shard_marker shard;
} parsed_name;

/* In the order in which the loaders look for them. */
static const struct {
    const char *stem, *extension;
    set_family family;
} loader_names[] = {
    {"model", "safetensors", FAMILY_MODEL},          {"diffusion_pytorch_model", "safetensors", FAMILY_MODEL},
    {"pytorch_model", "bin", FAMILY_MODEL},          {"diffusion_pytorch_model", "bin", FAMILY_MODEL},
    {"consolidated", "safetensors", FAMILY_MISTRAL}, {"adapter_model", "safetensors", FAMILY_ADAPTER},
    {"adapter_model", "bin", FAMILY_ADAPTER},        {"adapters", "safetensors", FAMILY_ADAPTER},
};

static const char *const extensions[] = {"safetensors", "sft", "gguf", "bin", "pt", "pth", "ckpt"};

/* What trainers leave beside the weights, in the same formats. */
static const char *const leftovers[] = {"training_args", "optimizer", "scheduler",
                                        "rng_state",     "scaler",    "openvino_"};

static str weights_extension(str field) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (str_is_caseless(field, extensions[i]))
            return str_of(extensions[i]);
    return (str){0};
}

static bool is_loader_stem(str stem) {
    for (size_t i = 0; i < COUNT_OF(loader_names); i++)
        if (str_is(stem, loader_names[i].stem))
            return true;
    return false;
}

/* Writers put the variant, the shard marker and "index" in every order, so the name is read as a bag of
 * dotted fields. False if it is not the name of weights or of their index. */
static bool parse_name(arena *a, str name, parsed_name *out) {
    *out = (parsed_name){.variant = STR(""), .is_index = str_cut_suffix(&name, ".json")};
    if (out->is_index ? !str_contains(name, ".index") : !weights_extension(str_after_last(name, '.')).data)
        return false;
    for (str field; str_split(&name, '.', &field);) {
        cut_shard_marker(&field, &out->shard);
        if (!out->stem.data)
            out->stem = field;
        else if (weights_extension(field).data)
            out->extension = weights_extension(field);
        else if (out->is_index && str_is(field, "index"))
            continue;
        else if (is_loader_stem(out->stem) && out->variant.size == 0)
            out->variant = field;
        else
            out->stem = str_format(a, "%.*s.%.*s", STR_ARG(out->stem), STR_ARG(field));
    }
    return out->extension.data != NULL;
}

static bool is_leftover(const parsed_name *name) {
    for (size_t i = 0; i < COUNT_OF(leftovers); i++)
        if (str_starts(name->stem, leftovers[i]))
            return !str_is(name->extension, "gguf");
    return false;
}

/* What an index has in common with its shards. */
static str weights_key(arena *a, const weight_set *set) {
    return str_format(a, "%.*s/%.*s/%s", STR_ARG(set->stem), STR_ARG(set->variant), set->extension.data);
}

static uint64_t shards_short(const weight_set *set) {
    return set->shard_count - MIN_OF(set->shard_count, set->files.count);
}

/* An index goes to the most nearly complete numbered set of its name, or else stands by itself. */
static void attach_indexes(arena *a, weight_set_list *sets, const weight_set_list *indexes) {
    name_map keys = {0};
    size_t *best = NEW_ARRAY(a, size_t, sets->count); /* numbered as `keys` */
    for (size_t i = 0; i < sets->count; i++) {
        if (sets->items[i].shard_count == 0)
            continue;
        size_t known = keys.names.count, at = map_add(a, &keys, weights_key(a, &sets->items[i]));
        if (at == known || shards_short(&sets->items[i]) < shards_short(&sets->items[best[at]]))
            best[at] = i;
    }
    EACH (const weight_set, indexed, *indexes) {
        size_t at = map_find(&keys, weights_key(a, indexed));
        if (at < sets->count && !sets->items[best[at]].index)
            sets->items[best[at]].index = indexed->index;
        else
            PUSH(a, *sets, *indexed);
    }
}

weight_set_list sets_find(arena *a, const store_listing *listing) {
    weight_set_list sets = {0}, indexes = {0};
    name_map keys = {0};
    for (size_t i = 0; i < listing->count; i++) {
        str file = listing->items[i].name;
        parsed_name name;
        if (listing->items[i].is_folder || !parse_name(a, file, &name) || is_leftover(&name))
            continue;
        weight_set set = {name.stem, name.variant, name.extension, .shard_count = name.shard.count};
        if (name.is_index) {
            set.index = file.data;
            PUSH(a, indexes, set);
            continue;
        }
        str key = file;
        if (name.shard.count > 0)
            key = str_format(a, "%.*s/%s", (int)(name.shard.digits.data - file.data), file.data,
                             name.shard.digits.data + name.shard.digits.size);
        size_t at = map_add(a, &keys, key);
        if (at >= sets.count)
            PUSH(a, sets, set);
        PUSH(a, sets.items[at].files, file);
    }
    attach_indexes(a, &sets, &indexes);
    return sets;
}

static size_t loader_position(const weight_set *set) {
    size_t at = 0;
    while (at < COUNT_OF(loader_names) &&
           !(str_is(set->stem, loader_names[at].stem) && str_is(set->extension, loader_names[at].extension)))
        at++;
    return at;
}

set_family set_family_of(const weight_set *set) {
    size_t at = loader_position(set);
    return at < COUNT_OF(loader_names) ? loader_names[at].family : FAMILY_OTHER;
}

bool name_stands_alone(arena *a, str file) {
    parsed_name name;
    if (!parse_name(a, file, &name))
        return !str_ends(file, ".json");
    return str_is(name.extension, "gguf") && name.shard.count == 0;
}

const weight_set *set_holding(const weight_set_list *sets, str file) {
    for (size_t i = 0; i < sets->count; i++) {
        const weight_set *set = &sets->items[i];
        if (set->index && str_is(file, set->index))
            return set;
        for (size_t j = 0; j < set->files.count; j++)
            if (str_equal(set->files.items[j], file))
                return set;
    }
    return NULL;
}

/* Lower comes first. The plain copy beats a variant. As in transformers, a single file hides an index, and
 * shards that lack theirs yield to any other copy. Among names that no loader asks for, a model beats its
 * companions. */
static size_t precedence(const weight_set *set) {
    size_t position = loader_position(set);
    if (position == COUNT_OF(loader_names)) {
        bool pickled = !str_is(set->extension, "safetensors") && !str_is(set->extension, "gguf");
        return 10000 + (is_companion_name(set->stem) ? 2u : 0u) + pickled;
    }
    bool lacks_index = set->shard_count > 0 && !set->index;
    return (set->variant.size > 0 ? 1000u : 0u) + loader_names[position].family * 100u +
           (lacks_index ? 50u : 0u) + position * 2 + (set->index != NULL);
}

weight_set_list sets_preferred(arena *a, const weight_set_list *sets, const char *variant,
                               set_family family) {
    weight_set_list best = {0};
    for (size_t i = 0; i < sets->count; i++) {
        const weight_set *set = &sets->items[i];
        if ((variant && !str_is(set->variant, variant)) ||
            (family != FAMILY_OTHER && set_family_of(set) != family))
            continue;
        if (best.count > 0 && precedence(set) < precedence(best.items))
            best.count = 0;
        if (best.count == 0 || precedence(set) == precedence(best.items))
            PUSH(a, best, *set);
    }
    return best;
}

str_list set_missing_shards(arena *a, const weight_set *set) {
    str_list missing = {0};
    if (shards_short(set) == 0 || set->files.count == 0)
        return missing;
    bool *present = NEW_ARRAY(a, bool, (size_t)set->shard_count + 1);
    parsed_name name = {0};
    str file = {0};
    for (size_t i = 0; i < set->files.count; i++) {
        file = set->files.items[i];
        if (parse_name(a, file, &name) && name.shard.number <= set->shard_count)
            present[name.shard.number] = true;
    }
    uint64_t first = present[0] ? 0 : 1; /* some writers count from zero */
    for (uint64_t number = first; number < first + set->shard_count; number++)
        if (!present[number])
            PUSH(a, missing, shard_sibling(a, file, &name.shard, number));
    return missing;
}

str set_label(const weight_set *set) {
    return set->index ? str_of(set->index) : set->files.items[0];
}
