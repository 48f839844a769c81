#include "server/models.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"

#define KEPT_MODELS 4

typedef struct {
    char *key;          /* NULL if the slot is empty */
    assay_model *model; /* NULL while it is being opened */
    unsigned users;
    uint64_t last_use;
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;
static slot slots[KEPT_MODELS];
static uint64_t uses;

static void empty(slot *s) {
    free(s->key);
    assay_model_free(s->model);
    *s = (slot){0};
}

static slot *find(const char *key) {
    for (slot *s = slots; s < slots + KEPT_MODELS; s++)
        if (s->key && strcmp(s->key, key) == 0)
            return s;
    return NULL;
}

/* The slot that has gone unused the longest, emptied and given to `key`; NULL if all are in use. */
static slot *claim(const char *key) {
    slot *oldest = NULL;
    for (slot *s = slots; s < slots + KEPT_MODELS; s++)
        if (s->users == 0 && (!oldest || s->last_use < oldest->last_use))
            oldest = s;
    if (!oldest)
        return NULL;
    empty(oldest);
    oldest->key = strdup(key);
    return oldest->key ? oldest : NULL;
}

/* A slot that holds the model, or one that the caller must fill; NULL if there is no room. */
static slot *reserve(const char *key) {
    pthread_mutex_lock(&lock);
    slot *s;
    while ((s = find(key)) && !s->model)
        pthread_cond_wait(&opened, &lock);
    s = s ? s : claim(key);
    if (s) {
        s->users++;
        s->last_use = ++uses;
    }
    pthread_mutex_unlock(&lock);
    return s;
}

assay_status models_take(assay_model **out, const char *key, const char *source, const assay_options *options,
                         assay_error *err) {
    slot *s = key ? reserve(key) : NULL;
    *out = s ? s->model : NULL;
    if (*out)
        return ASSAY_OK;
    assay_status status = assay_model_open(out, source, options, err);
    if (s) {
        pthread_mutex_lock(&lock);
        s->model = *out;
        if (status != ASSAY_OK)
            empty(s);
        pthread_cond_broadcast(&opened);
        pthread_mutex_unlock(&lock);
    }
    return status;
}

void models_give_back(assay_model *model) {
    bool kept = false;
    pthread_mutex_lock(&lock);
    for (slot *s = slots; model && s < slots + KEPT_MODELS; s++) {
        if (s->model == model) {
            s->users--;
            kept = true;
        }
    }
    pthread_mutex_unlock(&lock);
    if (!kept)
        assay_model_free(model);
}

void models_free_all(void) {
    for (slot *s = slots; s < slots + KEPT_MODELS; s++)
        empty(s);
}
