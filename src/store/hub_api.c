#include "store/hub_api.h"

#include "base/json.h"
#include "store/names.h"
#include "store/records.h"
#include "store/url.h"

#define MAX_PAGE_BYTES (16 * MIB)
#define MAX_PAGES 200
#define MAX_NODES 200000
#define MAX_PATH_BYTES 1024

#define LOG_IN "set HF_TOKEN or run `hf auth login`"

static assay_status explain_access(const hub_store *s, arena *a, str code, assay_error *err) {
    const char *repository = hub_repository(a, &s->name), *token = s->remote.client.token;
    const char *page = path_join(a, url_shown(a, str_of(s->remote.client.home)), repository);
    if (str_is(code, "GatedRepo"))
        return FAIL(err, ASSAY_UNREACHABLE, "%s is gated%s. Ask for access at %s%s", repository,
                    token ? ", and the token's account may not read it" : "", page,
                    token ? "" : ", then " LOG_IN);
    return FAIL(err, ASSAY_NOT_FOUND, "there is no repository %s, or it is private. Check the name; %s", page,
                token ? "the token in use gives no access to one" : "for a private one, " LOG_IN);
}

assay_status hub_explain(const remote_store *remote, arena *a, const char *subject, const http_reply *refusal,
                         assay_error *err) {
    const hub_store *s = (const hub_store *)remote;
    if (!url_same_origin(str_of(refusal->url), str_of(remote->client.home)))
        return http_fail(a, subject, refusal, err);
    str code = header_value(refusal->headers, "X-Error-Code");
    str message = header_value(refusal->headers, "X-Error-Message");
    if (str_is(code, "RevisionNotFound"))
        return FAIL(err, ASSAY_NOT_FOUND, "%s has no branch, tag or commit \"%s\". Leave it out to read main",
                    s->name.id, s->name.revision);
    if (refusal->status == 401 && remote->client.token && code.size == 0)
        return FAIL(
            err, ASSAY_UNREACHABLE,
            "%s: the Hub does not accept the token. `hf auth whoami` renews a login that has expired; "
            "otherwise make a new token, then " LOG_IN,
            s->name.id);
    if (str_is(code, "GatedRepo") || str_is(code, "RepoNotFound") || refusal->status == 401)
        return explain_access(s, a, code, err);
    assay_status status = http_fail(a, subject, refusal, err);
    if (refusal->status == 429 && !remote->client.token)
        return FAIL(err, status, "%s. The limit is higher with a token: " LOG_IN, err->message);
    bool may_quote =
        message.size > 0 && !(remote->client.token && str_contains(message, remote->client.token));
    return may_quote ? FAIL(err, status, "%s. The Hub says: %.*s", err->message, STR_ARG(message)) : status;
}

typedef struct {
    const datum *value;
    const char *next; /* the URL of the next page; NULL on the last */
    bool is_absent;   /* the folder that was asked for */
} page;

/* Link: <URL>; rel="next", among others. */
static const char *next_page(arena *a, str headers) {
    for (str rest = header_value(headers, "Link"), link, url; rest.data && str_split(&rest, '<', &link);)
        if (str_split(&link, '>', &url) && link.data && str_contains(link, "rel=\"next\""))
            return str_copy(a, url).data;
    return NULL;
}

static assay_status fail_as_no_hub(const hub_store *s, arena *a, assay_error *err) {
    return FAIL(err, ASSAY_UNREACHABLE,
                "%s: %s does not answer as the Hub does. Check HF_ENDPOINT and any proxy", s->name.id,
                url_shown(a, str_of(s->remote.client.home)));
}

static assay_status read_page(hub_store *s, arena *a, const char *url, page *out, assay_error *err) {
    http_request request = {HTTP_DOCUMENT, url, s->name.id, .size = MAX_PAGE_BYTES,
                            .out = arena_alloc_unzeroed(a, MAX_PAGE_BYTES, 1)};
    http_reply reply;
    assay_status status = http_send(&s->remote.client, a, &request, &reply, err);
    s->is_down = !ends_the_call(status) && http_is_outage(&reply);
    TRY(status);
    *out = (page){.is_absent = str_is(header_value(reply.headers, "X-Error-Code"), "EntryNotFound")};
    if (reply.status == 404 &&
        !header_value(reply.headers, "X-Error-Code").data) /* a mirror gives no reason */
        return FAIL(err, ASSAY_NOT_FOUND, "%s has no repository %s with a revision \"%s\". Check both names",
                    url_shown(a, str_of(s->remote.client.home)), s->name.id, s->name.revision);
    if (!reply.ok)
        return out->is_absent ? ASSAY_OK : hub_explain(&s->remote, a, request.subject, &reply, err);
    out->value = json_parse(a, (str){request.out, reply.received});
    out->next = next_page(a, reply.headers);
    return ASSAY_OK;
}

