#include "store/web.h"

#include "store/names.h"
#include "store/url.h"
#include "store/web_listing.h"

typedef struct {
    remote_store remote;
    const char *named; /* the file that the URL ends in; NULL for a folder */
} web_store;

static assay_status web_list(store *base, arena *a, const char *folder, store_listing *out,
                             assay_error *err) {
    web_store *s = (web_store *)base;
    return web_list_folder(&s->remote, a, folder, folder[0] == '\0' ? s->named : NULL, out, err);
}

static assay_status explain(const remote_store *s, arena *a, const char *subject, const http_reply *refusal,
                            assay_error *err) {
    (void)s;
    return http_fail(a, subject, refusal, err);
}

/* Siblings are asked for with the same query: it may be the key to the whole folder. */
static assay_status web_store_open(arena *a, url_parts url, str folder, const source_options *options,
                                   web_store **out, assay_error *err) {
    static const store_methods methods = {.list = web_list, .open = web_open, REMOTE_METHODS};
    web_store *s = *out = NEW(a, web_store);
    remote_store *remote = &s->remote;
    str root = str_format(a, "%.*s%.*s", STR_ARG(url.origin), STR_ARG(folder));
    remote->client.home = remote->base_url = str_format(a, "%s/", root.data).data;
    remote->query = str_copy(a, url.query).data;
    remote->explain = explain;
    remote->store = (store){.methods = &methods, .location = url_shown(a, root)};
    remote->store.address = remote->store.location;
    remote->store.name = name_of_folder(a, url_decode(a, str_of(remote->store.location)));
    return remote_store_init(a, remote, options, err);
}

/* A URL with no slash at its end is a folder if the server redirects to one, or has no such file while the
 * folder holds something. */
assay_status web_resolve(arena *a, const char *url, const source_options *options, source_place *out,
                         assay_error *err) {
    url_parts parts = url_split(str_of(url));
    str last = str_after_last(parts.path, '/');
    web_store *s;
    TRY(web_store_open(a, parts, parent_of(parts.path), options, &s, err));
    s->named = last.size > 0 ? url_decode(a, last).data : NULL;
    *out = (source_place){&s->remote.store, s->named};
    if (!s->named)
        return ASSAY_OK;

    store_file *file;
    http_reply reply;
    assay_status status = remote_open_unlisted(&s->remote, a, s->named, &file, &reply, err);
    bool leads_to_folder = reply.url && str_ends(url_split(str_of(reply.url)).path, "/");
    if (ends_the_call(status) || !(leads_to_folder || reply.status == 404 || reply.status == 403))
        return status;
    *out = (source_place){store_descend(a, &s->remote.store, s->named), NULL};
    if (status == ASSAY_OK)
        return ASSAY_OK;
    assay_error as_file = *err;
    store_listing listing;
    status = store_list(out->store, a, "", &listing, err);
    if (ends_the_call(status) || (status == ASSAY_OK && listing.count > 0))
        return status;
    *err = as_file;
    return err->status;
}
