#include "store/walk.h"

#include "base/progress.h"

/* A web server's folders may go round in a loop, with nothing to tell them apart by. */
#define MAX_SERVER_FOLDERS 10000

typedef struct {
    store *store;
    walker *walker;
    name_map visited;
    size_t folders;
} walk;

bool identity_is_new(arena *a, name_map *seen, file_identity identity) {
    size_t known = seen->names.count;
    return same_identity(identity, (file_identity){0}) ||
           map_add(a, seen, str_copy(a, (str){(char *)&identity, sizeof identity})) == known;
}

static assay_status walk_folder(walk *k, const char *folder, size_t depth, assay_error *err) {
    walker *w = k->walker;
    TRY(progress_poll(err));
    if (++k->folders - k->visited.names.count > MAX_SERVER_FOLDERS)
        return FAIL(err, ASSAY_UNREACHABLE, "%s: it has more than the limit of 10,000 folders",
                    k->store->location);
    arena *scratch = arena_child(w->arena);
    store_listing listing;
    assay_status status = store_list(k->store, scratch, folder, &listing, err);
    bool deeper = status == ASSAY_OK && w->visit(w->context, scratch, folder, &listing) && depth < w->depth;
    if (status != ASSAY_OK && !ends_the_call(status) && depth > 0) {
        if (w->problems)
            PUSH(w->arena, *w->problems, str_copy(w->arena, str_of(err->message)));
        status = ASSAY_OK;
    }
    for (size_t i = 0; deeper && status == ASSAY_OK && i < listing.count; i++) {
        const store_entry *entry = &listing.items[i];
        if (entry->is_folder && identity_is_new(w->arena, &k->visited, entry->identity))
            status = walk_folder(k, path_join(scratch, folder, entry->name.data), depth + 1, err);
    }
    arena_free(scratch);
    return status;
}

assay_status store_walk(store *s, walker *w, assay_error *err) {
    walk k = {s, w};
    identity_is_new(w->arena, &k.visited, s->identity);
    return walk_folder(&k, "", 0, err);
}
