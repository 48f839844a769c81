/* The state of one run of the rules over a model. Names are scoped dynamically: a part sees its user's. */
#ifndef ASSAY_ARCH_MATCHER_H
#define ASSAY_ARCH_MATCHER_H

#include "arch/layout.h"

#define MAX_NAME_BYTES 1024

/* An object of the settings in which keys are looked up. */
typedef struct section {
    const datum *object; /* NULL if the settings lack it */
    str prefix;          /* of its keys' paths: "", "text_config." or, in a GGUF, "llama." */
    const struct section *outer;
} section;

typedef struct {
    symbol *name;
    size_t shadowed; /* what name->binding was */
    const section *section;
    const key_rule *key;       /* NULL unless it is a key, which is read when it is first used */
    const key_rule *for_null;  /* its first declaration with `?=` */
    const section *read_under; /* for a key: the override under which `value` was read */
    bool read;
    value value;
} binding;

/* The block that was given to a part, for `yield`. */
typedef struct given_block {
    statement *block;
    const struct given_block *outer;
} given_block;

/* What a trial of one alternative came to. */
typedef struct {
    uint64_t found, agreeing, absent;
} tally;

/* What statements set for the statements inside them. */
typedef struct {
    const section *section;
    const section *override, *overridden;
    const given_block *given;
    bool optional;
    bool doubtful; /* under a condition that can't be decided */
    bool probing;  /* an alternative is being tried: nothing is recorded but the tally */
    unsigned loops;
    str role, role_prefix, role_suffix;
    const conversion *conversion;
} surroundings;

typedef struct {
    arena *arena;
    rulebook *book;
    const model *model;
    const match_options *options;
    layout *out;
    definition_kind kind;
    bool complete;        /* every weight is in sight, so that absence means something */
    bool verifying;       /* see rulebook_verify */
    bool guessed;         /* some alternative was taken with nothing stored to go by */
    bool guessed_wrongly; /* perhaps: stored names have changed a favorite since */
    uint64_t work_limit;
    unsigned depth;

    section root;
    surroundings in;
    builder name;
    tally tally;
    LIST(binding) bindings;
    size_t hidden_from, hidden_to; /* bindings that the default being computed can't see, except as keys */
    const section *default_section;
    symbol *layer_name, *expert_name;

    name_map setting_paths; /* numbered as out->settings */
    name_map complaints, unchecked, open_ended;
    uint64_t highest_number; /* in any stored name; 0 until it is needed */
} matcher;

typedef enum { IS_FALSE, IS_TRUE, IS_UNDECIDED } decision;

/* walk.c */
void run_statement(matcher *m, statement *s);
void run_children(matcher *m, const statement *block);
bool matcher_spend(matcher *m, uint64_t work);    /* false once the run should end */
bool matcher_descend(matcher *m, const char *at); /* if true, the caller lowers `depth` when done */
void matcher_report(matcher *m, problem p);

/* search.c */
void run_for(matcher *m, const statement *s);
void run_either(matcher *m, statement *s);

/* evaluate.c */
value evaluate(matcher *m, const formula *f);
decision decide(matcher *m, const formula *f);
bool evaluate_range(matcher *m, const range *r, int64_t *first, int64_t *end); /* false if `end` is open */

/* keys.c */
void bind_name(matcher *m, symbol *name, value v);
void unbind_to(matcher *m, size_t count);
void declare_key(matcher *m, const key_rule *key);
value name_value(matcher *m, const formula *name);
value item_value(matcher *m, const formula *holder, value index);
const section *section_within(matcher *m, const formula_list *choices);
void override_keys(matcher *m, value object);
void complain(matcher *m, const rule *r, const setting *about, str message); /* once for each message */
void require_size(matcher *m, value size, uint64_t stored); /* `stored` may be UNKNOWN_COUNT */

/* place.c */
const weight *stored_weight(matcher *m, str name); /* under the current name */
void expect_weight(matcher *m, statement *s);
void leave_unchecked(matcher *m, name_map *prefixes);
void mark_unchecked(matcher *m);
void set_role(matcher *m, str role);
const conversion *evaluate_conversion(matcher *m, const conversion_rule *c);
void record_cache(matcher *m, const statement *s);

#endif
