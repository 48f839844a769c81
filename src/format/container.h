/* One file of weights, as its header describes it. A reader returns what it could read and a list of
 * defects, so that checking needs no second parser. */
#ifndef ASSAY_FORMAT_CONTAINER_H
#define ASSAY_FORMAT_CONTAINER_H

#include "base/datum.h"
#include "base/defect.h"
#include "base/map.h"
#include "codec/types.h"
#include "store/store.h"

#define MAX_TENSORS 4000000 /* in one model */

typedef struct container container;

typedef struct {
    str name; /* NUL-terminated */
    shape shape;
    const type_info *type;
    const container *container;
    uint64_t offset;         /* from the start of the file */
    uint64_t bytes;          /* of its elements, side by side */
    const uint64_t *strides; /* in elements, for a view; NULL when the elements are contiguous */
    const char *alias_of;    /* names the tensor that holds its bytes, as for a tied weight. Totals skip it */
    const char *unreadable;  /* why its bytes must not be read as values; NULL if they may be */
    bool of_optimizer;       /* a training checkpoint keeps it beside the model */
} tensor;

/* Whether its elements count among the model's parameters. */
static inline bool tensor_has_parameters(const tensor *t) {
    return !t->alias_of && !t->of_optimizer;
}

typedef LIST(tensor) tensor_list;

/* The tensors of a whole model, in on-disk order, each name once. */
typedef struct {
    const tensor **items;
    size_t count;
    name_map names; /* numbered as `items` */
} tensor_table;

static inline const tensor *tensor_find(const tensor_table *table, str name) {
    size_t at = map_find(&table->names, name);
    return at == NOT_FOUND ? NULL : table->items[at];
}

typedef struct {
    str name;
    datum value;
    const char *type;                /* as the file declares it: "u32", "string", "f32[]" */
    const struct gguf_array *unread; /* where a DATUM_UNREAD_ARRAY is */
} file_key;

/* What a reader may reuse from one file to the next. */
typedef struct {
    arena *arena;
    cursor cursor;
    tensor_list tensors;
} reader_scratch;

typedef struct {
    const char *name;
    bool (*recognizes)(str start); /* given up to SNIFF_BYTES */

    /* Fills `out` from the scratch cursor, which covers the file. The tensors go to scratch->tensors, in
     * on-disk order. False if there is nothing to show: then a defect, or the cursor, says why. */
    bool (*read)(container *out, reader_scratch *scratch, const defect_log *log);
} file_format;

#define SNIFF_BYTES 512

struct container {
    const store_file *file;
    const file_format *format; /* NULL if the file is of none */
    bool readable;             /* if not, the last defect says what the file is instead */
    bool big_endian;
    uint32_t version;
    uint64_t alignment;
    uint64_t header_bytes;   /* where the values begin */
    uint64_t expected_bytes; /* the length that the header calls for */
    LIST(file_key) keys;
    const tensor *tensors;
    size_t tensor_count;
    defect_list defects;
};

reader_scratch reader_scratch_make(arena *a);

/* Tells the format by content, and reads the header. It fails only if the store does. */
assay_status container_read(arena *a, reader_scratch *scratch, const store_file *file, container *out,
                            assay_error *err);

const file_key *container_key(const container *c, const char *name); /* NULL if absent */

#endif
