/* A file of architecture rules: parsed, verified, and held to a small model as each architecture that it
 * defines. */
#include "harness.h"

#include "arch/layout.h"

static const char folder[] = FILE_MARK
    "config.json\n"
    "{\"vocab_size\":4,\"hidden_size\":2,\"num_hidden_layers\":2,\"num_attention_heads\":1,\"head_dim\":null,"
    "\"layer_types\":[\"full_attention\",7],\"architectures\":[\"XForCausalLM\"],\"text_config\":{\"a\":"
    "1e300}}" FILE_MARK "model.safetensors\n"
    "\x50\0\0\0\0\0\0\0"
    "{\"model.layers.0.mlp.weight\":{\"dtype\":\"U8\",\"shape\":[2,2],\"data_offsets\":[0,4]}} 1234";

void fuzz(arena *a, str input) {
    assay_error err;
    const model *m;
    source_place place = {.store = memory_folder(a, (str){folder, sizeof folder - 1})};
    if (model_open_at(a, "input", place, &(source_options){.threads = 1}, &m, &err) != ASSAY_OK ||
        m->tensors.count != 1)
        __builtin_trap();
    rulebook *book = rulebook_create(a);
    rulebook_add(book, "input", str_copy(a, input));
    for (size_t i = 0, own = MIN_OF(book->symbols.count, 4); i < own; i++) {
        symbol *name = book->symbols.items[i];
        for (definition_kind kind = DEFINES_ARCH; kind < DEFINITION_KINDS; kind++)
            if (name->definitions[kind] && rulebook_verify(book, kind, name, &err) != ASSAY_OK)
                return;
        datum settings = datum_with(a, m->settings, STR("model_type"),
                                    datum_of_string(str_copy(a, book->names.names.items[i])));
        const model *typed;
        if (model_with_settings(a, m, &settings, &typed, &err) == ASSAY_OK)
            layout_match(a, book, typed, &(match_options){.placements = true}, &(layout){0}, &err);
    }
}
