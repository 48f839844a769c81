#include "format/pytorch/opcodes.h"

#include <stdlib.h>

#include "base/builder.h"

#define LONGEST_KEPT_TEXT MIB
#define LONGEST_KEPT_NAME 200

typedef enum {
    ARG_NONE,
    ARG_FALSE,
    ARG_TRUE,
    ARG_UNSIGNED, /* of `width` bytes */
    ARG_SIGNED,
    ARG_DOUBLE,
    ARG_LONG, /* these three follow a length of `width` bytes */
    ARG_TEXT,
    ARG_BYTES,
    ARG_INTEGER_LINE,
    ARG_REAL_LINE,
    ARG_TEXT_LINE, /* in these two, escapes are left as they are */
    ARG_QUOTED_LINE,
    ARG_TWO_LINES
} argument_kind;

static const struct {
    uint8_t action, operands, argument, width;
} opcodes[256] = {
    [0x80] = {DO_PROTOCOL, 0, ARG_UNSIGNED, 1},          /* PROTO */
    [0x95] = {DO_NOTHING, 0, ARG_UNSIGNED, 8},           /* FRAME */
    [0x98] = {DO_NOTHING},                               /* READONLY_BUFFER */
    ['.'] = {DO_STOP, 1},                                /* STOP */
    ['('] = {DO_MARK},                                   /* MARK */
    ['0'] = {DO_POP},                                    /* POP */
    ['1'] = {DO_NOTHING, UP_TO_MARK},                    /* POP_MARK */
    ['2'] = {DO_DUPLICATE},                              /* DUP */
    ['N'] = {DO_PUSH},                                   /* NONE */
    [0x88] = {DO_PUSH, 0, ARG_TRUE},                     /* NEWTRUE */
    [0x89] = {DO_PUSH, 0, ARG_FALSE},                    /* NEWFALSE */
    ['K'] = {DO_PUSH, 0, ARG_UNSIGNED, 1},               /* BININT1 */
    ['M'] = {DO_PUSH, 0, ARG_UNSIGNED, 2},               /* BININT2 */
    ['J'] = {DO_PUSH, 0, ARG_SIGNED, 4},                 /* BININT */
    [0x8A] = {DO_PUSH, 0, ARG_LONG, 1},                  /* LONG1 */
    [0x8B] = {DO_PUSH, 0, ARG_LONG, 4},                  /* LONG4 */
    ['I'] = {DO_PUSH, 0, ARG_INTEGER_LINE},              /* INT */
    ['L'] = {DO_PUSH, 0, ARG_INTEGER_LINE},              /* LONG */
    ['G'] = {DO_PUSH, 0, ARG_DOUBLE},                    /* BINFLOAT */
    ['F'] = {DO_PUSH, 0, ARG_REAL_LINE},                 /* FLOAT */
    [0x8C] = {DO_PUSH, 0, ARG_TEXT, 1},                  /* SHORT_BINUNICODE */
    ['X'] = {DO_PUSH, 0, ARG_TEXT, 4},                   /* BINUNICODE */
    [0x8D] = {DO_PUSH, 0, ARG_TEXT, 8},                  /* BINUNICODE8 */
    ['U'] = {DO_PUSH, 0, ARG_TEXT, 1},                   /* SHORT_BINSTRING */
    ['T'] = {DO_PUSH, 0, ARG_TEXT, 4},                   /* BINSTRING */
    ['S'] = {DO_PUSH, 0, ARG_QUOTED_LINE},               /* STRING */
    ['V'] = {DO_PUSH, 0, ARG_TEXT_LINE},                 /* UNICODE */
    ['C'] = {DO_PUSH, 0, ARG_BYTES, 1},                  /* SHORT_BINBYTES */
    ['B'] = {DO_PUSH, 0, ARG_BYTES, 4},                  /* BINBYTES */
    [0x8E] = {DO_PUSH, 0, ARG_BYTES, 8},                 /* BINBYTES8 */
    [0x96] = {DO_PUSH, 0, ARG_BYTES, 8},                 /* BYTEARRAY8 */
    ['q'] = {DO_PUT, 0, ARG_UNSIGNED, 1},                /* BINPUT */
    ['r'] = {DO_PUT, 0, ARG_UNSIGNED, 4},                /* LONG_BINPUT */
    ['p'] = {DO_PUT, 0, ARG_INTEGER_LINE},               /* PUT */
    [0x94] = {DO_MEMOIZE},                               /* MEMOIZE */
    ['h'] = {DO_GET, 0, ARG_UNSIGNED, 1},                /* BINGET */
    ['j'] = {DO_GET, 0, ARG_UNSIGNED, 4},                /* LONG_BINGET */
    ['g'] = {DO_GET, 0, ARG_INTEGER_LINE},               /* GET */
    [')'] = {DO_TUPLE, 0},                               /* EMPTY_TUPLE */
    [0x85] = {DO_TUPLE, 1},                              /* TUPLE1 */
    [0x86] = {DO_TUPLE, 2},                              /* TUPLE2 */
    [0x87] = {DO_TUPLE, 3},                              /* TUPLE3 */
    ['t'] = {DO_TUPLE, UP_TO_MARK},                      /* TUPLE */
    [']'] = {DO_LIST, 0},                                /* EMPTY_LIST */
    ['l'] = {DO_LIST, UP_TO_MARK},                       /* LIST */
    [0x8F] = {DO_LIST, 0},                               /* EMPTY_SET */
    [0x91] = {DO_LIST, UP_TO_MARK},                      /* FROZENSET */
    ['}'] = {DO_DICT, 0},                                /* EMPTY_DICT */
    ['d'] = {DO_DICT, UP_TO_MARK},                       /* DICT */
    ['a'] = {DO_APPEND, 1},                              /* APPEND */
    ['e'] = {DO_APPEND, UP_TO_MARK},                     /* APPENDS */
    [0x90] = {DO_APPEND, UP_TO_MARK},                    /* ADDITEMS */
    ['s'] = {DO_SET_ITEMS, 2},                           /* SETITEM */
    ['u'] = {DO_SET_ITEMS, UP_TO_MARK},                  /* SETITEMS */
    ['c'] = {DO_IMPORT, 0, ARG_TWO_LINES},               /* GLOBAL */
    [0x93] = {DO_IMPORT_PAIR, 2},                        /* STACK_GLOBAL */
    [0x82] = {DO_EXTENSION, 0, ARG_UNSIGNED, 1},         /* EXT1 */
    [0x83] = {DO_EXTENSION, 0, ARG_UNSIGNED, 2},         /* EXT2 */
    [0x84] = {DO_EXTENSION, 0, ARG_SIGNED, 4},           /* EXT4 */
    ['R'] = {DO_CALL, 2},                                /* REDUCE */
    [0x81] = {DO_CALL, 2},                               /* NEWOBJ */
    [0x92] = {DO_CALL, 3},                               /* NEWOBJ_EX */
    ['o'] = {DO_CALL_SPREAD, UP_TO_MARK},                /* OBJ */
    ['i'] = {DO_INSTANTIATE, UP_TO_MARK, ARG_TWO_LINES}, /* INST */
    ['b'] = {DO_BUILD, 1},                               /* BUILD */
    ['Q'] = {DO_PERSISTENT, 1},                          /* BINPERSID */
    ['P'] = {DO_PUSH, 0, ARG_TEXT_LINE},                 /* PERSID, which can't name a storage */
};

