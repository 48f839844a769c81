/* A folder of a store as a store. Its files are the outer store's own, so reading them takes no detour. */
#include "store/names.h"
#include "store/source.h"

typedef struct {
    store store;
    const char *folder;
} subfolder;

static assay_status subfolder_list(store *base, arena *a, const char *folder, store_listing *out,
                                   assay_error *err) {
    const subfolder *s = (subfolder *)base;
    return base->outer->methods->list(base->outer, a, path_join(a, s->folder, folder), out, err);
}

static assay_status subfolder_open(store *base, arena *a, const char *name, store_file **out,
                                   assay_error *err) {
    const subfolder *s = (subfolder *)base;
    return base->outer->methods->open(base->outer, a, path_join(a, s->folder, name), out, err);
}

store *store_descend(arena *a, store *s, const char *folder) {
    static const store_methods methods = {.list = subfolder_list, .open = subfolder_open};
    if (folder[0] == '\0')
        return s;
    subfolder *inner = NEW(a, subfolder);
    *inner = (subfolder){*s, str_copy(a, str_of(folder)).data};
    inner->store.outer = s;
    inner->store.methods = &methods;
    inner->store.location = path_join(a, s->location, folder);
    inner->store.name = name_of_folder(a, str_of(inner->store.location));
    inner->store.address = source_within(a, s, folder);
    inner->store.identity = (file_identity){0};
    inner->store.takes_tags = false;
    return &inner->store;
}
