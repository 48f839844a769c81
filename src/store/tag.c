#include "store/tag.h"

#include <ctype.h>

#include "base/builder.h"
#include "store/names.h"
#include "store/walk.h"

#define SHOWN_FILES 24

/* How well a path fits the tag. */
typedef enum {
    FIT_NONE,
    FIT_COMPANION, /* mmproj-F16.gguf */
    FIT_DYNAMIC,   /* model-UD-Q4_K_M.gguf, which may be published beside a plain Q4_K_M */
    FIT_WORD,
    FIT_WHOLE_NAME
} fit;

typedef struct {
    arena *arena;
    const char *tag;
    fit best_fit;
    str_list best, all;
} search;

/* A whole word, so that F16 is not BF16, and Q4_K is not Q4_K_M. */
static fit fit_of(str path, const char *tag) {
    str name = str_after_last(path, '/');
    size_t length = strlen(tag);
    fit best = str_is_caseless(name, tag) || str_is_caseless(path, tag) ? FIT_WHOLE_NAME : FIT_NONE;
    for (size_t at = 0; at + length < path.size; at++) {
        if ((at > 0 && isalnum((unsigned char)path.data[at - 1])) || !strchr(".-/", path.data[at + length]) ||
            !str_is_caseless(str_take(str_drop(path, at), length), tag))
            continue;
        fit found = is_companion_name(name)               ? FIT_COMPANION
                    : str_ends(str_take(path, at), "UD-") ? FIT_DYNAMIC
                                                          : FIT_WORD;
        best = MAX_OF(best, found);
    }
    return best;
}

static bool consider_folder(void *context, arena *scratch, const char *folder, const store_listing *listing) {
    (void)scratch;
    search *s = context;
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->items[i].is_folder || !is_leading_gguf(listing->items[i].name))
            continue;
        str path = str_of(path_join(s->arena, folder, listing->items[i].name.data));
        fit found = fit_of(path, s->tag);
        PUSH(s->arena, s->all, path);
        s->best.count = found > s->best_fit ? 0 : s->best.count;
        s->best_fit = MAX_OF(s->best_fit, found);
        if (found != FIT_NONE && found == s->best_fit)
            PUSH(s->arena, s->best, path);
    }
    return true;
}

assay_status gguf_by_tag(arena *a, store *s, const char *tag, const char **out, assay_error *err) {
    search found = {.arena = a, .tag = tag};
    TRY(store_walk(s, &(walker){a, ANY_DEPTH, consider_folder, &found}, err));
    /* A tag that only a projector happens to have does not ask for the projector. */
    if (found.best_fit == FIT_COMPANION && !is_companion_name(str_of(tag)))
        found.best.count = 0;
    if (found.best.count == 1) {
        *out = found.best.items[0].data;
        return ASSAY_OK;
    }
    if (found.all.count == 0)
        return FAIL(err, ASSAY_NOT_FOUND, "%s has no GGUF. Leave out :%s", s->location, tag);
    const str_list *shown = found.best.count > 0 ? &found.best : &found.all;
    builder names = {.arena = a};
    put_some(&names, shown->items, shown->count, SHOWN_FILES);
    return FAIL(err, ASSAY_NOT_FOUND,
                "%s: %s %s. After the colon, give the name or quantization of one of: %s", s->name,
                found.best.count > 0 ? "several GGUFs are named" : "no GGUF is named", tag,
                builder_str(&names).data);
}
