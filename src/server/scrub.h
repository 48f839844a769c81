#ifndef ASSAY_SERVER_SCRUB_H
#define ASSAY_SERVER_SCRUB_H

#include "server/text.h"

/* Appends `json`, made fit to share and to stand in a <script> element. Paths lose their folders, web
 * addresses their passwords and queries, and Hub tokens their characters, wherever they are: configs often
 * record where a model was trained, and with what token. */
void put_scrubbed(text *out, const char *json);

#endif
