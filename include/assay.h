/* libassay: what a model checkpoint is, whether it is sound, and what is in its weights.
 *
 * The library never prints, exits or writes to a checkpoint. What comes back through an `out` parameter is
 * yours to free; what is returned is borrowed from the handle it came from. On failure *out is NULL and
 * `err`, if given, says why. Every `_free` function accepts NULL.
 *
 * Models and results never change once made, so any number of threads may use one at the same time. */
#ifndef ASSAY_H
#define ASSAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASSAY_VERSION "0.1.1"
#define ASSAY_API __attribute__((visibility("default")))

/* The version of the library in use, which may be newer than ASSAY_VERSION. */
ASSAY_API const char *assay_version(void);

/* ---- Errors ------------------------------------------------------------------------------------------ */

typedef enum {
    ASSAY_OK,
    ASSAY_USAGE,       /* a wrong command, option or operand */
    ASSAY_NOT_FOUND,   /* no such file, or no model in it */
    ASSAY_UNREACHABLE, /* it may exist, but reading it failed */
    ASSAY_DAMAGED,     /* it is there, and is not a readable checkpoint */
    ASSAY_NO_MEMORY,
    ASSAY_CANCELLED,   /* the progress callback asked to stop */
    ASSAY_CANNOT_WRITE /* the output refused the bytes */
} assay_status;

typedef struct {
    assay_status status;
    char message[2048]; /* names the file and the cause; UTF-8 that is safe to print on a terminal */
} assay_error;

/* ---- Options ----------------------------------------------------------------------------------------- */

/* Options by the names and values that the command line uses: "match" = "*.bias", "threads" = "4". */
typedef struct assay_options assay_options;

/* Called on the thread that called the library, during long work. `total` is 0 while it is unknown.
 * Return false to cancel. */
typedef bool (*assay_progress_fn)(void *context, const char *activity, uint64_t done, uint64_t total);

ASSAY_API assay_status assay_options_create(assay_options **out, assay_error *err);

/* Both strings are copied. `value` is NULL, "true" or "false" for a flag. Setting a name again replaces
 * its value, or adds one if the option repeats. Names and values are checked when they are used. */
ASSAY_API assay_status assay_options_set(assay_options *options, const char *name, const char *value,
                                         assay_error *err);
ASSAY_API void assay_options_on_progress(assay_options *options, assay_progress_fn callback, void *context);
ASSAY_API void assay_options_free(assay_options *options);

/* ---- Models ------------------------------------------------------------------------------------------ */

typedef struct assay_model assay_model;

/* A size or an offset that an unknown type, or damage, hides. */
#define ASSAY_UNKNOWN UINT64_MAX

/* A tensor as it is stored. */
typedef struct {
    const char *name; /* NUL-terminated, but it may hold NULs of its own */
    size_t name_size;
    const char *type;      /* "BF16", "Q4_K" */
    const uint64_t *shape; /* outermost first, in every format */
    size_t rank;
    uint64_t bytes;
    uint64_t offset; /* from the start of `file` */
    const char *file;
} assay_tensor;

/* Reads the headers of `source`. A damaged model still opens if any of it can be read. `options` may be
 * NULL. */
ASSAY_API assay_status assay_model_open(assay_model **out, const char *source, const assay_options *options,
                                        assay_error *err);
ASSAY_API const char *assay_model_format(const assay_model *handle);       /* NULL if it has no weights */
ASSAY_API const char *assay_model_architecture(const assay_model *handle); /* NULL if not stated */
ASSAY_API size_t assay_model_tensor_count(const assay_model *handle);

/* Tensors are numbered in on-disk order. False if `index` is past the last. */
ASSAY_API bool assay_model_tensor(const assay_model *handle, size_t index, assay_tensor *out);

/* What is wrong with the files, a line for each cause; "check" says more. NULL past the last. */
ASSAY_API const char *assay_model_damage(const assay_model *handle, size_t index);
ASSAY_API void assay_model_free(assay_model *handle);

/* ---- Weights ----------------------------------------------------------------------------------------- */

/* What the stored tensors stand for. A packed weight (GPTQ, AWQ, NVFP4, ...) joins its codes, scales and
 * zeros under the name and shape that it would have unpacked. Any other weight is one tensor. */
typedef struct {
    const char *name;
    const char *type; /* "BF16", "Q4_K", "GPTQ 4-bit" */
    const uint64_t *shape;
    size_t rank;
    uint64_t count; /* of values */
    size_t index;
} assay_weight;

/* Weights are numbered in on-disk order. False if `index` is past the last. */
ASSAY_API bool assay_model_weight(const assay_model *handle, size_t index, assay_weight *out);

/* ASSAY_NOT_FOUND, with the nearest name, if there is none; ASSAY_DAMAGED if its bytes can't be read. */
ASSAY_API assay_status assay_model_find(const assay_model *handle, const char *name, assay_weight *out,
                                        assay_error *err);

typedef enum {
    ASSAY_FLOATS, /* any weight, decoded to `float` */
    ASSAY_STORED  /* a plain type as it is, such as I64 as `int64_t`, in this machine's byte order */
} assay_elements;

