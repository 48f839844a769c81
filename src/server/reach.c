#include "server/reach.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *path_settled(const char *path) {
    struct stat status;
    if (is_folder(path))
        return realpath(path, NULL);
    char *copy = lstat(path, &status) == 0 ? strdup(path) : NULL;
    char *folder = copy ? realpath(dirname(copy), NULL) : NULL;
    const char *slash = strrchr(path, '/');
    text joined = {0};
    if (folder)
        text_format(&joined, "%s/%s", folder[1] == '\0' ? "" : folder, slash ? slash + 1 : path);
    free(folder);
    free(copy);
    return joined.data;
}

assay_status reach_make(reach *out, const invocation *given, assay_error *err) {
    *out = (reach){.items = calloc(given->operand_count + 1, sizeof *out->items)};
    if (!out->items)
        return FAIL(err, ASSAY_NO_MEMORY, "out of memory");
    for (; out->count < given->operand_count; out->count++) {
        const char *source = given->operands[out->count].text;
        named_source *named = &out->items[out->count];
        *named = (named_source){source, .place = path_settled(source), .is_folder = is_folder(source)};
        /* The page keeps its source in the address bar, and so in the browser's history. */
        if (strstr(source, "://") && strncmp(source, "hf:", 3) != 0 && strpbrk(source, "@?"))
            snprintf(named->alias, sizeof named->alias, "address %zu", out->count + 1);
    }
    return ASSAY_OK;
}

void reach_free(reach *r) {
    for (size_t i = 0; i < r->count; i++)
        free(r->items[i].place);
    free(r->items);
}

static const char *name_on_page(const named_source *named) {
    return named->alias[0] != '\0' ? named->alias : named->source;
}

static bool holds(const named_source *named, const char *place) {
    size_t length = strlen(named->place);
    return strncmp(named->place, place, length) == 0 &&
           (place[length] == '\0' || (named->is_folder && (place[length] == '/' || length == 1)));
}

bool reach_covers(const reach *r, const char **source) {
    for (size_t i = 0; i < r->count; i++) {
        if (strcmp(name_on_page(&r->items[i]), *source) == 0) {
            *source = r->items[i].source;
            return true;
        }
    }
    char *place = path_settled(*source);
    bool covered = false;
    for (size_t i = 0; place && !covered && i < r->count; i++)
        covered = r->items[i].place && holds(&r->items[i], place);
    free(place);
    return covered;
}

void reach_describe(const reach *r, text *out) {
    text_put(out, "[");
    for (size_t i = 0; i < r->count; i++) {
        text_put(out, i == 0 ? "{\"source\":" : ",{\"source\":");
        text_put_json_string(out, name_on_page(&r->items[i]));
        text_format(out, ",\"folder\":%s}", r->items[i].is_folder ? "true" : "false");
    }
    text_put(out, "]");
}
