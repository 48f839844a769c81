#include "packing/modules.h"

#define MAX_SUFFIXES 256 /* of all the schemes together, which have about half as many */
#define NO_SUFFIX 0      /* the number of "" */
#define NO_ROLE UINT8_MAX
#define END UINT32_MAX

/* What any scheme may store beside a weight, or beside an attention block. */
static const part_name companion_names[] = {
    {"input_scale"},       {"input_zero_point"},  {"input_global_scale"},
    {"input_scale_ub"},    {"_input_scale"},      {"scale_input"},
    {"pre_quant_scale"},   {"activation_scale"},  {"_activation_scale"},
    {"output_scale"},      {"output_zero_point"}, {"k_scale"},
    {"v_scale"},           {"kv_scale"},          {"q_scale"},
    {"prob_output_scale"}, {"k_zero_point"},      {"v_zero_point"},
    {"q_zero_point"},      {"scaled_fp8"},        {NULL},
};

typedef struct {
    str text;
    tensor_use if_unclaimed;
    bool in_use;         /* by a packed weight of this model, beside its codes */
    uint8_t same_ending; /* the next suffix that ends in the same byte */
} suffix;

typedef struct {
    uint32_t next; /* the next tensor of its module */
    uint8_t suffix;
    bool usable; /* of a size that schemes can reckon with */
} membership;

typedef struct {
    survey *survey;
    const tensor_table *tensors;
    const scheme *const *schemes;
    suffix suffixes[MAX_SUFFIXES];
    size_t suffix_count;
    uint8_t by_ending[256];
    uint8_t (*roles)[MAX_SUFFIXES]; /* by scheme and suffix */
    membership *members;
    verdict *verdicts;
} sorter;

static size_t learn_suffix(sorter *z, const char *text) {
    for (size_t i = 0; i < z->suffix_count; i++)
        if (str_is(z->suffixes[i].text, text))
            return i;
    uint8_t *first = &z->by_ending[(uint8_t)text[strlen(text) - 1]];
    z->suffixes[z->suffix_count] = (suffix){str_of(text), USE_PLAIN, .same_ending = *first};
    *first = (uint8_t)z->suffix_count;
    return z->suffix_count++;
}

static void learn_suffixes(arena *scratch, sorter *z) {
    size_t count = 0;
    while (z->schemes[count])
        count++;
    z->roles = arena_alloc_unzeroed(scratch, count, sizeof *z->roles);
    memset(z->roles, NO_ROLE, count * sizeof *z->roles);
    z->suffixes[z->suffix_count++] = (suffix){STR("")};
    for (size_t i = 0; i < count; i++) {
        for (const part_name *part = z->schemes[i]->parts; part->suffix; part++) {
            size_t at = learn_suffix(z, part->suffix);
            z->roles[i][at] = (uint8_t)part->role;
            if (!part->everyday && part->role != PART_CODES)
                z->suffixes[at].if_unclaimed = USE_STRAY;
        }
    }
    for (const part_name *part = companion_names; part->suffix; part++)
        z->suffixes[learn_suffix(z, part->suffix)].if_unclaimed = USE_COMPANION;
}

/* The longest that ends the name. */
static uint8_t suffix_of(const sorter *z, str name) {
    uint8_t best = NO_SUFFIX;
    uint8_t at = name.size > 0 ? z->by_ending[(uint8_t)name.data[name.size - 1]] : NO_SUFFIX;
    for (; at != NO_SUFFIX; at = z->suffixes[at].same_ending) {
        str text = z->suffixes[at].text;
        if (text.size > name.size || text.size <= z->suffixes[best].text.size)
            continue;
        size_t start = name.size - text.size;
        bool at_boundary = text.data[0] == '_' || start == 0 || name.data[start - 1] == '.';
        if (at_boundary && name.data[start] == text.data[0] && str_equal(str_drop(name, start), text))
            best = at;
    }
    return best;
}

/* A stem that is a module's name keeps its last dot; one that is a parameter's name has none. */
static str weight_name(arena *a, str stem, const tensor *codes) {
    if (stem.size > 0 && !str_ends(stem, "."))
        return stem.size == codes->name.size ? codes->name : str_copy(a, stem);
    if (str_is(str_drop(codes->name, stem.size), "weight"))
        return codes->name;
    char *name = arena_alloc_unzeroed(a, stem.size + sizeof "weight", 1);
    memcpy(name, stem.data, stem.size);
    memcpy(name + stem.size, "weight", sizeof "weight");
    return (str){name, stem.size + strlen("weight")};
}

/* GPT-2 and its kin keep these weights as [inputs, outputs]. */
static bool is_conv1d(const survey *s) {
    static const char *const names[] = {"c_attn", "q_attn", "c_fc", "c_proj", NULL};
    return s->config->has_conv1d && str_is_any(str_after_last(s->module, '.'), names);
}

static void vet_parts(packed *p, survey *s) {
    static const part_role reals[] = {PART_OFFSETS, PART_GLOBAL_SCALE, PART_TABLE, PART_NESTED_SCALES,
                                      PART_NESTED_TABLE};
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        if (p->part[reals[i]] && p->part[reals[i]]->type->number != NUMBER_FLOAT)
            set_misfit(p, s, p->part[reals[i]], "where real numbers belong");
    const tensor *scales = p->part[PART_SCALES], *global = p->part[PART_GLOBAL_SCALE];
    if (global && elements_of(global) > 1 && elements_of(global) != p->matrices)
        set_undecodable(p, "it has several global scales, and nothing says which rows each is for");
    if (scales && scales->type->number != NUMBER_FLOAT && !has_type(scales, TYPE_U8))
        set_misfit(p, s, scales, "where real numbers belong");
    for (size_t role = 0; role < PART_COUNT; role++) {
        if (p->part[role] && p->part[role]->unreadable)
            set_undecodable(p, p->part[role]->unreadable);
        if (p->part[role] && p->part[role]->strides)
            set_undecodable(p, "one of its tensors is a strided view");
    }
}

