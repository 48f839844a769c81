/* The opcodes of every pickle protocol, as an argument to read and an action to take. */
#ifndef ASSAY_FORMAT_PYTORCH_OPCODES_H
#define ASSAY_FORMAT_PYTORCH_OPCODES_H

#include "format/pytorch/pickle.h"

typedef enum {
    DO_REFUSE, /* there is no such opcode */
    DO_NOTHING,
    DO_PROTOCOL,
    DO_STOP,
    DO_PUSH, /* the argument */
    DO_MARK,
    DO_POP,
    DO_DUPLICATE,
    DO_PUT,
    DO_MEMOIZE,
    DO_GET,
    DO_TUPLE,
    DO_LIST,
    DO_DICT,
    DO_APPEND,
    DO_SET_ITEMS,
    DO_IMPORT,      /* the argument */
    DO_IMPORT_PAIR, /* a module and a name from the stack */
    DO_EXTENSION,
    DO_CALL,        /* the first operand, on a tuple that is the second */
    DO_CALL_SPREAD, /* the first operand, on the others */
    DO_INSTANTIATE, /* imports the argument, and calls it on the operands */
    DO_BUILD,
    DO_PERSISTENT
} pickle_action;

#define UP_TO_MARK 0xFF

typedef struct {
    pickle_action action;
    uint8_t operands; /* how many values it takes off the stack, or UP_TO_MARK */
    pickled argument;
} pickle_step;

/* The next opcode with its argument, whose text is copied into `a`. */
pickle_step pickle_read_step(cursor *in, arena *a);

/* "module.name", with Python 2's `__builtin__` as `builtins`. Absurdly long parts are cut. */
str pickle_global_name(arena *a, str module, str name);

#endif
