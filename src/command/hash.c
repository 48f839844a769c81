#include "analysis/digests.h"
#include "analysis/verify.h"
#include "command/command.h"

typedef struct {
    digest_options digest;
    bool brief, verify;
    const char *against;
} hash_request;

typedef struct {
    const hash_request *asked;
    const char *source;
    digests digests;
    verification *verification; /* in the place of the digests */
} hash_answer;

static assay_status run_verify(request *q, hash_answer *answer, assay_error *err) {
    const model *m;
    source_place publisher;
    const char *against = answer->asked->against;
    TRY(request_any_model(q, 0, &m, err));
    if (against)
        TRY(source_resolve(q->arena, against, &q->source, &publisher, err));
    verification *v = answer->verification = NEW(q->arena, verification);
    TRY(verify_files(q->arena, m, against ? &publisher : NULL, q->source.threads, v, err));
    bool is_wrong = v->counts[FILE_DIFFERS] + v->counts[FILE_MISSING] > 0;
    q->verdict = is_wrong ? ASSAY_FAILED : v->covers_weights ? ASSAY_PASSED : ASSAY_INCOMPLETE;
    if (q->verdict == ASSAY_INCOMPLETE)
        request_message(q, "%s: the weights were not verified, for want of a record%s", m->source,
                        against ? " under the same file name"
                                : ". Name their repository with --against org/repo");
    return ASSAY_OK;
}

static assay_status run_digests(request *q, hash_answer *answer, assay_error *err) {
    const model *m;
    digest_options options = answer->asked->digest;
    const digests *d = &answer->digests;
    options.threads = q->source.threads;
    options.most_bytes = UNKNOWN_COUNT;
    TRY(request_model(q, 0, &m, err));
    TRY(digest_model(q->arena, m, &options, &answer->digests, err));
    answer->source = m->source;
    if (d->tensors.count == 0 && (m->format || !m->partial))
        return FAIL(err, ASSAY_NOT_FOUND, "%s: it has no tensors%s%s", m->source,
                    options.match ? " that match " : "", options.match ? options.match : "");
    if (d->unreadable_count > 0 || (m->partial && !q->source.single && !options.match)) {
        q->verdict = ASSAY_INCOMPLETE;
        request_message(q, "%s: part of it can't be read, so there is no digest of the model", m->source);
    }
    return ASSAY_OK;
}

static assay_status run(request *q, const void *given, const void **out, assay_error *err) {
    const hash_request *asked = given;
    hash_answer *answer = NEW(q->arena, hash_answer);
    answer->asked = asked;
    *out = answer;
    if (!asked->verify && !asked->against)
        return run_digests(q, answer, err);
    if (asked->digest.match)
        return FAIL(err, ASSAY_USAGE, "--verify reads whole files, so it takes no --match");
    return run_verify(q, answer, err);
}

static text_style style_of_file(const void *row) {
    static const text_style styles[] = {STYLE_PLAIN, STYLE_ERROR, STYLE_DIM, STYLE_ERROR};
    return styles[((const verified_file *)row)->state];
}

static void describe_verification(report *r, const verification *v) {
    static const column columns[] = {
        COLUMN(verified_file, status, UNIT_NONE),
        COLUMN(verified_file, bytes, UNIT_SIZE, .heading = "size"),
        COLUMN(verified_file, name, UNIT_NONE),
        COLUMN(verified_file, algorithm, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(verified_file, recorded, UNIT_NONE, .shown = DATA_ONLY),
        COLUMN(verified_file, digest, UNIT_NONE, .shown = DATA_ONLY),
    };
    size_t wrong = v->counts[FILE_DIFFERS] + v->counts[FILE_MISSING];
    bool verified = wrong == 0 && v->covers_weights;
    report_table(
        r, &(table){TABLE("files", columns, v->files.items, v->files.count), .style_of = style_of_file});
    REPORT(r, "verified", verified);
    report_newline(r);
    if (wrong > 0)
        report_line(r, STYLE_ERROR,
                    "Not as published: %zu of %s. Unless you changed them, fetch those again.", wrong,
                    plural(r->arena, v->files.count, "file"));
    else
        report_line(r, verified ? STYLE_GOOD : STYLE_WARNING, "As published: %zu of %s.",
                    v->counts[FILE_MATCHES], plural(r->arena, v->files.count, "file"));
}

static void describe_digests(report *r, const hash_answer *answer) {
    static const column model_columns[] = {COLUMN(digests, model, UNIT_NONE)};
    static const column columns[] = {
        COLUMN(tensor_digest, digest, UNIT_NONE),
        COLUMN(tensor_digest, name, UNIT_NONE),
        COLUMN(tensor_digest, unreadable, UNIT_NONE),
    };
    const digests *d = &answer->digests;
    const char *algorithm = hash_algorithm_name(answer->asked->digest.algorithm);
    REPORT(r, "algorithm", algorithm);
    table t = {TABLE("tensors", columns, d->tensors.items, d->tensors.count), .no_headings = true};
    t.hidden = d->unreadable_count == 0 && report_is_text(r) ? table_column_bit(&t, "unreadable") : 0;
    if (!answer->asked->brief) {
        report_table(r, &t);
        if (d->model.data)
            report_newline(r);
    }
    report_record(r, model_columns, COUNT_OF(model_columns), d);
    if (d->model.data)
        report_line(r, STYLE_BOLD, "%s  %s (%s of %s)", d->model.data, answer->source, algorithm,
                    plural(r->arena, d->tensors.count, "tensor"));
}

static void describe(report *r, const void *given) {
    const hash_answer *answer = given;
    answer->verification ? describe_verification(r, answer->verification) : describe_digests(r, answer);
}

static const option options[] = {
    OPTION(CHOICE, hash_request, digest.algorithm, "algorithm", HASH_CHOICES,
           "the hash function (default: xxh3, of 128 bits)"),
    OPTION(TEXT, hash_request, digest.match, "match", "GLOB", "only tensors whose whole name matches"),
    OPTION(FLAG, hash_request, brief, "brief", NULL, "only the digest of the whole model"),
    OPTION(FLAG, hash_request, verify, "verify", NULL, "check whole files against their publisher's digests"),
    OPTION(TEXT, hash_request, against, "against", "REF",
           "verify against the digests that this source records"),
    END_OF_OPTIONS,
};

const command hash_command = {
    .info = {"hash", "SRC...", "digests of each tensor and of the whole model",
             "assay hash ./model other.gguf --brief\n"
             "assay hash model.gguf --algorithm sha256 --match 'blk.0.*'\n"
             "assay hash model.gguf --verify --against org/repo",
             1, 1, true},
    .options = options,
    .options_size = sizeof(hash_request),
    .run = run,
    .describe = describe,
};
