/* What a checkpoint says about its own quantization, wherever it says it. */
#ifndef ASSAY_PACKING_QUANT_CONFIG_H
#define ASSAY_PACKING_QUANT_CONFIG_H

#include "format/container.h"

/* Each is NULL where the checkpoint has none. */
typedef struct {
    const datum *config;          /* config.json */
    const datum *hf_quant_config; /* ModelOpt's side file */
    const datum *quantize_config; /* the side file of older GPTQ and AWQ tools */
    const datum *recipe;          /* llm-compressor's recipe.yaml */
    const container *first_file;  /* ComfyUI and torchao write to the file's metadata */
} quant_sources;

/* Text is absent where nothing is stated. Where groups of modules differ, it lists their values: "4, 8". */
typedef struct {
    const datum *settings; /* the object that holds them; NULL if there is none */
    const char *where;     /* "quantization_config", "hf_quant_config.json" */
    str method, format, bits, group_size, activation_bits, status, version;
    str_list exclusions;
    uint64_t layers; /* how many it names as quantized, or UNKNOWN_COUNT */
} quant_config;

quant_config quant_config_read(arena *a, const quant_sources *sources);

#endif
