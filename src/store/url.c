#include "store/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/builder.h"

bool url_is_secure(str url) {
    return str_is_caseless(str_take(url, strlen("https://")), "https://");
}

bool is_url(str text) {
    return url_is_secure(text) || str_is_caseless(str_take(text, strlen("http://")), "http://");
}

static size_t scheme_length(str url) {
    return strlen(url_is_secure(url) ? "https://" : "http://");
}

str take_until(str *rest, const char *stops) {
    size_t length = 0;
    while (length < rest->size && !strchr(stops, rest->data[length]))
        length++;
    str taken = str_take(*rest, length);
    *rest = str_drop(*rest, length);
    return taken;
}

url_parts url_split(str url) {
    str rest = str_drop(url, scheme_length(url));
    url_parts parts = {.host = str_after_last(take_until(&rest, "/?#"), '@')};
    parts.origin = str_take(url, url.size - rest.size);
    parts.path = take_until(&rest, "?#");
    parts.query = take_until(&rest, "#");
    return parts;
}

bool url_may_lead_to(str from, str to) {
    return url_is_secure(from) ? url_is_secure(to) : is_url(to);
}

/* Its user and password, up to and with the '@'. */
static str user_of(str url) {
    url_parts parts = url_split(url);
    return str_drop(str_take(url, parts.origin.size - parts.host.size), scheme_length(url));
}

static str host_and_unusual_port(str url) {
    str host = url_split(url).host;
    str_cut_suffix(&host, url_is_secure(url) ? ":443" : ":80");
    return host;
}

bool url_same_origin(str a, str b) {
    str one = host_and_unusual_port(a), other = host_and_unusual_port(b);
    return url_is_secure(a) == url_is_secure(b) && str_equal(user_of(a), user_of(b)) &&
           one.size == other.size && strncasecmp(one.data, other.data, one.size) == 0;
}

const char *url_shown(arena *a, str url) {
    url_parts parts = url_split(url);
    str scheme = str_take(url, scheme_length(url));
    return str_format(a, "%.*s%.*s%.*s", STR_ARG(scheme), STR_ARG(parts.host), STR_ARG(parts.path)).data;
}

static const char *encode(arena *a, str text, const char *kept) {
    builder b = {.arena = a};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (isalnum(c) || (c != '\0' && strchr(kept, c)))
            put_char(&b, (char)c);
        else
            put_format(&b, "%%%02X", c);
    }
    return builder_str(&b).data;
}

const char *url_encode_path(arena *a, str path) {
    return encode(a, path, "-._~/");
}

const char *url_encode_segment(arena *a, str segment) {
    return encode(a, segment, "-._~");
}

str url_decode(arena *a, str text) {
    builder b = {.arena = a};
    for (size_t i = 0; i < text.size; i++) {
        const char *at = text.data + i;
        if (*at == '%' && i + 2 < text.size && isxdigit((unsigned char)at[1]) &&
            isxdigit((unsigned char)at[2])) {
            put_char(&b, (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16));
            i += 2;
        } else {
            put_char(&b, *at);
        }
    }
    return builder_str(&b);
}
