#include "store/hub_name.h"

#include <ctype.h>

#include "store/store.h"
#include "store/url.h"

#define MAX_ID_PART_BYTES 96

static const char *const kinds[] = {"models", "datasets", "spaces", NULL};

/* Leaves the path of an address at the Hub, without its first '/'. People paste them with no scheme too. */
static bool cut_hub_host(str *source, const char *endpoint) {
    static const char *const hosts[] = {"huggingface.co", "www.huggingface.co", "hf.co", NULL};
    str rest = *source, host;
    if (str_cut_prefix(&rest, endpoint) && str_cut_prefix(&rest, "/")) {
        *source = rest;
        return true;
    }
    rest = *source;
    if (!str_cut_prefix(&rest, "https://"))
        str_cut_prefix(&rest, "http://");
    if (!str_split(&rest, '/', &host) || !rest.data || !str_is_any(host, hosts))
        return false;
    *source = rest;
    return true;
}

bool hub_name_is_explicit(const char *source, const char *endpoint) {
    str rest = str_of(source);
    return str_starts(rest, "hf://") || cut_hub_host(&rest, endpoint);
}

static bool is_id_part(str part) {
    for (size_t i = 0; i < part.size; i++) {
        char c = part.data[i];
        bool inside = i > 0 && i + 1 < part.size && part.data[i - 1] != c;
        if (!isalnum((unsigned char)c) && c != '_' && !((c == '-' || c == '.') && inside))
            return false;
    }
    return part.size > 0 && part.size <= MAX_ID_PART_BYTES;
}

/* The oldest repositories have no owner, and no owner is called after a kind of repository. */
static bool take_id(arena *a, str *rest, hub_name *out) {
    str all = *rest, first = take_until(rest, "/@:");
    bool has_owner = rest->size > 1 && str_cut_prefix(rest, "/");
    if (!is_id_part(first) || str_is_any(first, kinds) || (has_owner && !is_id_part(take_until(rest, "/@:"))))
        return false;
    out->id = str_copy(a, str_take(all, all.size - rest->size)).data;
    return true;
}

bool is_valid_revision(str revision) {
    return name_stays_inside(revision) && !str_is(revision, ".");
}

/* It ends at a slash, except that refs/pr/1 and refs/convert/parquet are one revision each. */
static bool take_revision(arena *a, str *rest, hub_name *out) {
    str all = *rest;
    if (!str_cut_prefix(rest, "refs/pr/"))
        str_cut_prefix(rest, "refs/convert/");
    take_until(rest, "/:");
    str revision = url_decode(a, str_take(all, all.size - rest->size));
    out->revision = revision.data;
    return is_valid_revision(revision);
}

static bool take_view(str *rest) {
    return str_cut_prefix(rest, "/blob/") || str_cut_prefix(rest, "/resolve/") ||
           str_cut_prefix(rest, "/tree/") || str_cut_prefix(rest, "/raw/") ||
           str_cut_prefix(rest, "/blame/") || str_cut_prefix(rest, "/commit/");
}

static const char *take_kind(str *rest) {
    for (const char *const *kind = kinds; *kind; kind++) {
        str after = *rest;
        if (str_cut_prefix(&after, *kind) && str_cut_prefix(&after, "/")) {
            *rest = after;
            return *kind;
        }
    }
    return kinds[0];
}

/* The file that the Hub's viewer has open on top of a page; absent if none. */
static str file_in_viewer(arena *a, str query) {
    query = take_until(&query, "#");
    for (str rest = str_drop(query, 1), field; str_split(&rest, '&', &field);) {
        if (!str_cut_prefix(&field, "show_file_info="))
            continue;
        char *text = arena_copy(a, field.data, field.size, 1);
        for (size_t i = 0; i < field.size; i++)
            text[i] = (char)(text[i] == '+' ? ' ' : text[i]);
        return url_decode(a, (str){text, field.size});
    }
    return (str){0};
}

bool hub_name_parse(arena *a, const char *source, const char *endpoint, hub_name *out) {
    str rest = str_of(source);
    bool is_uri = str_cut_prefix(&rest, "hf://"), is_page = !is_uri && cut_hub_host(&rest, endpoint);
    str query = rest;
    rest = is_page ? take_until(&query, "?#") : rest;
    str viewed = is_page ? file_in_viewer(a, query) : (str){0};
    *out = (hub_name){.kind = is_uri || is_page ? take_kind(&rest) : "models", .path = ""};
    if (!take_id(a, &rest, out) || (!is_uri && !strchr(out->id, '/')))
        return false;
    bool has_revision = is_page ? take_view(&rest) : str_cut_prefix(&rest, "@");
    if (has_revision && !take_revision(a, &rest, out))
        return false;
    if (str_cut_prefix(&rest, ":")) {
        out->tag = str_copy(a, rest).data;
        return rest.size > 0;
    }
    if (viewed.data) {
        out->path = viewed.data;
        return name_stays_inside(viewed);
    }
    str_cut_suffix(&rest, "/");
    if (rest.size == 0)
        return true;
    if (!(is_uri || (is_page && has_revision)) || !str_cut_prefix(&rest, "/"))
        return false;
    str path = is_page ? url_decode(a, rest) : str_copy(a, rest);
    out->path = path.data;
    return name_stays_inside(path);
}

const char *hub_repository(arena *a, const hub_name *name) {
    return strcmp(name->kind, "models") == 0 ? name->id : path_join(a, name->kind, name->id);
}

const char *hub_address(arena *a, const hub_name *name) {
    bool is_main = !name->revision || (strcmp(name->revision, "main") == 0 && strchr(name->id, '/'));
    const char *revision = is_main ? "" : url_encode_segment(a, str_of(name->revision));
    return str_format(a, "hf://%s%s%s", hub_repository(a, name), is_main ? "" : "@", revision).data;
}
