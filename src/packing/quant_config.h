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
    const container *first_file;  /* ComfyUI writes to the file's metadata */
} quant_sources;

#define WHOLE_EXTENT UINT64_MAX

/* How some of the modules are said to be quantized. A number is 0 where it is not stated. */
typedef struct {
    str name;            /* in config_groups; absent for the settings as a whole */
    const datum *source; /* the object that states these */
    const datum *targets;
    uint64_t bits, activation_bits;
    uint64_t group_size;                          /* inputs to a scale; may be WHOLE_EXTENT */
    uint64_t block_outputs;                       /* outputs to a scale, likewise */
    const char *bits_key, *group_key, *block_key; /* within `source`; NULL for what is only implied */
} quant_group;

/* Text is absent where nothing is stated. Where groups of modules differ, it lists their values: "4, 8". */
typedef struct {
    const datum *settings; /* the object that holds them; NULL if there is none */
    const char *where;     /* "quantization_config", "hf_quant_config.json" */
    bool in_config;        /* so that `where` is a key, as --set takes it */
    str method, format, bits, group_size, activation_bits, status, version;
    str_list exclusions;
    const char *exclusions_key;
    uint64_t layers; /* how many it names as quantized, or UNKNOWN_COUNT */

    str loader; /* the method in lower case and in one spelling. Absent if no loader would act on these */
    LIST(quant_group) groups;
    const datum *per_module; /* an object: settings by the name of a module */
    name_map module_names;   /* numbered as its members */
    bool has_conv1d;         /* the architecture keeps some linear weights transposed */
} quant_config;

quant_config quant_config_read(arena *a, const quant_sources *sources);

/* What `per_module` has under exactly this name; NULL if nothing. */
const datum *quant_config_of_module(const quant_config *config, str module);

/* `base`, with whatever an object states of bits, groups and blocks. */
quant_group quant_group_read(const datum *source, quant_group base);

#endif
