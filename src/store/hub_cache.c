#include "store/hub_cache.h"

#include "base/builder.h"
#include "store/environment.h"
#include "store/local.h"
#include "store/names.h"
#include "store/records.h"

static const char *path_in_cache(arena *a, const hub_name *name, const char *folder, const char *entry) {
    builder b = {.arena = a};
    put_c(&b, path_join(a, hub_cache_folder(a), name->kind));
    for (str rest = str_of(name->id), part; str_split(&rest, '/', &part);)
        put_format(&b, "--%.*s", STR_ARG(part));
    return path_join(a, builder_str(&b).data, path_join(a, folder, entry));
}

static store *folder_if_present(arena *a, const char *path) {
    store *s;
    assay_error unused;
    return local_store_open(a, path, &s, &unused) == ASSAY_OK ? s : NULL;
}

store *hub_cache_snapshot(arena *a, const hub_name *name) {
    str commit = str_of(name->revision);
    if (!is_hex(commit, GIT_ID_DIGITS))
        commit = str_trim(read_local_file(a, path_in_cache(a, name, "refs", name->revision), 256));
    if (!is_hex(commit, GIT_ID_DIGITS))
        return NULL;
    store *s = folder_if_present(a, path_in_cache(a, name, "snapshots", str_copy(a, commit).data));
    if (s)
        s->address = hub_address(a, name);
    return s;
}

store *hub_cache_blobs(arena *a, const hub_name *name) {
    return folder_if_present(a, path_in_cache(a, name, "blobs", ""));
}
