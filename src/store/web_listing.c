#include "store/web_listing.h"

#include "base/builder.h"
#include "base/json.h"
#include "base/map.h"
#include "base/pool.h"
#include "store/names.h"
#include "store/url.h"

#define MAX_PAGE_BYTES (8 * MIB)
#define MAX_GUESSED_SHARDS 2000

/* clang-format off */
static const char *const usual_names[] = {
    "config.json", "adapter_config.json", "model_index.json", "params.json", "generation_config.json",
    "hf_quant_config.json", "quantize_config.json", "quant_config.json", "recipe.yaml", "README.md",
    "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.json",
    "chat_template.jinja", "preprocessor_config.json", "processor_config.json",
    "tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt", "merges.txt", "tekken.json",
    "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json",
    "diffusion_pytorch_model.safetensors", "diffusion_pytorch_model.safetensors.index.json",
    "diffusion_pytorch_model.bin", "consolidated.safetensors", "consolidated.safetensors.index.json",
    "adapter_model.safetensors", "adapter_model.bin", "adapters.safetensors",
};
/* clang-format on */

/* ---- The server's own page ---- */

/* As Apache, nginx, lighttpd and Python's http.server title theirs. */
static bool is_listing_page(str page) {
    return str_contains(page, "<title>Index of ") || str_contains(page, "<title>Directory listing for ");
}

/* Apache leaves "&" in a link, so it is then escaped as HTML. All else is escaped as a URL. */
static str name_in_link(arena *a, str link) {
    builder b = {.arena = a};
    for (size_t at; (at = str_find(link, STR("&amp;"))) != NOT_FOUND;
         link = str_drop(link, at + strlen("&amp;")))
        put(&b, str_take(link, at + 1));
    put(&b, link);
    return url_decode(a, builder_str(&b));
}

static void add_links(arena *a, str page, store_listing *out) {
    name_map seen = {0};
    for (size_t at; (at = str_find(page, STR("href=\""))) != NOT_FOUND;) {
        page = str_drop(page, at + strlen("href=\""));
        str link = take_until(&page, "\""), rest = link;
        str_cut_prefix(&link, "./");
        take_until(&rest, "?#");
        bool is_folder = str_cut_suffix(&link, "/");
        str name = name_in_link(a, link);
        if (rest.size == 0 && name_stays_inside(name) && !str_contains(name, "/") &&
            map_add(a, &seen, name) == out->count)
            PUSH(a, *out, (store_entry){name, is_folder, UNKNOWN_COUNT});
    }
}

static assay_status read_page(remote_store *s, arena *a, const char *folder, store_listing *out, bool *found,
                              assay_error *err) {
    arena *scratch = arena_child(a);
    const char *name = folder[0] != '\0' ? str_format(scratch, "%s/", folder).data : "";
    http_request request = {HTTP_RANGE, remote_url(s, scratch, name),
                            path_join(scratch, s->store.location, folder), .size = MAX_PAGE_BYTES,
                            .out = arena_alloc_unzeroed(scratch, MAX_PAGE_BYTES, 1)};
    http_reply reply;
    TRY(http_send(&s->client, scratch, &request, &reply, err));
    str page = {request.out, reply.received};
    *found = reply.ok && page.size < MAX_PAGE_BYTES && is_listing_page(page);
    if (*found)
        add_links(a, page, out);
    arena_free(scratch);
    return ASSAY_OK;
}

/* ---- Guessing ---- */

assay_status web_open(store *base, arena *a, const char *name, store_file **out, assay_error *err) {
    http_reply reply;
    assay_status status = remote_open_unlisted((remote_store *)base, a, name, out, &reply, err);
    bool is_page = str_starts(header_value(reply.headers, "Content-Type"), "text/html");
    if (status == ASSAY_UNREACHABLE && !http_is_outage(&reply) && (reply.status / 100 == 4 || is_page))
        return err->status = ASSAY_NOT_FOUND;
    return status;
}

typedef struct {
    remote_store *store;
    const char *folder;
    const str *names;
    uint64_t *sizes; /* UNKNOWN_COUNT for those that are not there */
    arena **scratch; /* for each worker */
} guesses;

/* Some servers answer every unknown name with their front page. The first bytes are here already. */
static bool is_web_page(arena *a, const store_file *file) {
    str start;
    assay_error unused;
    return store_read_start(file, a, strlen("<!doctype"), &start, &unused) == ASSAY_OK &&
           (str_is_caseless(start, "<!doctype") ||
            str_is_caseless(str_take(start, strlen("<html")), "<html"));
}

