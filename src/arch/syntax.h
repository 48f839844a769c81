/* Rule files, parsed. docs/rules.md describes the language. */
#ifndef ASSAY_ARCH_SYNTAX_H
#define ASSAY_ARCH_SYNTAX_H

#include "arch/conversion.h"
#include "arch/value.h"
#include "base/defect.h"

#define MAX_PARAMETERS 16
#define MAX_RULE_RANK 8

typedef struct formula formula;
typedef struct statement statement;
typedef struct definition definition;
typedef LIST(const formula *) formula_list;
typedef LIST(statement *) statement_list;

typedef enum { DEFINES_PART, DEFINES_ARCH, DEFINES_GGUF, DEFINITION_KINDS } definition_kind;

/* A name, once for all the files of a rulebook. */
typedef struct {
    str text;
    size_t binding; /* while rules run: its innermost one, counting from 1; 0 if there is none */
    const definition *definitions[DEFINITION_KINDS];
    bool by_user[DEFINITION_KINDS]; /* that definition is from the user's file */
} symbol;

/* `name < end`, or `first <= name < end`. */
typedef struct {
    symbol *name;
    const formula *first, *end;
} range;

typedef enum {
    FORMULA_CONSTANT,
    FORMULA_ANY, /* _ */
    FORMULA_NAME,
    FORMULA_OPERATION,
    FORMULA_AND,
    FORMULA_OR,
    FORMULA_CHOICE, /* a ? b : c */
    FORMULA_INDEX,
    FORMULA_LIST,
    FORMULA_EACH, /* [a for i < n] */
    FORMULA_STORED,
    FORMULA_EXTENT
} formula_kind;

struct formula {
    formula_kind kind;
    const char *at; /* in the text of its file */
    formula_list operands;
    union {
        datum constant;
        symbol *name;
        const operation *operation;
        range range;
    };
};

/* A name or a message is made of pieces: some text, and then perhaps a formula in braces. */
typedef struct {
    str text;
    const formula *formula;
} piece;

typedef LIST(piece) piece_list;

/* A parameter with its default, an argument with its name if it has one, or a field of `cache`. */
typedef struct {
    symbol *name;
    const formula *formula;
} named_formula;

typedef LIST(named_formula) named_formula_list;

typedef struct {
    symbol *name;
    str_list spellings;
    range items; /* `name` is NULL unless the key is per layer; `end` is NULL if any length will do */
    str_list types;
    const formula *fallback;
    bool replaces_null, required;
} key_rule;

typedef struct {
    transform_kind kind;
    formula_list arguments;
} transform_rule;

typedef struct conversion_rule conversion_rule;

struct conversion_rule {
    str_list sources;
    LIST(transform_rule) steps;
    const conversion_rule *other;
};

typedef enum {
    STATEMENT_BLOCK,     /* children */
    STATEMENT_NAMED,     /* pieces, body */
    STATEMENT_SHAPE,     /* formulas */
    STATEMENT_UNCHECKED, /* everything under the name */
    STATEMENT_OTHERS,    /* `*: unchecked` */
    STATEMENT_CALL,      /* name, arguments, and perhaps a body */
    STATEMENT_USE,       /* the same */
    STATEMENT_USE_ARCH,  /* formula */
    STATEMENT_YIELD,
    STATEMENT_IF,         /* formula, body, and perhaps otherwise */
    STATEMENT_FOR,        /* range, body */
    STATEMENT_EITHER,     /* children */
    STATEMENT_IN,         /* formulas, body */
    STATEMENT_OPTIONAL,   /* perhaps a formula, body */
    STATEMENT_ROLE,       /* role, body */
    STATEMENT_CONVERSION, /* conversion, body */
    STATEMENT_KEYS,       /* keys */
    STATEMENT_LET,        /* arguments */
    STATEMENT_OVERRIDE,   /* formula */
    STATEMENT_REQUIRE,    /* formula, pieces, rule */
    STATEMENT_CLASSES,    /* formulas */
    STATEMENT_CACHE,      /* arguments */
    STATEMENT_STATE       /* arguments */
} statement_kind;

struct statement {
    statement_kind kind;
    const char *at;
    const formula *formula;
    statement *body;
    piece_list pieces;
    union {
        statement *otherwise;
        struct {
            formula_list formulas;
            size_t last_found, stride; /* among the weights, for a shape */
        };
        range range;
        str role;
        const conversion_rule *conversion;
        LIST(key_rule) keys;
        rule rule;
        struct {
            symbol *name;
            named_formula_list arguments;
        };
        struct {
            statement_list children;
            size_t favorite; /* the alternative that the stored names last spoke for */
        };
    };
};

struct definition {
    named_formula_list parameters;
    statement *body;
};

#endif
