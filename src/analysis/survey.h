/* Many models at a glance: what each is, how sound, and which are stored twice. */
#ifndef ASSAY_ANALYSIS_SURVEY_H
#define ASSAY_ANALYSIS_SURVEY_H

#include "analysis/check/check.h"
#include "model/choices.h"

typedef struct {
    file_identity identity;
    uint64_t size;
} held_file;

/* Text is absent, and counts unknown, where the model doesn't tell or was not opened. */
typedef struct {
    const choice *choice;
    const char *source, *kind, *format;
    str name, architecture, quantization;
    uint64_t parameters, bytes;
    const char *verdict; /* that of `check`, or "unreadable" */
    health health;
    str problem; /* the worst finding, if it is a warning or an error */

    LIST(held_file) files;
    uint64_t own_bytes; /* without the files that an earlier row also links to */
    str digest;         /* of as much as has been compared; absent once it is known to have no twin */
} survey_row;

typedef struct {
    LIST(survey_row) rows;
    uint64_t bytes; /* of all, with each file counted once */
} survey;

/* Rows from the listings alone. */
survey survey_of_choices(arena *a, const choice_list *choices);

/* Opens and checks each model, and drops the files that turn out to be none. Only a cancellation fails it. */
assay_status survey_inspect(arena *a, survey *s, const source_options *options, assay_error *err);

/* Models with the same tensors, in files of their own. */
typedef struct {
    str digest;
    LIST(const survey_row *) copies;
    uint64_t spare_bytes; /* what all but the smallest take */
} twin_group;

typedef LIST(twin_group) twin_list;

/* For an inspected survey; the most wasteful first. `problems` gets the models that could not be compared. */
assay_status find_twins(arena *a, survey *s, const source_options *options, twin_list *out,
                        str_list *problems, assay_error *err);

#endif
