#include "analysis/updates.h"

#include <math.h>

#include "analysis/measure.h"
#include "analysis/update_norm.h"
#include "base/checked.h"
#include "base/pool.h"
#include "base/progress.h"
#include "codec/isa.h"

typedef struct {
    update *updates;
    norm_worker **workers;
} job;

static uint64_t pair_bytes(const lora_pair *pair) {
    return count_add(weight_bytes(pair->a.weight), weight_bytes(pair->b.weight));
}

static assay_status measure_one(void *context, size_t task, size_t worker, assay_error *err) {
    const job *j = context;
    update *u = &j->updates[task];
    if (u->unmeasured)
        return ASSAY_OK;
    double norm;
    TRY(pair_measure(j->workers[worker], u->pair, &u->scale, &norm, err));
    double entries = (double)u->experts * (double)u->pair->a.length * (double)u->pair->b.length;
    u->l2 = (maybe_real){u->scale.known ? fabs(u->scale.value) * norm : norm, true};
    u->rms = (maybe_real){u->l2.value / sqrt(entries), true};
    progress_add(pair_bytes(u->pair));
    return ASSAY_OK;
}

static assay_status measure_all(arena *a, update_list *updates, uint64_t threads, assay_error *err) {
    store *s = NULL;
    uint64_t bytes = 0, download = 0;
    for (size_t i = 0; i < updates->count; i++) {
        if (updates->items[i].unmeasured)
            continue;
        const weight *down = updates->items[i].pair->a.weight, *up = updates->items[i].pair->b.weight;
        s = down->data->container->file->store;
        bytes = count_add(bytes, pair_bytes(updates->items[i].pair));
        download = count_add(download, count_add(weight_download_bytes(down, READ_IN_ORDER),
                                                 weight_download_bytes(up, READ_IN_ORDER)));
    }
    if (!s)
        return ASSAY_OK;
    TRY(isa_check_environment(err));
    TRY(store_admit(s, download, err));
    progress_begin("measuring updates", bytes);
    arena *scratch = arena_child(a);
    size_t workers = store_workers(s, threads, updates->count);
    job j = {updates->items, NEW_ARRAY(scratch, norm_worker *, workers)};
    for (size_t i = 0; i < workers; i++)
        j.workers[i] = norm_worker_make(arena_child(scratch));
    assay_status status = pool_run(measure_one, &j, updates->count, workers, err);
    arena_free(scratch);
    return status;
}

/* Only the weights that are adapted are read. */
static assay_status relate_to_base(arena *a, const adapter *lora, const model *base, update_list *updates,
                                   uint64_t threads, assay_error *err) {
    const base_match *matches = adapter_match(a, lora, base);
    LIST(measured) weights = {0};
    LIST(update *) owners = {0};
    EACH (update, u, *updates) {
        const weight *w = matches[u->pair - lora->pairs.items].weight;
        if (w && !u->unmeasured && pair_fits(u->pair, w->shape)) {
            PUSH(a, weights, (measured){w});
            PUSH(a, owners, u);
        }
    }
    TRY(measure_weights(a, weights.items, weights.count, &(measure_options){threads}, err));
    for (size_t i = 0; i < owners.count; i++) {
        update *u = owners.items[i];
        u->base_l2 = (maybe_real){moments_l2(&weights.items[i].moments), !weights.items[i].undecodable};
        if (u->base_l2.known && u->base_l2.value > 0)
            u->relative = (maybe_real){u->l2.value / u->base_l2.value, true};
    }
    return ASSAY_OK;
}

static bool is_separator(char c) {
    return c == '.' || c == '_'; /* kohya writes underscores for dots */
}

/* The layer is the first number in the name, and the role follows the last that has more after it. */
static void place_update(update *u) {
    str name = u->name;
    for (size_t start = 0, end = 0; end < name.size; end++) {
        uint64_t number;
        if (!is_separator(name.data[end]))
            continue;
        if (str_to_count(str_drop(str_take(name, end), start), &number)) {
            u->layer = u->layer_name.data ? u->layer : number;
            u->layer_name = u->layer_name.data ? u->layer_name : str_take(name, end);
            u->role = str_drop(name, end + 1);
        }
        start = end + 1;
    }
}

static update update_of(const lora_pair *pair) {
    bool whole = pair->state == PAIR_WHOLE;
    update u = {pair,
                pair->module,
                UNKNOWN_COUNT,
                .role = pair->module,
                .rank = whole ? pair->rank : UNKNOWN_COUNT,
                .experts = whole ? pair->experts : UNKNOWN_COUNT,
                .unmeasured = pair_unmeasurable(pair)};
    place_update(&u);
    return u;
}

/* A pattern may be meant for the module or for the tensors that `stats` lists beside it. */
static bool is_wanted(const char *match, const lora_pair *pair) {
    return !match || glob_matches(match, pair->module) ||
           (pair->a.weight && glob_matches(match, pair->a.weight->name)) ||
           (pair->b.weight && glob_matches(match, pair->b.weight->name));
}

assay_status updates_measure(arena *a, const adapter *lora, const model *base, const char *match,
                             uint64_t threads, update_list *out, assay_error *err) {
    *out = (update_list){0};
    for (size_t i = 0; i < lora->pairs.count; i++)
        if (is_wanted(match, &lora->pairs.items[i]))
            PUSH(a, *out, update_of(&lora->pairs.items[i]));
    TRY(measure_all(a, out, threads, err));
    return base && out->count > 0 ? relate_to_base(a, lora, base, out, threads, err) : ASSAY_OK;
}