static const char *api_url(const hub_store *s, arena *a, const char *question, const char *revision) {
    return str_format(a, "%s/api/%s/%s/%s/%s", s->remote.client.home, s->name.kind, s->name.id, question,
                      url_encode_segment(a, str_of(revision)))
        .data;
}

static assay_status read_commit(arena *a, hub_store *s, assay_error *err) {
    s->commit = s->name.revision;
    if (is_hex(str_of(s->commit), GIT_ID_DIGITS))
        return ASSAY_OK;
    arena *scratch = arena_child(a);
    page info;
    TRY(read_page(s, scratch, api_url(s, scratch, "revision", s->name.revision), &info, err));
    str commit = datum_string(datum_get(info.value, "sha"));
    if (!is_hex(commit, GIT_ID_DIGITS))
        return fail_as_no_hub(s, a, err);
    s->commit = str_copy(a, commit).data;
    arena_free(scratch);
    return ASSAY_OK;
}

/* Folders are made from the paths of their files, because not every mirror lists them. */
static size_t add_node(arena *a, hub_store *s, str path, hub_node node) {
    size_t at = map_find(&s->paths, path);
    if (at != NOT_FOUND)
        return at;
    path = str_copy(a, path);
    if (path.size > 0) {
        size_t parent = add_node(a, s, parent_of(path), (hub_node){.is_folder = true});
        store_entry entry = {str_after_last(path, '/'), node.is_folder, node.facts.size};
        PUSH(a, s->nodes.items[parent].entries, entry);
    }
    PUSH(a, s->nodes, node);
    return map_add(a, &s->paths, path);
}

static void add_file(arena *a, hub_store *s, const datum *entry) {
    const datum *large = datum_get(entry, "lfs");
    str path = datum_string(datum_get(entry, "path"));
    file_facts facts = {datum_count_or(datum_get(entry, "size"), UNKNOWN_COUNT),
                        .is_elsewhere = datum_is_set(large)};
    if (!str_is(datum_string(datum_get(entry, "type")), "file") || !name_stays_inside(path) ||
        path.size > MAX_PATH_BYTES || facts.size == UNKNOWN_COUNT)
        return;
    /* The Hub masks the digests of a gated repository that may be listed but not read. */
    str digest = datum_string(datum_get(facts.is_elsewhere ? large : entry, "oid"));
    if (is_hex(digest, facts.is_elsewhere ? SHA256_DIGITS : GIT_ID_DIGITS))
        facts.digest = str_copy(a, digest);
    add_node(a, s, path, (hub_node){.facts = facts});
}

assay_status hub_read_tree(arena *a, hub_store *s, assay_error *err) {
    TRY(read_commit(a, s, err));
    add_node(a, s, STR(""), (hub_node){.is_folder = true});
    const char *folder = url_encode_segment(a, parent_of(str_of(s->name.path)));
    const char *url =
        str_format(a, "%s?recursive=true", path_join(a, api_url(s, a, "tree", s->commit), folder)).data;
    for (size_t pages = 0; url; pages++) {
        if (pages == MAX_PAGES || s->nodes.count > MAX_NODES)
            return FAIL(err, ASSAY_UNREACHABLE,
                        "%s: it has more than the limit of 200,000 files, or 200 pages of them", s->name.id);
        arena *scratch = arena_child(a);
        page p;
        TRY(read_page(s, scratch, url, &p, err));
        if ((!p.is_absent && !datum_is(p.value, DATUM_ARRAY)) ||
            (p.next && !url_may_lead_to(str_of(url), str_of(p.next))))
            return fail_as_no_hub(s, a, err);
        for (size_t i = 0; i < datum_item_count(p.value); i++)
            add_file(a, s, &p.value->items[i]);
        url = p.next ? str_copy(a, str_of(p.next)).data : NULL;
        arena_free(scratch);
    }
    return ASSAY_OK;
}
