/* The rank and scale that each form's settings give to a pair. */
#include <math.h>

#include "base/pattern.h"
#include "base/progress.h"
#include "base/sort.h"
#include "model/adapter.h"

#define PEFT_DEFAULT 8 /* of both r and lora_alpha */
#define MAX_PARAMETER_TARGETS 16
#define LONGEST_KEY 1024 /* hashing every ending of a longer name would take quadratic time */

/* A file chooses how many patterns there are, and how slow. Past this much processor time, the pairs that are
 * left have no known rank or scale. Real configs take milliseconds. */
#define MATCHING_MS 5000
#define MATCHES_PER_LOOK 64 /* at the clock */

/* rank_pattern or alpha_pattern. Each key is a regular expression for the end of a module's name. Tools that
 * extract or convert a LoRA write a key for every module, so plain names are looked up, not matched. */
typedef struct {
    const datum *table;
    name_map keys;          /* numbered as the table's members */
    LIST(size_t) irregular; /* the keys that are more than a name */
    pattern **patterns;     /* for those */
} pattern_table;

typedef struct {
    const datum *rank, *alpha, *parameters;
    pattern_table ranks, alphas;
    bool stabilized, unusual;
    uint64_t deadline;
} peft_settings;

static pattern_table pattern_table_make(arena *a, const datum *table) {
    pattern_table t = {table, .patterns = NEW_ARRAY(a, pattern *, datum_member_count(table))};
    for (size_t i = 0; i < datum_member_count(table); i++) {
        str key = table->members[i].key;
        map_add(a, &t.keys, key);
        if (strpbrk(key.data, "^$*+?()[]{}|\\")) {
            t.patterns[i] = pattern_compile(a, str_format(a, "(.*\\.)?(%s)$", key.data), PATTERN_START);
            PUSH(a, t.irregular, i);
        }
    }
    return t;
}

/* The first key in the file that matches; NULL if none does. */
static const member *pattern_table_find(const pattern_table *t, str module, uint64_t deadline) {
    size_t first = NOT_FOUND;
    for (str rest = module, field; rest.data; str_split(&rest, '.', &field))
        if (rest.size <= LONGEST_KEY)
            first = MIN_OF(first, map_find(&t->keys, rest));
    for (size_t i = 0; i < t->irregular.count && t->irregular.items[i] < first; i++) {
        pattern *p = t->patterns[t->irregular.items[i]];
        if ((i + 1) % MATCHES_PER_LOOK == 0 && processor_ms() > deadline)
            break;
        if (p && pattern_matches(p, module))
            first = t->irregular.items[i];
    }
    return first == NOT_FOUND ? NULL : &t->table->members[first];
}

static peft_settings peft_settings_read(arena *a, const datum *config) {
    return (peft_settings){
        .rank = datum_get(config, "r"),
        .alpha = datum_get(config, "lora_alpha"),
        .parameters = datum_get(config, "target_parameters"),
        .ranks = pattern_table_make(a, datum_get(config, "rank_pattern")),
        .alphas = pattern_table_make(a, datum_get(config, "alpha_pattern")),
        .stabilized = datum_bool_or(datum_get(config, "use_rslora"), false),
        .unusual = datum_bool_or(datum_get(config, "use_qalora"), false) ||
                   datum_is_set(datum_get(config, "use_bdlora")),
        .deadline = processor_ms() + MATCHING_MS,
    };
}

static int down_last(const void *a, const void *b, const void *unused) {
    int order = (int)str_contains(*(const str *)a, "down") - (int)str_contains(*(const str *)b, "down");
    return order != 0 ? order : compare_str_natural(a, b, unused);
}

/* PEFT wraps a module once for each of its target_parameters, in the order in which the module declares them,
 * and the names tell only how deep a wrapper is. Experts declare their down projection last. */
static void name_parameter(arena *a, const datum *targets, lora_pair *pair) {
    str holder = pair->module, names[MAX_PARAMETER_TARGETS];
    size_t depth = 0, count = 0;
    while (str_cut_suffix(&holder, ".base_layer"))
        depth++;
    for (size_t i = 0; i < datum_item_count(targets) && count < COUNT_OF(names); i++) {
        str target = datum_string(&targets->items[i]), leaf = str_after_last(target, '.');
        str owner = str_take(target, target.size - leaf.size);
        bool is_owner =
            str_cut_suffix(&owner, ".")
                ? str_equal(str_drop(holder, holder.size - MIN_OF(owner.size, holder.size)), owner)
                : str_ends(holder, "experts");
        if (is_owner)
            names[count++] = leaf;
    }
    if (depth >= count)
        return;
    sort_stable(a, names, count, sizeof *names, down_last, NULL);
    pair->module = str_format(a, "%.*s.%.*s", STR_ARG(holder), STR_ARG(names[count - 1 - depth]));
    pair->is_parameter = true;
}

