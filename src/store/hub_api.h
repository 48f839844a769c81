/* What the Hub says of a repository: the commit that a revision names, its files, and why it refuses. */
#ifndef ASSAY_STORE_HUB_API_H
#define ASSAY_STORE_HUB_API_H

#include "base/map.h"
#include "store/hub_name.h"
#include "store/remote.h"

typedef struct {
    file_facts facts;
    bool is_folder;
    store_listing entries; /* of a folder */
} hub_node;

typedef struct {
    remote_store remote; /* its client's home is the endpoint */
    hub_name name;
    const char *commit;
    name_map paths;
    LIST(hub_node) nodes; /* numbered as `paths`; the first is the root */
    store *blobs;         /* in the cache; may be NULL */
    bool is_down;         /* the last failure was an outage, not a refusal */
} hub_store;

/* Fills in the commit, and the nodes of all that is in or beside name.path. */
assay_status hub_read_tree(arena *a, hub_store *s, assay_error *err);

assay_status hub_explain(const remote_store *remote, arena *a, const char *subject, const http_reply *refusal,
                         assay_error *err);

#endif
