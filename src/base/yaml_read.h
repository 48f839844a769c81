/* YAML, for model cards and quantization recipes. */
#ifndef ASSAY_BASE_YAML_READ_H
#define ASSAY_BASE_YAML_READ_H

#include "base/datum.h"

/* The first document of `text`. NULL if it is not YAML, and then `problem` says where and why. */
const datum *yaml_parse(arena *a, str text, str *problem);

#endif
