/* The directory of a zip archive, zip64 included, and where each entry's bytes begin. The zip libraries
 * unpack entries but keep their offsets to themselves, or find each with a read of its own. */
#ifndef ASSAY_FORMAT_PYTORCH_ZIP_H
#define ASSAY_FORMAT_PYTORCH_ZIP_H

#include "store/store.h"

#define ZIP_MAGIC "PK\3\4"

typedef struct {
    str name;
    uint64_t size;          /* as stored */
    uint64_t header_offset; /* of its local header */
    uint64_t end_offset;    /* where the next entry of the directory begins, or else the directory */
    bool is_plain;          /* neither compressed nor encrypted */
} zip_entry;

typedef LIST(zip_entry) zip_directory;

typedef enum { ZIP_OK, ZIP_NO_DIRECTORY, ZIP_BROKEN_DIRECTORY } zip_status;

/* These move `c` about the file. If the store fails they leave it CURSOR_UNREADABLE, and do no more. */
zip_status zip_read_directory(arena *a, cursor *c, const store_file *file, zip_directory *out);

/* UNKNOWN_COUNT if the local header is not there, or the bytes would pass the end of the file. */
uint64_t zip_data_offset(cursor *c, const store_file *file, const zip_entry *entry);

/* For an archive without its directory: the first entry's name, with `c` left at that entry's bytes. */
str zip_enter_first(arena *a, cursor *c, const store_file *file);

#endif
