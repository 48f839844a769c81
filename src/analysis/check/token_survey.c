#include "analysis/check/token_survey.h"

#include "analysis/check/general.h"
#include "model/vocabulary.h"

#define MAX_NAMED 1000 /* tokens in each list */

/* Marks of the texts seen so far: a third of the memory of a name_map, and no copies. */
typedef struct {
    uint32_t *slots;
    size_t size, room;
    name_map suspects; /* texts whose mark had been seen: repeats, or very rarely chance */
} repeat_filter;

typedef struct {
    arena *arena;
    token_survey *survey;
    repeat_filter filter;
    size_t unfound;
    uint64_t *first_ids; /* of the suspects, plus one */
} surveyor;

bool token_is_placeholder(str text) {
    static const char *const media[] = {"image", "img", "vision", "video", "audio"};
    for (size_t i = 0; i < COUNT_OF(media); i++)
        if (str_starts(text, "<") && str_contains(text, media[i]))
            return true;
    return false;
}

static void filter_add(arena *a, repeat_filter *f, str text) {
    uint64_t hash = name_hash(text);
    uint32_t mark = (uint32_t)hash | 1;
    size_t at = (size_t)((hash >> 32) * f->size >> 32);
    while (f->slots[at] != 0 && f->slots[at] != mark)
        at = at + 1 == f->size ? 0 : at + 1;
    if (f->slots[at] == mark)
        map_add(a, &f->suspects, str_copy(a, text));
    f->slots[at] = mark;
    f->room--;
}

/* Added tokens come first. Where they reach the upper half of the rows they follow the learnt vocabulary, and
 * so already tell its length. */
static bool knows_enough(const surveyor *s) {
    const token_survey *survey = s->survey;
    return !survey->thorough && !s->filter.slots && s->unfound == 0 &&
           (survey->rows == UNKNOWN_COUNT || survey->length > survey->rows / 2);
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
        if (sought->id == UNKNOWN_COUNT && str_equal(sought->text, t->text)) {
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
    size_t at = map_find(&s->filter.suspects, t->text);
    if (at != NOT_FOUND && s->first_ids[at] == 0)
        s->first_ids[at] = t->id + 1;
    else if (at != NOT_FOUND)
        PUSH(s->arena, s->survey->repeated,
             str_format(s->arena, "%.*s (%" PRIu64 " and %" PRIu64 ")", STR_ARG(t->text),
                        s->first_ids[at] - 1, t->id));
    return s->survey->repeated.count < MAX_NAMED;
}

/* A scan stops before the merges, which are most of tokenizer.json: its last bytes show if it was cut short.
 */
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
        size_t count = tokens->value.count, size = count + count / 2 + 1;
        s.filter = (repeat_filter){NEW_ARRAY(a, uint32_t, size), size, count};
    }
    TRY(vocabulary_scan(a, m, visit, &s, &survey->defects, err));
    if (s.filter.suspects.names.count > 0) {
        s.first_ids = NEW_ARRAY(a, uint64_t, s.filter.suspects.names.count);
        TRY(vocabulary_scan(a, m, confirm_repeat, &s, &survey->defects, err));
    }
    return check_file_is_whole(a, m, survey, err);
}
