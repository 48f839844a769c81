/* The parts of an http or https address. */
#ifndef ASSAY_STORE_URL_H
#define ASSAY_STORE_URL_H

#include "base/str.h"

/* Each is a piece of the address, and may be empty. */
typedef struct {
    str origin; /* all before the path: "https://user:password@host:8080" */
    str host;   /* with its port */
    str path;   /* from its first '/' */
    str query;  /* from its '?' */
} url_parts;

bool is_url(str text);
bool url_is_secure(str url);
url_parts url_split(str url);

/* Takes all before the first of the characters `stops` off `rest`. */
str take_until(str *rest, const char *stops);

/* Whether a link may be followed: it is to http or https, and never from https to http. */
bool url_may_lead_to(str from, str to);

/* Whether the two have the same scheme, user, host and port. */
bool url_same_origin(str a, str b);

/* Without user, password, query and fragment. */
const char *url_shown(arena *a, str url);

/* Percent-encoding. A path keeps its slashes; a segment does not. */
const char *url_encode_path(arena *a, str path);
const char *url_encode_segment(arena *a, str segment);
str url_decode(arena *a, str text);

#endif