/* `module` is the pair's name within the model that the config is for. False if time ran out. */
static bool apply_peft(arena *a, const peft_settings *s, str module, lora_pair *pair) {
    const member *own_rank = pattern_table_find(&s->ranks, module, s->deadline);
    const member *own_alpha = pattern_table_find(&s->alphas, module, s->deadline);
    if (processor_ms() > s->deadline)
        return false;
    uint64_t rank = datum_count_or(own_rank ? &own_rank->value : s->rank, PEFT_DEFAULT);
    const datum *stated_alpha = own_alpha ? &own_alpha->value : s->alpha;
    double alpha = PEFT_DEFAULT;
    bool has_alpha = !stated_alpha || datum_to_real(stated_alpha, &alpha);
    pair->stated_rank = rank;
    pair->rank_key = own_rank ? str_format(a, "rank_pattern.%s", own_rank->key.data) : STR("r");
    if (s->unusual && pair->state != PAIR_HALF)
        pair->state = PAIR_UNUSUAL;
    if (pair->state != PAIR_WHOLE)
        return true;
    if (pair->is_parameter && rank > 0 && pair->rank % rank == 0) {
        pair->experts = pair->rank / rank;
        pair->rank = rank;
        pair->b.layout = FACTOR_EXPERTS_LAST;
    }
    double divisor = s->stabilized ? sqrt((double)pair->rank) : (double)pair->rank;
    pair->scale = (maybe_real){alpha / divisor, has_alpha};
    return true;
}

static void apply_peft_config(arena *a, const datum *config, adapter *lora) {
    peft_settings s = peft_settings_read(a, config);
    EACH (lora_pair, pair, lora->pairs) {
        name_parameter(a, s.parameters, pair);
        if (!apply_peft(a, &s, pair->module, pair))
            break;
    }
}

/* diffusers keeps each component's PEFT config in one metadata value, with keys such as "transformer.r". */
static void apply_diffusers_metadata(arena *a, const datum *all, adapter *lora) {
    static const char *const components[] = {"transformer.", "unet.", "text_encoder.", "text_encoder_2."};
    for (size_t c = 0; c < COUNT_OF(components); c++) {
        member_list own = {0};
        for (size_t i = 0; i < datum_member_count(all); i++) {
            member entry = all->members[i];
            if (str_cut_prefix(&entry.key, components[c]))
                PUSH(a, own, entry);
        }
        datum config = datum_of_object(a, own.items, own.count);
        peft_settings s = peft_settings_read(a, &config);
        bool in_time = true;
        EACH (lora_pair, pair, lora->pairs) {
            str module = pair->module;
            if (own.count > 0 && str_cut_prefix(&module, components[c])) {
                pair->scale.known = false; /* until these settings have had their say */
                in_time = in_time && apply_peft(a, &s, module, pair);
            }
        }
    }
}

static void apply_mlx(const datum *parameters, adapter *lora) {
    maybe_real scale = {0};
    scale.known = datum_to_real(datum_get(parameters, "scale"), &scale.value);
    uint64_t rank = datum_count_or(datum_get(parameters, "rank"), UNKNOWN_COUNT);
    EACH (lora_pair, pair, lora->pairs) {
        pair->scale = scale;
        pair->stated_rank = rank;
        pair->rank_key = STR("lora_parameters.rank");
    }
}

/* An alpha that is absent or 0 stands for the rank. */
static void apply_alpha(const datum *stated, adapter *lora) {
    double alpha = 0;
    datum_to_real(stated, &alpha);
    EACH (lora_pair, pair, lora->pairs)
        pair->scale = (maybe_real){alpha != 0 && pair->rank > 0 ? alpha / (double)pair->rank : 1, true};
}

void adapter_apply_settings(arena *a, const model *m, adapter *lora) {
    const file_key *metadata = model_file_key(m, "lora_adapter_metadata");
    if (lora->form == ADAPTER_MLX)
        apply_mlx(datum_get(m->settings, "lora_parameters"), lora);
    else if (lora->form != ADAPTER_PEFT)
        apply_alpha(datum_get(m->settings, "adapter.lora.alpha"), lora);
    else if (m->settings)
        apply_peft_config(a, m->settings, lora);
    if (lora->form == ADAPTER_DIFFUSERS && metadata)
        apply_diffusers_metadata(a, json_parse(a, datum_string(&metadata->value)), lora);
}
