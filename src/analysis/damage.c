#include "analysis/damage.h"

#include "base/sort.h"
#include "format/gguf_values.h"

typedef struct {
    damage damage;
    const defect *first;
    size_t count;
    name_map files;
} cause;

typedef LIST(cause) cause_list;

/* Beyond this many different messages of one rule, the rest join the last. */
#define MAX_CAUSES_PER_RULE 8

/* Defects of one rule are one cause, unless each is about a thing of its own: a key, or a document. */
static bool stands_apart(const defect *d) {
    return d->rule == &rule_unreadable_json || (d->rule == &rule_gguf_refused && !d->tensor.data);
}

static cause *cause_for(arena *a, cause_list *causes, const defect *d) {
    cause *last = NULL;
    size_t of_rule = 0;
    for (size_t i = 0; i < causes->count; i++) {
        if (causes->items[i].first->rule != d->rule)
            continue;
        last = &causes->items[i];
        of_rule++;
        if (stands_apart(d) ? str_equal(d->message, last->first->message) : !stands_apart(last->first))
            return last;
    }
    if (of_rule >= MAX_CAUSES_PER_RULE)
        return last;
    PUSH(a, *causes, (cause){{d->rule, severity_name(d->rule->severity), d->rule->id}, .first = d});
    return &causes->items[causes->count - 1];
}

static void gather(arena *a, cause_list *causes, const defect_list *defects, severity least) {
    for (size_t i = 0; i < defects->count; i++) {
        const defect *d = &defects->items[i];
        if (d->rule->severity < least)
            continue;
        cause *c = cause_for(a, causes, d);
        c->count++;
        if (d->file)
            map_add(a, &c->files, str_of(d->file));
        if (d->tensor.data)
            PUSH(a, c->damage.tensors, d->tensor);
    }
}

static str message_of(arena *a, const cause *c) {
    builder b = {.arena = a};
    const str_list *files = &c->files.names;
    put(&b, defect_text(a, c->first));
    if (files->count > 1) {
        put_c(&b, ". Likewise ");
        put_some(&b, files->items + 1, files->count - 1, 3);
    } else if (c->count > 1) {
        put_format(&b, ". %s more like it", worded(a, put_grouped, c->count - 1));
    }
    return builder_str(&b);
}

static int worst_first(const void *a, const void *b, const void *unused) {
    (void)unused;
    return (int)((const damage *)b)->rule->severity - (int)((const damage *)a)->rule->severity;
}

static damage_list damage_from(arena *a, const cause_list *causes) {
    damage_list all = {0};
    for (size_t i = 0; i < causes->count; i++) {
        cause *c = &causes->items[i];
        c->damage.message = message_of(a, c);
        c->damage.files = c->files.names;
        PUSH(a, all, c->damage);
    }
    sort_stable(a, all.items, all.count, sizeof *all.items, worst_first, NULL);
    return all;
}

damage_list damage_of(arena *a, const model *m, severity least) {
    cause_list causes = {0};
    gather(a, &causes, &m->defects, least);
    gather(a, &causes, &m->weights.defects, least);
    return damage_from(a, &causes);
}

damage_list damage_among(arena *a, const defect_list *defects) {
    cause_list causes = {0};
    gather(a, &causes, defects, SEVERITY_NOTE);
    return damage_from(a, &causes);
}
