/* Python's pickles as inert data. Where Python would import a name or make a call, this only records that it
 * would: no name is ever resolved. */
#ifndef ASSAY_FORMAT_PYTORCH_PICKLE_H
#define ASSAY_FORMAT_PYTORCH_PICKLE_H

#include "base/cursor.h"
#include "base/map.h"

typedef enum {
    PICKLED_NONE,
    PICKLED_BOOL,
    PICKLED_INTEGER,
    PICKLED_REAL,
    PICKLED_TEXT,
    PICKLED_GLOBAL,     /* `text` is "module.name" */
    PICKLED_TUPLE,      /* `items` */
    PICKLED_PERSISTENT, /* `items` of the id by which the pickle refers to something outside it */
    PICKLED_OBJECT,     /* a list, dict or set, or what a call would return */
    PICKLED_OPAQUE,     /* not kept: bytes, a very long text, an integer past 64 bits */
    PICKLED_GAP         /* a place in the memo where nothing was stored */
} pickled_kind;

typedef struct pickled pickled;
typedef struct pickled_object pickled_object;

struct pickled {
    pickled_kind kind;
    uint32_t count; /* of bytes in `text`, or of `items` */
    union {
        int64_t integer;
        double real;
        const char *text;
        const pickled *items;
        pickled_object *object;
    };
};

typedef LIST(pickled) pickled_list;

/* Objects may be shared, and may hold themselves. */
struct pickled_object {
    pickled callable, arguments; /* None for a plain list, dict or set */
    pickled state;               /* what __setstate__ would get */
    pickled_list items;
    bool is_mapping;  /* `items` alternate between keys and values */
    bool passed_over; /* for whoever walks the objects */
};

/* Start one with `unpickler u = {.arena = a, .in = c}`. It can read several pickles in a row. */
typedef struct {
    arena *arena;
    cursor *in;
    name_map imports;        /* each "module.name" that Python would import, up to any failure */
    pickled_list persistent; /* each PICKLED_PERSISTENT */
    const char *problem;     /* NULL if the pickle is sound so far, or could not be read: see the cursor */
    bool over_limit;         /* the problem is its size */
    int64_t protocol;        /* 0 for protocols 0 and 1, which don't announce themselves */
    uint64_t spent_bytes;
} unpickler;

/* Reads one pickle of any protocol. None on failure, which stops the cursor. */
pickled unpickle(unpickler *u);

/* Item `index` of a tuple or persistent id; None if there is no such item. */
static inline pickled pickled_at(pickled p, size_t index) {
    bool has_items = p.kind == PICKLED_TUPLE || p.kind == PICKLED_PERSISTENT;
    return has_items && index < p.count ? p.items[index] : (pickled){0};
}

/* The text of a PICKLED_TEXT or PICKLED_GLOBAL, NUL-terminated; absent unless `p` is of that `kind`. */
static inline str pickled_str(pickled p, pickled_kind kind) {
    return p.kind == kind ? (str){p.text, p.count} : (str){0};
}

/* UNKNOWN_COUNT unless it is an integer that is not negative. */
static inline uint64_t pickled_count(pickled p) {
    return p.kind == PICKLED_INTEGER && p.integer >= 0 ? (uint64_t)p.integer : UNKNOWN_COUNT;
}

/* The items of a tuple, list or set. Empty for anything else. */
static inline pickled_list pickled_sequence(pickled p) {
    if (p.kind == PICKLED_TUPLE)
        return (pickled_list){(pickled *)p.items, p.count, 0};
    return p.kind == PICKLED_OBJECT && !p.object->is_mapping ? p.object->items : (pickled_list){0};
}

#endif
