#include "server/assets.h"

#include <string.h>

const asset *asset_named(const char *name) {
    for (const asset *file = assets; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}

const char *asset_media_type(const asset *file) {
    const char *extension = strrchr(file->name, '.');
    if (strcmp(extension, ".js") == 0)
        return "text/javascript;charset=utf-8";
    if (strcmp(extension, ".css") == 0)
        return "text/css;charset=utf-8";
    return strcmp(extension, ".svg") == 0 ? "image/svg+xml" : "text/html;charset=utf-8";
}
