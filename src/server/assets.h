/* The files of web/, compiled in. */
#ifndef ASSAY_SERVER_ASSETS_H
#define ASSAY_SERVER_ASSETS_H

typedef struct {
    const char *name, *text;
} asset;

extern const asset assets[]; /* ends with an empty row */

const asset *asset_named(const char *name); /* NULL if there is none */
const char *asset_media_type(const asset *file);

#endif