static bool belongs(const sorter *z, const uint8_t *roles, uint32_t at) {
    uint8_t ending = z->members[at].suffix;
    bool spare_codes = roles[ending] == PART_CODES;
    return !spare_codes && (roles[ending] != NO_ROLE || z->suffixes[ending].if_unclaimed == USE_COMPANION);
}

static void claim(sorter *z, const packed *found, const uint8_t *roles, uint32_t first, str stem) {
    arena *a = z->survey->arena;
    packed *p = arena_copy(a, found, 1, sizeof *p);
    const tensor *codes = p->part[PART_CODES];
    size_t room = 1, count = 1;
    for (uint32_t at = first; at != END; at = z->members[at].next)
        room++;
    p->stored = NEW_ARRAY(a, const tensor *, room);
    p->stored[0] = codes;
    for (uint32_t at = first; at != END; at = z->members[at].next) {
        if (z->tensors->items[at] == codes) {
            z->verdicts[at] = (verdict){USE_CODES, p, weight_name(a, stem, codes)};
        } else if (belongs(z, roles, at)) {
            z->verdicts[at].use = USE_PART;
            z->suffixes[z->members[at].suffix].in_use = true;
            p->stored[count++] = z->tensors->items[at];
        }
    }
}

static bool has_codes(const sorter *z, const uint8_t *roles, uint32_t first) {
    for (uint32_t at = first; at != END; at = z->members[at].next)
        if (roles[z->members[at].suffix] == PART_CODES)
            return true;
    return false;
}

static bool is_usable(const tensor *t) {
    return t->type->block_bytes > 0 && shape_is_packable(t->shape);
}

static bool offer(sorter *z, size_t which, uint32_t first, str stem) {
    const uint8_t *roles = z->roles[which];
    if (!has_codes(z, roles, first))
        return false;
    packed p = {.scheme = z->schemes[which], .parameters = UNKNOWN_COUNT, .matrices = 1};
    for (uint32_t at = first; at != END; at = z->members[at].next)
        if (roles[z->members[at].suffix] < PART_COUNT && z->members[at].usable)
            p.part[roles[z->members[at].suffix]] = z->tensors->items[at];
    if (!p.part[PART_CODES])
        return false;
    p.shape = p.part[PART_CODES]->shape;
    p.scale_type = p.part[PART_SCALES] ? p.part[PART_SCALES]->type->id : TYPE_F32;
    if (!p.scheme->describe(&p, z->survey))
        return false;
    if (p.scheme->replaces_conv1d && p.padding == SHAPE_EXACT && p.shape.rank == 2 && is_conv1d(z->survey))
        set_transposed(&p, z->survey);
    vet_parts(&p, z->survey);
    claim(z, &p, roles, first, stem);
    return true;
}

/* Only for a quantized model: in another, a name like k_scale is a parameter's. */
static void judge_unclaimed(sorter *z) {
    for (size_t i = 0; i < z->tensors->count; i++) {
        const suffix *ending = &z->suffixes[z->members[i].suffix];
        bool like_a_part = ending->in_use && z->tensors->items[i]->shape.rank >= 2;
        if (z->verdicts[i].use == USE_PLAIN)
            z->verdicts[i].use =
                ending->if_unclaimed == USE_PLAIN && like_a_part ? USE_STRAY : ending->if_unclaimed;
    }
}

const verdict *modules_survey(arena *scratch, survey *s, const tensor_table *tensors,
                              const scheme *const *candidates) {
    sorter *z = NEW(scratch, sorter);
    *z = (sorter){.survey = s, .tensors = tensors, .schemes = candidates};
    z->members = NEW_ARRAY(scratch, membership, tensors->count);
    z->verdicts = NEW_ARRAY(scratch, verdict, tensors->count);
    learn_suffixes(scratch, z);

    bool quantized = s->config->loader.data;
    name_map stems = {0};
    uint32_t *firsts = NEW_ARRAY(scratch, uint32_t, tensors->count);
    map_reserve(scratch, &stems, tensors->count);
    for (uint32_t i = 0; i < tensors->count; i++) {
        str name = tensors->items[i]->name;
        uint8_t ending = suffix_of(z, name);
        size_t known = stems.names.count;
        size_t at = map_add(scratch, &stems, str_take(name, name.size - z->suffixes[ending].text.size));
        z->members[i] = (membership){at < known ? firsts[at] : END, ending, is_usable(tensors->items[i])};
        firsts[at] = i;
        quantized |= str_is(z->suffixes[ending].text, "scaled_fp8"); /* ComfyUI's marker */
    }

    for (size_t i = 0; i < stems.names.count; i++) {
        s->module = stems.names.items[i];
        str_cut_suffix(&s->module, ".");
        size_t which = 0;
        while (candidates[which] && !offer(z, which, firsts[i], stems.names.items[i]))
            which++;
        quantized |= candidates[which] != NULL;
    }
    if (quantized)
        judge_unclaimed(z);
    return z->verdicts;
}
