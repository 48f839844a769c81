#include "store/source.h"

#include <errno.h>
#include <sys/stat.h>

#include "store/environment.h"
#include "store/hub.h"
#include "store/local.h"
#include "store/ollama.h"
#include "store/url.h"
#include "store/web.h"

const char *source_shown(arena *a, const char *source) {
    if (!is_url(str_of(source)))
        return str_copy(a, str_of(source)).data;
    hub_name name;
    bool query_names_a_file =
        strstr(source, "show_file_info=") && hub_name_parse(a, source, hub_endpoint(a), &name);
    return query_names_a_file ? path_join(a, hub_address(a, &name), name.path) : url_shown(a, str_of(source));
}

const char *source_within(arena *a, const store *s, const char *name) {
    return path_join(a, s->address, is_url(str_of(s->address)) ? url_encode_path(a, str_of(name)) : name);
}

static assay_status local_resolve(arena *a, const char *source, source_place *out, assay_error *err) {
    struct stat status;
    if (stat(source, &status) != 0)
        return fail_errno(err, source, errno);
    if (S_ISDIR(status.st_mode))
        return local_store_open(a, source, &out->store, err);

    /* A link's siblings are those of the link, not of its target: in the Hub's cache the target has none. */
    str path = str_of(source), file = str_after_last(path, '/');
    out->file = str_copy(a, file).data;
    return local_store_open(a, str_copy(a, str_take(path, path.size - file.size)).data, &out->store, err);
}

static bool is_in_a_model_store(arena *a, const char *path) {
    str_list folders = model_store_folders(a);
    for (size_t i = 0; i < folders.count; i++) {
        str rest = str_of(path), folder = folders.items[i];
        str_cut_suffix(&folder, "/");
        if (str_cut_prefix(&rest, str_copy(a, folder).data) &&
            (rest.size == 0 || (str_cut_prefix(&rest, "/") && (rest.size == 0 || name_stays_inside(rest)))))
            return true;
    }
    return false;
}

/* A source with no scheme is a path if its first step exists, so that a mistyped file name stays here. */
static bool begins_on_this_disk(arena *a, const char *source) {
    struct stat status;
    str rest = str_of(source), first = take_until(&rest, "/");
    return first.size == 0 || rest.size == 0 || lstat(str_copy(a, first).data, &status) == 0;
}

static assay_status path_resolve(arena *a, const char *source, source_place *out, assay_error *err) {
    assay_status status = local_resolve(a, source, out, err);
    hub_name name;
    if (status == ASSAY_NOT_FOUND && hub_name_parse(a, source, hub_endpoint(a), &name))
        return FAIL(err, status, "%s. If you mean a repository on the Hub, write %s", err->message,
                    hub_address(a, &name));
    return status;
}

static assay_status bare_name_resolve(arena *a, const char *source, hub_name name,
                                      const source_options *options, source_place *out, assay_error *err) {
    assay_status status = hub_resolve(a, name, options, out, err);
    if (status == ASSAY_OK || ends_the_call(status) || status == ASSAY_USAGE || name.tag || name.revision ||
        options->confine)
        return status;
    return FAIL(err, status, "%s: no such file or folder, so it was taken for a name on the Hub: %s", source,
                err->message);
}

assay_status source_resolve(arena *a, const char *source, const source_options *options, source_place *out,
                            assay_error *err) {
    *out = (source_place){0};
    str rest = str_of(source);
    if (rest.size == 0)
        return FAIL(err, ASSAY_NOT_FOUND, "the source's name is empty");
    if (str_cut_prefix(&rest, OLLAMA_SCHEME))
        return ollama_resolve(a, rest.data, out, err);
    if (options->confine && is_in_a_model_store(a, source))
        return local_resolve(a, source, out, err);
    if (!options->confine && begins_on_this_disk(a, source))
        return path_resolve(a, source, out, err);

    const char *endpoint = hub_endpoint(a);
    bool is_explicit = hub_name_is_explicit(source, endpoint);
    hub_name name;
    if (hub_name_parse(a, source, endpoint, &name))
        return is_explicit ? hub_resolve(a, name, options, out, err)
                           : bare_name_resolve(a, source, name, options, out, err);
    if (is_explicit)
        return FAIL(err, ASSAY_NOT_FOUND,
                    "%s: not a repository or a place in one. The form is hf://org/repo[@revision][/path]",
                    source_shown(a, source));
    if (options->confine)
        return FAIL(err, ASSAY_USAGE, "%s: only the Hub and this machine's model stores may be read here",
                    source_shown(a, source));
    if (is_url(rest))
        return web_resolve(a, source, options, out, err);
    if (str_contains(rest, "://"))
        return FAIL(err, ASSAY_NOT_FOUND, "%.*s://: assay reads hf://, https://, http:// and ollama://",
                    STR_ARG(take_until(&(str){source, rest.size}, ":")));
    return local_resolve(a, source, out, err);
}
