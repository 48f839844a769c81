#include "store/hub.h"

#include "base/suggest.h"
#include "store/environment.h"
#include "store/hub_api.h"
#include "store/hub_cache.h"
#include "store/names.h"
#include "store/tag.h"
#include "store/url.h"

static const hub_node *find_node(const hub_store *s, const char *path) {
    size_t at = map_find(&s->paths, str_of(path));
    return at == NOT_FOUND ? NULL : &s->nodes.items[at];
}

static assay_status hub_list(store *base, arena *a, const char *folder, store_listing *out,
                             assay_error *err) {
    const hub_node *node = find_node((hub_store *)base, folder);
    if (!node || !node->is_folder)
        return FAIL(err, ASSAY_NOT_FOUND, "%s has no folder %s", base->location, folder);
    for (size_t i = 0; i < node->entries.count; i++)
        PUSH(a, *out, node->entries.items[i]);
    return ASSAY_OK;
}

/* A file that the cache has under the same digest, and whole, is read from there. */
static assay_status hub_open(store *base, arena *a, const char *name, store_file **out, assay_error *err) {
    hub_store *s = (hub_store *)base;
    const hub_node *node = find_node(s, name);
    if (!node || node->is_folder)
        return FAIL(err, ASSAY_NOT_FOUND, "%s has no file %s", base->location, name);
    bool is_cached = s->blobs && node->facts.digest.data &&
                     s->blobs->methods->open(s->blobs, a, node->facts.digest.data, out, err) == ASSAY_OK &&
                     (*out)->size == node->facts.size;
    if (!is_cached)
        *out = remote_open_listed(&s->remote, a, name, node->facts);
    return ASSAY_OK;
}

static assay_status connect_to_hub(arena *a, hub_store *s, const source_options *options, assay_error *err) {
    static const store_methods methods = {
        .list = hub_list, .open = hub_open, REMOTE_METHODS, .recorded_digest = remote_recorded_digest};
    remote_store *remote = &s->remote;
    const char *endpoint = hub_endpoint(a), *root = path_join(a, endpoint, hub_repository(a, &s->name));
    if (!is_url(str_of(endpoint)))
        return FAIL(err, ASSAY_USAGE, "HF_ENDPOINT must begin with https:// or http://");
    TRY(remote_store_init(a, remote, options, err));
    remote->client.home = endpoint;
    remote->client.token = hub_token(a);
    remote->explain = hub_explain;
    TRY(hub_read_tree(a, s, err));

    remote->base_url = str_format(a, "%s/resolve/%s/", root, s->commit).data;
    remote->query = "";
    remote->store.methods = &methods;
    remote->store.location = str_format(a, "%s/tree/%s", url_shown(a, str_of(root)), s->commit).data;
    remote->store.name = s->name.id;
    remote->store.address = hub_address(a, &s->name);
    s->blobs = hub_cache_blobs(a, &s->name);
    if (s->blobs)
        s->blobs->outer = &remote->store;
    return ASSAY_OK;
}

static assay_status open_repository(arena *a, const hub_name *name, const source_options *options,
                                    store **out, assay_error *err) {
    hub_store *s = NEW(a, hub_store);
    s->name = *name;
    *out = &s->remote.store;
    if (hub_is_offline()) {
        error_set(err, ASSAY_NOT_FOUND,
                  "%s: revision %s is not in the cache at %s, and HF_HUB_OFFLINE is set", name->id,
                  name->revision, hub_cache_folder(a));
    } else {
        assay_status status = connect_to_hub(a, s, options, err);
        if (status == ASSAY_OK || !s->is_down)
            return status;
    }
    *out = hub_cache_snapshot(a, name);
    if (*out && s->is_down)
        (*out)->remark =
            str_format(a, "%s. The copy in %s was read instead", err->message, (*out)->location).data;
    return *out ? ASSAY_OK : err->status;
}

static assay_status find_place(arena *a, store *root, const char *path, source_place *out, assay_error *err) {
    *out = (source_place){root, NULL};
    if (path[0] == '\0')
        return ASSAY_OK;
    const char *parent = str_copy(a, parent_of(str_of(path))).data;
    suggester nearest = {.typed = str_after_last(str_of(path), '/')};
    store_listing listing;
    TRY(store_list(root, a, parent, &listing, err));
    for (size_t i = 0; i < listing.count; i++) {
        const store_entry *entry = &listing.items[i];
        if (str_equal(entry->name, nearest.typed)) {
            *out = (source_place){store_descend(a, root, entry->is_folder ? path : parent),
                                  entry->is_folder ? NULL : entry->name.data};
            return ASSAY_OK;
        }
        suggest_consider(&nearest, entry->name);
    }
    return FAIL(err, ASSAY_NOT_FOUND, "%s has no %s%s", root->location, path,
                nearest.best.data
                    ? suggestion(a, &nearest, "")
                    : str_format(a, ". `assay scan %s --list` shows its models", root->address).data);
}

assay_status hub_resolve(arena *a, hub_name name, const source_options *options, source_place *out,
                         assay_error *err) {
    if (!name.revision)
        name.revision = options->revision ? options->revision : "main";
    if (!is_valid_revision(str_of(name.revision)))
        return FAIL(err, ASSAY_USAGE, "--revision takes a branch, tag or commit, not \"%s\"", name.revision);
    store *root;
    TRY(open_repository(a, &name, options, &root, err));
    root->takes_tags = true;
    if (name.tag)
        TRY(gguf_by_tag(a, root, name.tag, &name.path, err));
    return find_place(a, root, name.path, out, err);
}