static pickled integer_of(uint64_t bits, size_t signed_width) {
    if (signed_width > 0 && signed_width < 8 && bits >> (8 * signed_width - 1))
        bits |= UINT64_MAX << 8 * signed_width;
    return (pickled){PICKLED_INTEGER, .integer = (int64_t)bits};
}

static pickled text_of(str terminated) {
    return (pickled){PICKLED_TEXT, (uint32_t)terminated.size, .text = terminated.data};
}

static pickled read_counted(cursor *in, arena *a, argument_kind kind, uint64_t length) {
    if (kind == ARG_LONG && length <= 8)
        return integer_of(length > 0 ? cursor_le(in, (size_t)length) : 0, (size_t)length);
    if (kind == ARG_TEXT && length <= LONGEST_KEPT_TEXT) {
        str text = cursor_take(in, (size_t)length);
        return text.data ? text_of(str_copy(a, text)) : (pickled){0};
    }
    cursor_skip(in, length);
    return (pickled){.kind = PICKLED_OPAQUE};
}

/* Valid until the next read. */
static str read_line(cursor *in) {
    for (size_t reach = 64; reach <= LONGEST_KEPT_TEXT; reach *= 4) {
        str ahead = cursor_peek(in, reach);
        size_t length = str_find(ahead, STR("\n"));
        if (ahead.data && length != NOT_FOUND) {
            cursor_skip(in, length + 1);
            return str_take(ahead, length);
        }
    }
    cursor_fail(in, cursor_left(in) <= LONGEST_KEPT_TEXT ? CURSOR_PAST_END : CURSOR_STOPPED);
    return STR("");
}