static assay_status try_guess(void *context, size_t task, size_t worker, assay_error *err) {
    const guesses *g = context;
    arena *a = arena_child(g->scratch[worker]);
    store_file *file;
    assay_status status =
        web_open(&g->store->store, a, path_join(a, g->folder, g->names[task].data), &file, err);
    g->sizes[task] = status == ASSAY_OK && !is_web_page(a, file) ? file->size : UNKNOWN_COUNT;
    arena_free(a);
    return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
}

/* A shard's name gives those of the other shards, and of their index. */
static void guess_siblings(arena *a, name_map *names, str known) {
    shard_marker marker = shard_marker_of(known);
    map_add(a, names, known);
    if (marker.count == 0)
        return;
    for (uint64_t number = 0; number <= MIN_OF(marker.count, MAX_GUESSED_SHARDS); number++)
        map_add(a, names, shard_sibling(a, known, &marker, number));
    str stem = str_take(known, (size_t)(marker.digits.data - known.data) - 1);
    if (!is_gguf_name(known))
        map_add(a, names,
                str_format(a, "%.*s.%s.index.json", STR_ARG(stem), str_after_last(known, '.').data));
}

/* A pipeline's components are the folders that its index names. */
static assay_status add_components(remote_store *s, arena *a, const char *folder, store_listing *out,
                                   assay_error *err) {
    const store_file *file;
    str text;
    TRY(store_open(&s->store, a, path_join(a, folder, "model_index.json"), &file, err));
    TRY(store_read_start(file, a, MIB, &text, err));
    const datum *index = json_parse(a, text);
    for (size_t i = 0; i < datum_member_count(index); i++)
        if (datum_is(datum_at(&index->members[i].value, 0), DATUM_STRING) &&
            name_stays_inside(index->members[i].key))
            PUSH(a, *out, (store_entry){index->members[i].key, .is_folder = true});
    return ASSAY_OK;
}

/* Adds those that are there, of the names from `first` on. */
static assay_status try_names(remote_store *s, arena *a, const char *folder, const name_map *names,
                              size_t first, store_listing *out, assay_error *err) {
    size_t count = names->names.count - first, workers = store_workers(&s->store, 0, count);
    if (count == 0)
        return ASSAY_OK;
    guesses g = {s, folder, names->names.items + first, NEW_ARRAY(a, uint64_t, count),
                 NEW_ARRAY(a, arena *, workers)};
    for (size_t i = 0; i < workers; i++)
        g.scratch[i] = arena_child(a);
    TRY(pool_run(try_guess, &g, count, workers, err));
    for (size_t i = 0; i < count; i++)
        if (g.sizes[i] != UNKNOWN_COUNT)
            PUSH(a, *out, (store_entry){g.names[i], .size = g.sizes[i]});
    return ASSAY_OK;
}

/* The first shard that an index names tells the others. Whatever is wrong with the index shows later. */
static assay_status guess_from_index(remote_store *s, arena *a, const char *index, name_map *names,
                                     assay_error *err) {
    const store_file *file;
    TRY(store_open(&s->store, a, index, &file, err));
    cursor c = cursor_make(a, err);
    store_cursor(&c, file, 0, file->size);
    json_reader j = json_begin(&c, JSON_PYTHON);
    for (json_enter(&j, '{'); json_member(&j) && !str_is(j.key, "weight_map");)
        json_skip(&j);
    json_enter(&j, '{');
    str shard = json_member(&j) ? json_string(&j) : (str){0};
    if (name_stays_inside(shard) && !str_contains(shard, "/"))
        guess_siblings(a, names, str_copy(a, shard));
    return c.state == CURSOR_UNREADABLE ? err->status : ASSAY_OK;
}

static assay_status guess(remote_store *s, arena *a, const char *folder, const char *known,
                          store_listing *out, assay_error *err) {
    name_map names = {0};
    if (known)
        guess_siblings(a, &names, str_of(known));
    for (size_t i = 0; i < COUNT_OF(usual_names) && !is_gguf_name(str_of(known)); i++)
        map_add(a, &names, str_of(usual_names[i]));
    TRY(try_names(s, a, folder, &names, 0, out, err));
    size_t asked = names.names.count;
    for (size_t i = 0; i < out->count; i++)
        if (str_ends(out->items[i].name, ".index.json"))
            TRY(guess_from_index(s, a, path_join(a, folder, out->items[i].name.data), &names, err));
    TRY(try_names(s, a, folder, &names, asked, out, err));
    return listing_has(out, "model_index.json") ? add_components(s, a, folder, out, err) : ASSAY_OK;
}

assay_status web_list_folder(remote_store *s, arena *a, const char *folder, const char *known,
                             store_listing *out, assay_error *err) {
    bool has_page = false;
    assay_status status = read_page(s, a, folder, out, &has_page, err);
    if (ends_the_call(status) || (status != ASSAY_OK && !known)) /* a file can do without its folder's page */
        return status;
    return has_page ? ASSAY_OK : guess(s, a, folder, known, out, err);
}
