#include "analysis/check/token_survey.h"

#include "analysis/check/general.h"
#include "model/vocabulary.h"

#define MAX_NAMED 1000 /* tokens in each list */

/* A vocabulary this large is read only for a reason: it takes longer than all the rest of a check. */
#define MANY_ROWS 100000

#define BUCKET_MARKS 8

typedef struct {
    uint32_t marks[BUCKET_MARKS];
} bucket;

/* Marks of the texts seen so far: far less memory than a name_map, and no copies. They are entered in
 * batches, so that the waits for memory overlap. */
typedef struct {
    bucket *buckets;
    size_t size, room;
    uint64_t waiting[64];
    size_t waiting_count;
    name_map suspects; /* the bytes of each hash whose mark had been seen: a repeat, or very rarely chance */
} repeat_filter;

typedef struct {
    arena *arena;
    token_survey *survey;
    size_t unfound;
    repeat_filter filter;
    name_map texts;           /* of the suspects */
    LIST(uint64_t) first_ids; /* numbered alike */
} surveyor;

bool token_is_placeholder(str text) {
    static const char *const media[] = {"image", "img", "vision", "video", "audio"};
    for (size_t i = 0; i < COUNT_OF(media); i++)
        if (str_starts(text, "<") && str_contains(text, media[i]))
            return true;
    return false;
}

/* Faulting the table in costs as much as filling it, so a large one is made to just fill one huge page. */
static size_t filter_size(size_t tokens) {
    size_t least = (tokens + tokens * 7 / 8) / BUCKET_MARKS + 1,
           huge_page = (2 * MIB - 4 * KIB) / sizeof(bucket);
    return tokens > MANY_ROWS ? MAX_OF(least, huge_page) : least;
}

static size_t home_bucket(const repeat_filter *f, uint64_t hash) {
    return (size_t)((hash >> 32) * f->size >> 32);
}

/* Returns whether the mark was there already. A bucket is searched whole, which leaves no branch to guess. */
static bool enter_mark(repeat_filter *f, uint64_t hash) {
    uint32_t mark = (uint32_t)hash | 1;
    for (size_t at = home_bucket(f, hash);; at = at + 1 == f->size ? 0 : at + 1) {
        uint32_t *marks = f->buckets[at].marks, used = 0, equal = 0;
        for (size_t i = 0; i < BUCKET_MARKS; i++) {
            used += marks[i] != 0;
            equal += marks[i] == mark;
        }
        if (equal > 0)
            return true;
        if (used < BUCKET_MARKS) {
            marks[used] = mark;
            return false;
        }
    }
}

static void filter_flush(arena *a, repeat_filter *f) {
    for (size_t i = 0; i < f->waiting_count; i++)
        if (enter_mark(f, f->waiting[i]))
            map_add(a, &f->suspects, str_copy(a, (str){(const char *)&f->waiting[i], sizeof(uint64_t)}));
    f->waiting_count = 0;
}

static void filter_add(arena *a, repeat_filter *f, str text) {
    uint64_t hash = f->waiting[f->waiting_count++] = name_hash(text);
    __builtin_prefetch(&f->buckets[home_bucket(f, hash)], 1);
    f->room--;
    if (f->waiting_count == COUNT_OF(f->waiting))
        filter_flush(a, f);
}

/* Added tokens come first. Where they reach the upper half of the rows they follow the learnt vocabulary, and
 * so already tell its length. */
static bool knows_enough(const surveyor *s) {
    const token_survey *survey = s->survey;
    return !survey->thorough && !s->filter.buckets && s->unfound == 0 &&
           (survey->rows > MANY_ROWS || survey->length > survey->rows / 2);
}

static bool visit(void *context, const token *t) {
    surveyor *s = context;
    token_survey *survey = s->survey;
    if (!t->added && !survey->read_learnt && knows_enough(s))
        return false;
    survey->read_learnt |= !t->added;
    survey->length = MAX_OF(survey->length, t->id + 1);
    for (size_t i = 0; s->unfound > 0 && i < survey->sought.count; i++) {
        sought_token *sought = &survey->sought.items[i];
        if (t->text.size > 0 && t->text.data[0] == sought->text.data[0] && sought->id == UNKNOWN_COUNT &&
            str_equal(sought->text, t->text)) {
            sought->id = t->id;
            s->unfound--;
        }
    }
    if (t->id >= survey->rows && survey->rowless.names.count < MAX_NAMED && !token_is_placeholder(t->text))
        map_add(s->arena, &survey->rowless,
                str_format(s->arena, "%.*s (%" PRIu64 ")", STR_ARG(t->text), t->id));
    if (s->filter.room > 0 && t->text.size > 0) /* llama.cpp gives each empty token a name of its own */
        filter_add(s->arena, &s->filter, t->text);
    return true;
}

static bool confirm_repeat(void *context, const token *t) {
    surveyor *s = context;
    uint64_t hash = name_hash(t->text);
    if (map_find(&s->filter.suspects, (str){(const char *)&hash, sizeof hash}) == NOT_FOUND)
        return true;
    size_t at = map_add(s->arena, &s->texts, str_copy(s->arena, t->text));
    if (at >= s->first_ids.count)
        PUSH(s->arena, s->first_ids, t->id);
    else
        PUSH(s->arena, s->survey->repeated,
             str_format(s->arena, "%.*s (%" PRIu64 " and %" PRIu64 ")", STR_ARG(t->text),
                        s->first_ids.items[at], t->id));
    return s->survey->repeated.count < MAX_NAMED;
}

/* A scan stops before the merges, which are most of tokenizer.json: its last bytes show if it was
 * cut short. */
static assay_status check_file_is_whole(arena *a, const model *m, token_survey *survey, assay_error *err) {
    const char *name = vocabulary_file(m);
    const store_file *file;
    if (!str_ends(str_of(name), ".json") || survey->defects.count > 0)
        return ASSAY_OK;
    assay_status status = store_open(m->store, a, path_join(a, m->folder, name), &file, err);
    if (status != ASSAY_OK)
        return status == ASSAY_NOT_FOUND ? ASSAY_OK : status;
    char end[16];
    size_t size = (size_t)MIN_OF(file->size, sizeof end);
    TRY(store_read(file, file->size - size, size, end, err));
    if (!survey->thorough && str_ends(str_trim((str){end, size}), "}"))
        return ASSAY_OK;
    defect_log log = {a, &survey->defects, file->name};
    cursor c = cursor_make(a, err);
    json_reader j = json_file_begin(&c, file, &log);
    json_skip(&j);
    json_end(&j);
    return json_file_end(&j, &log);
}

assay_status survey_tokens(arena *a, const model *m, token_survey *survey, assay_error *err) {
    surveyor s = {a, survey, .unfound = survey->sought.count};
    const file_key *tokens = model_is_gguf(m) ? model_file_key(m, "tokenizer.ggml.tokens") : NULL;
    if (tokens && strcmp(tokens->type, "string[]") == 0) {
        size_t count = tokens->value.count, size = filter_size(count);
        s.filter = (repeat_filter){NEW_ARRAY(a, bucket, size), size, count};
    }
    TRY(vocabulary_scan(a, m, visit, &s, &survey->defects, err));
    filter_flush(a, &s.filter);
    if (s.filter.suspects.names.count > 0)
        TRY(vocabulary_scan(a, m, confirm_repeat, &s, &survey->defects, err));
    return check_file_is_whole(a, m, survey, err);
}
