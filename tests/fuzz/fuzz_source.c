/* The names of sources. They are only parsed: nothing is opened or requested. */
#include "harness.h"

#include <stdlib.h>

#include "store/hub_name.h"
#include "store/url.h"

#define ENDPOINT "http://127.0.0.1:1"

static void verify_hub_name(arena *a, const hub_name *name) {
    hub_name again;
    bool inside = name_stays_inside(str_of(name->id)) &&
                  (name->path[0] == '\0' || name_stays_inside(str_of(name->path)));
    if (!inside || !hub_name_parse(a, hub_address(a, name), ENDPOINT, &again) ||
        strcmp(again.id, name->id) != 0)
        abort();
}

void fuzz(arena *a, str input) {
    const char *source = str_copy(a, input).data;
    str text = str_of(source);
    hub_name name;
    hub_name_is_explicit(source, ENDPOINT);
    if (hub_name_parse(a, source, ENDPOINT, &name))
        verify_hub_name(a, &name);
    str shown = str_of(source_shown(a, source));
    if (is_url(shown) && url_split(shown).query.size > 0)
        abort(); /* a query may be a credential */
    url_same_origin(text, STR(ENDPOINT));
    if (!str_equal(url_decode(a, str_of(url_encode_segment(a, text))), text))
        abort();
}