/* Fills `out` with `count` values from position `first` on, in row-major order. `options` may be NULL. */
ASSAY_API assay_status assay_model_read(const assay_model *handle, const assay_weight *which, uint64_t first,
                                        size_t count, assay_elements as, void *out,
                                        const assay_options *options, assay_error *err);

/* ---- Commands ---------------------------------------------------------------------------------------- */

typedef struct {
    const char *name;  /* without dashes */
    const char *value; /* what help calls its value, "GLOB" or "disk|name|size"; NULL for a flag */
    const char *help;
    bool repeats;
} assay_option_info;

typedef struct {
    const char *name;
    const char *operands; /* for help: "SRC [KEY]" */
    const char *summary;
    const char *examples; /* lines of help */
    size_t min_operands, max_operands;
    bool each_source; /* one run takes one source, and a front end may loop over several */
} assay_command_info;

/* The commands, and the options of each, by position. NULL past the last. */
ASSAY_API const assay_command_info *assay_command_at(size_t index);
ASSAY_API const assay_option_info *assay_command_option_at(const assay_command_info *command_info,
                                                           size_t index);

/* A paragraph of help on what a source may be. */
ASSAY_API const char *assay_source_help(void);

/* For "did you mean": the one of `words`, which end with NULL, that is nearest. NULL if none is close. */
ASSAY_API const char *assay_nearest_word(const char *typed, const char *const *words);

/* What a command works on: a source or other word, or a model that is already open. */
typedef struct {
    const char *text;
    const assay_model *model; /* used if not NULL; it must outlive the result */
} assay_operand;

typedef struct assay_result assay_result;

/* Runs "info", "tensors", "stats" or any other command. `options` may be NULL. */
ASSAY_API assay_status assay_run(assay_result **out, const char *command_name, const assay_operand *operands,
                                 size_t operand_count, const assay_options *options, assay_error *err);

/* ---- Results ----------------------------------------------------------------------------------------- */

/* The values are the exit statuses of the command line. */
typedef enum {
    ASSAY_PASSED = 0,
    ASSAY_FAILED = 1,    /* a check found an error, or a comparison a difference */
    ASSAY_INCOMPLETE = 2 /* part of what was asked for could not be read */
} assay_verdict;

typedef enum { ASSAY_TEXT, ASSAY_JSON, ASSAY_CSV } assay_syntax;

typedef struct {
    assay_syntax syntax;
    bool terminal;  /* a person is looking: even a raw value has its control characters escaped */
    bool color;     /* text may use ANSI colours */
    bool labelled;  /* one of several: text names its source, and CSV rows begin with it */
    bool continued; /* it follows another: CSV leaves out the header */
    bool (*write)(void *context, const char *bytes, size_t size); /* false stops the output */
    void *context;
} assay_output;

ASSAY_API assay_verdict assay_result_verdict(const assay_result *result);
ASSAY_API assay_status assay_result_write(const assay_result *result, const assay_output *output,
                                          assay_error *err);

/* Remarks that belong beside the result, such as damage in the model, one line each. NULL past the last. */
ASSAY_API const char *assay_result_message(const assay_result *result, size_t index);
ASSAY_API void assay_result_free(assay_result *result);

/* Writes a failure in the place of a result: in JSON, an object with `error`. `source` may be NULL. */
ASSAY_API assay_status assay_error_write(const assay_error *failure, const char *source,
                                         const assay_output *output);

/* ---- Fields ------------------------------------------------------------------------------------------ */

/* A result's fields, as its JSON has them. Every function takes NULL for "absent", so that lookups chain:
 *
 *     assay_value_string(assay_value_get(fields, "findings.0.message")) */
typedef struct assay_value assay_value;

typedef enum { ASSAY_NULL, ASSAY_BOOL, ASSAY_NUMBER, ASSAY_STRING, ASSAY_ARRAY, ASSAY_OBJECT } assay_kind;

/* The fields may outlive the result. Free them by this root, not by a value within it. */
ASSAY_API assay_status assay_result_fields(assay_value **out, const assay_result *result, assay_error *err);
ASSAY_API void assay_value_free(assay_value *root);

ASSAY_API assay_kind assay_value_kind(const assay_value *value);
ASSAY_API const assay_value *assay_value_get(const assay_value *value, const char *dotted_path);

/* The items of an array, or the members of an object with their keys. NULL past the last. */
ASSAY_API size_t assay_value_count(const assay_value *value);
ASSAY_API const assay_value *assay_value_at(const assay_value *value, size_t index);
ASSAY_API const char *assay_value_key(const assay_value *value, size_t index);

/* For a value of another kind these give NULL, false, NaN and `fallback`. */
ASSAY_API const char *assay_value_string(const assay_value *value);
ASSAY_API bool assay_value_bool(const assay_value *value);
ASSAY_API double assay_value_real(const assay_value *value); /* also for "Infinity" and "-Infinity" */
ASSAY_API int64_t assay_value_integer(const assay_value *value, int64_t fallback);

#ifdef __cplusplus
}
#endif
#endif
