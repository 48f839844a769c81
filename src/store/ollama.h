/* Ollama's store on this machine: manifests/HOST/NAMESPACE/NAME/TAG lists files of blobs/. */
#ifndef ASSAY_STORE_OLLAMA_H
#define ASSAY_STORE_OLLAMA_H

#include "store/source.h"

#define OLLAMA_SCHEME "ollama://"

typedef struct {
    const char *name;     /* as `ollama list` shows it */
    const char *manifest; /* within the store */
} ollama_model;

typedef LIST(ollama_model) ollama_list;

bool is_ollama_store(const store_listing *root);
assay_status ollama_models(arena *a, store *root, ollama_list *out, assay_error *err);

/* The GGUF that holds the model's weights. */
assay_status ollama_place(arena *a, store *root, const ollama_model *model, source_place *out,
                          assay_error *err);

/* The same by name, in the store that Ollama itself uses. */
assay_status ollama_resolve(arena *a, const char *name, source_place *out, assay_error *err);

#endif
