/* Where other tools keep their models, and the Hub's settings, read as those tools read them. */
#ifndef ASSAY_STORE_ENVIRONMENT_H
#define ASSAY_STORE_ENVIRONMENT_H

#include "base/str.h"

const char *environment_text(const char *name); /* NULL if unset or empty */

const char *hub_endpoint(arena *a); /* with no '/' at its end */
const char *hub_token(arena *a);    /* NULL if there is none */
bool hub_is_offline(void);

/* How long a server may stay silent: before a short answer, or in a download. */
uint64_t patience_ms(bool downloading);

const char *hub_cache_folder(arena *a);
const char *ollama_folder(arena *a);

/* Those two, and LM Studio's. They need not exist. */
str_list model_store_folders(arena *a);

#endif
