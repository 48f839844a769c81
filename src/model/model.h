/* One description for every format and store: shards joined, raw settings, logical weights.
 * A model never changes once it is open, so threads may share it. */
#ifndef ASSAY_MODEL_MODEL_H
#define ASSAY_MODEL_MODEL_H

#include "model/documents.h"
#include "model/sets.h"
#include "packing/weights.h"
#include "store/source.h"

typedef enum {
    KIND_MODEL,
    KIND_ADAPTER,
    KIND_PROJECTOR,
    KIND_IMATRIX,
    KIND_VOCABULARY, /* a GGUF with a tokenizer and no tensors */
    KIND_PIPELINE,   /* a diffusers folder: see `components` */
    KIND_SETTINGS    /* a config with no weights beside it */
} model_kind;

typedef struct model model;

struct model {
    const char *source; /* as it was typed */
    store *store;
    const char *folder;    /* within the store: "" or a pipeline's component */
    store_listing listing; /* of that folder; empty for a file that stands alone */
    model_kind kind;
    const file_format *format; /* NULL if no file of weights could be read */

    weight_set_list sets;          /* every set of weights in the folder */
    const weight_set *set;         /* the one that was read; NULL if there is none */
    LIST(const container *) files; /* those of its files that could be read */
    size_t files_expected;
    bool partial; /* some of the set was not read, so a tensor's absence proves nothing */

    /* In a pipeline these join the components', each name after "<component>/". */
    tensor_table tensors;
    weight_table weights;
    LIST(const model *) components;

    const datum *settings;     /* config.json or what stands for it, or a GGUF's keys. May be NULL */
    const char *settings_file; /* NULL for a GGUF */
    document_list documents;
    quant_config quantization;
    defect_list defects; /* of files, shards and documents; `weights` has those of packing */
};

/* Succeeds whenever the source's files exist, however damaged: see model_require_readable. */
assay_status model_open(arena *a, const char *source, const source_options *options, const model **out,
                        assay_error *err);

/* The same, for a place that is already resolved. */
assay_status model_open_at(arena *a, const char *source, source_place place, const source_options *options,
                           const model **out, assay_error *err);

/* ASSAY_DAMAGED, with the cause, if there is neither a header nor a config to show. */
assay_status model_require_readable(arena *a, const model *m, assay_error *err);

/* A copy of `root`, which is one of the model's documents or its settings, with `value` at `key`. */
datum model_with_key(arena *a, const model *m, const datum *root, str key, datum value);

/* The same files under other settings, which may change how their weights unpack. */
assay_status model_with_settings(arena *a, const model *m, const datum *settings, const model **out,
                                 assay_error *err);

bool model_is_gguf(const model *m);
str model_architecture(const model *m); /* absent if not stated */
const char *model_kind_name(model_kind kind);
const datum *model_document(const model *m, const char *file); /* NULL if absent or unreadable */

/* A key of the first file's own metadata, with its declared type. NULL if absent. */
const file_key *model_file_key(const model *m, const char *name);

/* MLX keeps transformers' config, and renames or rearranges some tensors. */
bool saved_by_mlx(const model *m);

uint64_t model_tensor_bytes(const model *m);

#endif
