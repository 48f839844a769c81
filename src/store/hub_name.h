/* The ways of naming a repository on the Hub, or a place in one. */
#ifndef ASSAY_STORE_HUB_NAME_H
#define ASSAY_STORE_HUB_NAME_H

#include "base/str.h"

typedef struct {
    const char *kind;     /* "models", "datasets" or "spaces" */
    const char *id;       /* "org/repo" */
    const char *revision; /* NULL if none is named */
    const char *path;     /* within the repository; "" for its root */
    const char *tag;      /* the quantization after ':'; NULL if none */
} hub_name;

/* Whether `source` says that it is on the Hub: hf://..., or an address at the Hub's host or at `endpoint`. */
bool hub_name_is_explicit(const char *source, const char *endpoint);

/* Reads those forms and the bare org/repo[@revision][:tag]. False if it is none of them. */
bool hub_name_parse(arena *a, const char *source, const char *endpoint, hub_name *out);

bool is_valid_revision(str revision);

/* "org/repo", or "datasets/org/repo": as it stands in a URL and after hf://. */
const char *hub_repository(arena *a, const hub_name *name);

/* The repository's root as a source. */
const char *hub_address(arena *a, const hub_name *name);

#endif
