/* What a model is, from its headers and documents. */
#ifndef ASSAY_ANALYSIS_SUMMARY_H
#define ASSAY_ANALYSIS_SUMMARY_H

#include "model/dimensions.h"
#include "model/special_tokens.h"
#include "model/templates.h"

/* The weights of one type, with the scales and zeros of packed ones counted in. */
typedef struct {
    str name;
    uint64_t count, parameters, bytes;
    double share; /* of all bytes */
} type_share;

typedef LIST(type_share) type_mix;

/* Counts are UNKNOWN_COUNT, and text absent, where the model doesn't tell. */
typedef struct {
    const model *model;
    const char *format, *kind;
    str name, architecture, dtype;
    str_list classes, base_models;

    uint64_t file_bytes, header_bytes, missing_bytes;
    size_t files, files_expected;
    uint64_t gguf_version;
    const char *file_type; /* a GGUF's quantization recipe */

    uint64_t parameters, active_parameters;
    size_t tensor_count;
    uint64_t tensor_bytes;
    maybe_real bits_per_weight;
    type_mix types;

    dimensions dimensions;
    tower_list towers;
    str adapter_type;
    const datum *adapter_rank, *adapter_alpha;

    str tokenizer, pre_tokenizer;
    uint64_t tokenizer_length;
    special_token_list special_tokens;
    template_list templates;
} summary;

assay_status summarize(arena *a, const model *m, summary *out, assay_error *err);

/* The part of a summary that needs no more reading. */
summary summarize_headers(arena *a, const model *m);

#endif
