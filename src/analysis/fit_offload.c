#include "analysis/fit_offload.h"

#include "base/checked.h"
#include "model/names.h"

#define MAX_BLOCKS 512

typedef struct {
    uint64_t experts, rest;
} layer_bytes;

typedef struct {
    layer_bytes *layers; /* the blocks, then the output */
    uint64_t blocks;
    uint64_t inputs;    /* embeddings, which always stay with the processor */
    uint64_t tied_copy; /* of the token embedding, which a GPU needs if there is no output tensor */
} model_bytes;

static uint64_t own_count(arena *a, const model *m, const char *key) {
    str name = str_format(a, "%.*s.%s", STR_ARG(model_architecture(m)), key);
    return datum_count_or(datum_member(m->settings, name), 0);
}

static uint64_t block_of(const tensor *t) {
    return str_starts(t->name, "blk.") ? name_layer(t->name) : UNKNOWN_COUNT;
}

/* UNKNOWN_COUNT if there is none, or if the file is there for their sake. */
static uint64_t first_draft(arena *a, const model *m) {
    uint64_t blocks = own_count(a, m, "block_count"), drafts = own_count(a, m, "nextn_predict_layers");
    bool is_side_file = !tensor_find(&m->tensors, STR("blk.0.attn_norm.weight"));
    return drafts > 0 && drafts < blocks && !is_side_file ? blocks - drafts : UNKNOWN_COUNT;
}

static bool is_draft(const tensor *t, uint64_t first) {
    return block_of(t) != UNKNOWN_COUNT && block_of(t) >= first;
}

uint64_t draft_bytes(arena *a, const model *m) {
    uint64_t first = model_is_gguf(m) ? first_draft(a, m) : UNKNOWN_COUNT, bytes = 0;
    for (size_t i = 0; i < m->tensors.count && first != UNKNOWN_COUNT; i++)
        bytes = count_add(bytes, is_draft(m->tensors.items[i], first) ? m->tensors.items[i]->bytes : 0);
    return bytes;
}

static void add_weights(model_bytes *b, const model *m, uint64_t drafts_from) {
    static const char *const inputs[] = {"token_embd.weight", "per_layer_token_embd.weight",
                                         "position_embd.weight", "token_types.weight", NULL};
    for (size_t i = 0; i < m->tensors.count; i++) {
        const tensor *t = m->tensors.items[i];
        layer_bytes *layer = &b->layers[MIN_OF(block_of(t), b->blocks)];
        if (str_is_any(t->name, inputs))
            b->inputs += t->bytes;
        else if (!is_draft(t, drafts_from))
            *(block_of(t) < b->blocks && name_is_expert(t->name) ? &layer->experts : &layer->rest) +=
                t->bytes;
    }
}

static offload placed(const model_bytes *b, uint64_t gpu_layers, uint64_t cpu_expert_layers) {
    offload o = {b->blocks + 1, gpu_layers, cpu_expert_layers, gpu_layers > 0 ? b->tied_copy : 0, b->inputs};
    for (uint64_t i = 0; i < o.layers; i++) {
        bool on_gpu = i >= o.layers - gpu_layers;
        uint64_t *rest = on_gpu ? &o.gpu_bytes : &o.cpu_bytes;
        uint64_t *experts = i < cpu_expert_layers ? &o.cpu_bytes : rest;
        *rest = count_add(*rest, b->layers[i].rest);
        *experts = count_add(*experts, b->layers[i].experts);
    }
    return o;
}

const offload *offload_plan(arena *a, const model *m, const cache_plan *cache, uint64_t context,
                            uint64_t room) {
    model_bytes b = {.blocks = own_count(a, m, "block_count")};
    if (b.blocks == 0 || b.blocks > MAX_BLOCKS)
        return NULL;
    b.layers = NEW_ARRAY(a, layer_bytes, b.blocks + 1);
    add_weights(&b, m, first_draft(a, m));
    EACH (const layer_cache, c, cache->layers)
        b.layers[MIN_OF(c->layer, b.blocks)].rest += cache_layer_bytes(cache, c, context);
    const tensor *embedding = tensor_find(&m->tensors, STR("token_embd.weight"));
    if (embedding && cache->layers.count > 0 && !tensor_find(&m->tensors, STR("output.weight")))
        b.tied_copy = embedding->bytes;

    uint64_t expert_layers = b.blocks;
    while (expert_layers > 0 && b.layers[expert_layers - 1].experts == 0)
        expert_layers--;
    offload o = placed(&b, b.blocks + 1, 0);
    while (o.gpu_bytes > room && o.cpu_expert_layers < expert_layers)
        o = placed(&b, o.gpu_layers, o.cpu_expert_layers + 1);
    while (o.gpu_bytes > room)
        o = placed(&b, o.gpu_layers - 1, o.gpu_layers > 1 ? o.cpu_expert_layers : 0);
    return arena_copy(a, &o, 1, sizeof o);
}