/* Python also reads 1_0 and 010, each in its own way, so only plain digits are taken for a number. */
static pickled read_integer_line(cursor *in) {
    str digits = read_line(in);
    if (str_is(digits, "00") || str_is(digits, "01"))
        return (pickled){PICKLED_BOOL, .integer = digits.data[1] == '1'};
    str_cut_suffix(&digits, "L");
    bool negative = str_cut_prefix(&digits, "-");
    uint64_t magnitude;
    if (!str_to_count(digits, &magnitude) || magnitude > INT64_MAX ||
        (digits.size > 1 && digits.data[0] == '0'))
        return (pickled){.kind = PICKLED_OPAQUE};
    return integer_of(negative ? -magnitude : magnitude, 0);
}

static pickled read_argument(cursor *in, arena *a, argument_kind kind, size_t width) {
    switch (kind) {
    case ARG_NONE: break;
    case ARG_FALSE:
    case ARG_TRUE: return (pickled){PICKLED_BOOL, .integer = kind == ARG_TRUE};
    case ARG_UNSIGNED:
    case ARG_SIGNED: return integer_of(cursor_le(in, width), kind == ARG_SIGNED ? width : 0);
    case ARG_DOUBLE: return (pickled){PICKLED_REAL, .real = double_from_bits(cursor_be(in, 8))};
    case ARG_LONG:
    case ARG_TEXT:
    case ARG_BYTES: return read_counted(in, a, kind, cursor_le(in, width));
    case ARG_INTEGER_LINE: return read_integer_line(in);
    case ARG_REAL_LINE: return (pickled){PICKLED_REAL, .real = strtod(read_line(in).data, NULL)};
    case ARG_TEXT_LINE: return text_of(str_copy(a, read_line(in)));
    case ARG_QUOTED_LINE: {
        str unopened = str_drop(read_line(in), 1);
        return text_of(str_copy(a, str_take(unopened, unopened.size - 1)));
    }
    case ARG_TWO_LINES: {
        str module = str_copy(a, str_take(read_line(in), LONGEST_KEPT_NAME)), name = read_line(in);
        return text_of(pickle_global_name(a, module, name));
    }
    }
    return (pickled){0};
}

str pickle_global_name(arena *a, str module, str name) {
    builder b = {.arena = a};
    put(&b, str_is(module, "__builtin__") ? STR("builtins") : str_take(module, LONGEST_KEPT_NAME));
    put_char(&b, '.');
    put(&b, str_take(name, LONGEST_KEPT_NAME));
    return builder_str(&b);
}

pickle_step pickle_read_step(cursor *in, arena *a) {
    size_t code = (size_t)cursor_le(in, 1);
    return (pickle_step){opcodes[code].action, opcodes[code].operands,
                         read_argument(in, a, opcodes[code].argument, opcodes[code].width)};
}
