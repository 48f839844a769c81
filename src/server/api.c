#include "server/api.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/jobs.h"
#include "server/models.h"

#define OWN_PARAMETERS "source job visit"

/* Only what is listed can be asked for. No option here names a file to read or write, save `against`, which
 * is confined like a source. */
typedef struct {
    const char *name, *options;
    const char *second; /* the parameter that is its second operand; "other" is a source */
    const char *needs;  /* an option without which the answer would be as large as the weights */
    bool reads_values;
    bool lists; /* its source is a place to look in, not a model, and may be absent */
} endpoint;

static const endpoint endpoints[] = {
    {"info", ""},
    {"tensors", "match moe-only sort group fold roles"},
    {"meta", "match", .second = "key"},
    {"check", "set deep explain ignore against"},
    {"stats", "match histogram sort group roles against", .reads_values = true},
    {"dump", "slice pool", .second = "tensor", .needs = "pool", .reads_values = true},
    {"diff", "match headers", .second = "other", .reads_values = true},
    {"fit", "context cache-type parallel memory working"},
    {"scan", "list", .lists = true},
};

typedef struct {
    const api *api;
    const endpoint *endpoint;
    settings query;
    job job;
    assay_operand operands[2];
    size_t operand_count;
    assay_model *models[2];

    /* Whether any source that is left for the command itself to open was named at start, and any was not. */
    bool opens_named, opens_unnamed;
} call;

static assay_status find_endpoint(const api_request *request, const endpoint **out, assay_error *err) {
    const endpoint *e = endpoints;
    while (strcmp(e->name, request->name) != 0)
        if (++e == endpoints + COUNT_OF(endpoints))
            return FAIL(err, ASSAY_NOT_FOUND, "the server has no command \"%s\"", request->name);
    for (size_t i = 0; i < request->query.count; i++) {
        const char *name = request->query.items[i].name;
        if (!is_listed(name, e->options) && !is_listed(name, SOURCE_OPTIONS " " OWN_PARAMETERS) &&
            !(e->second && strcmp(name, e->second) == 0))
            return FAIL(err, ASSAY_USAGE, "through the server, %s takes no \"%s\"", e->name, name);
    }
    if (e->needs && !settings_value(request->query, e->needs))
        return FAIL(err, ASSAY_USAGE, "through the server, %s needs \"%s\"", e->name, e->needs);
    *out = e;
    return ASSAY_OK;
}

/* Free `*out` even if this fails. */
static assay_status make_options(call *c, settings chosen, bool confine, assay_options **out,
                                 assay_error *err) {
    TRY(assay_options_create(out, err));
    assay_options_on_progress(*out, job_on_progress, &c->job);
    TRY(settings_pass(c->api->settings, STARTUP_OPTIONS, *out, err));
    TRY(settings_pass(chosen, SOURCE_OPTIONS, *out, err));
    return assay_options_set(*out, "confine", confine ? "true" : "false", err);
}

/* NULL for a model that is not to be kept; else for the caller to free. */
static char *key_of(const call *c, const char *source, settings chosen) {
    const char *visit = settings_value(c->query, "visit");
    if (!visit || access(source, F_OK) == 0 || strncmp(source, "ollama:", strlen("ollama:")) == 0)
        return NULL;
    const char *parts[] = {visit, source, settings_value(chosen, "revision"),
                           settings_value(chosen, "variant"), settings_value(chosen, "single")};
    text key = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text_put_json_string(&key, parts[i] ? parts[i] : "");
    if (key.failed)
        free(key.data);
    return key.failed ? NULL : key.data;
}

/* Each source is opened apart, since one may have been named at start and the other not. */
static assay_status add_source(call *c, const char *source, settings chosen, assay_error *err) {
    bool confine = !reach_covers(&c->api->reach, &source);
    assay_model **model = &c->models[c->operand_count];
    assay_status status = ASSAY_OK;
    if (!c->endpoint->lists) {
        assay_options *options;
        char *key = key_of(c, source, chosen);
        status = make_options(c, chosen, confine, &options, err);
        status = status == ASSAY_OK ? models_take(model, key, source, options, err) : status;
        assay_options_free(options);
        free(key);
    }
    c->operands[c->operand_count++] = (assay_operand){source, *model};
    c->opens_named |= !*model && !confine;
    c->opens_unnamed |= !*model && confine;
    return status == ASSAY_DAMAGED ? ASSAY_OK : status; /* `check` has findings on what does not open */
}

static assay_status add_operands(call *c, assay_error *err) {
    const char *source = settings_value(c->query, "source"), *name = c->endpoint->second;
    const char *second = name ? settings_value(c->query, name) : NULL;
    if (!source)
        return c->endpoint->lists ? ASSAY_OK : FAIL(err, ASSAY_USAGE, "%s needs a source", c->endpoint->name);
    TRY(add_source(c, source, c->query, err));
    if (second && strcmp(name, "other") == 0)
        return add_source(c, second, (settings){0}, err);
    if (second)
        c->operands[c->operand_count++].text = second;
    return ASSAY_OK;
}

static assay_status make_command_options(call *c, assay_options **out, assay_error *err) {
    const char *against = settings_value(c->query, "against");
    if (against)
        *(reach_covers(&c->api->reach, &against) ? &c->opens_named : &c->opens_unnamed) = true;
    TRY(make_options(c, c->query, c->opens_unnamed || !c->opens_named, out, err));
    TRY(settings_pass(c->query, c->endpoint->options, *out, err));
    return against ? assay_options_set(*out, "against", against, err) : ASSAY_OK;
}

static assay_status run(call *c, text *out, assay_error *err) {
    assay_options *options = NULL;
    assay_result *result = NULL;
    assay_status status = add_operands(c, err);
    if (status == ASSAY_OK)
        status = make_command_options(c, &options, err);
    if (status == ASSAY_OK)
        status = assay_run(&result, c->endpoint->name, c->operands, c->operand_count, options, err);
    if (status == ASSAY_OK)
        status = text_set_result(out, result, err);
    assay_result_free(result);
    assay_options_free(options);
    for (size_t i = 0; i < COUNT_OF(c->models); i++)
        models_give_back(c->models[i]);
    return status;
}

static assay_status run_in_turn(const api *a, const api_request *request, text *out, assay_error *err) {
    call c = {.api = a, .query = request->query};
    TRY(find_endpoint(request, &c.endpoint, err));
    c.job = (job){.name = settings_value(c.query, "job"),
                  .socket = request->socket,
                  .reads_values = c.endpoint->reads_values || settings_flag(c.query, "deep")};
    TRY(job_begin(&c.job, err));
    assay_status status = run(&c, out, err);
    job_end(&c.job);
    return status;
}

assay_status api_answer(const api *a, const api_request *request, text *out, assay_error *err) {
    if (strcmp(request->name, "session") == 0) {
        text_format(out, "{\"version\":\"%s\",\"named\":", assay_version());
        reach_describe(&a->reach, out);
        text_put(out, "}");
    } else if (strcmp(request->name, "progress") == 0) {
        const char *name = settings_value(request->query, "job");
        jobs_describe(name ? name : "", out);
    } else {
        return run_in_turn(a, request, out, err);
    }
    return text_check(out, err);
}
