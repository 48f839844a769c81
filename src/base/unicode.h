/* UTF-8, and showing untrusted text without letting it steer a terminal. */
#ifndef ASSAY_BASE_UNICODE_H
#define ASSAY_BASE_UNICODE_H

#include "base/str.h"

#define INVALID_UTF8 UINT32_MAX
#define REPLACEMENT_CHARACTER 0xFFFDu
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Takes one character off `rest`, which is not empty; or one byte, giving INVALID_UTF8. */
uint32_t utf8_next(str *rest);
size_t utf8_encode(uint32_t character, char out[4]);
bool utf8_is_valid(str s);
size_t utf8_length(str s);

/* Whether a terminal would act on it: C0 and C1 controls, and the marks that reorder text. */
bool is_control_character(uint32_t character);

/* Terminal columns: 2 for East Asian wide characters and emoji, 0 for combining marks. */
size_t utf8_width(str s);

/* Takes one character off `rest` and writes it as it is, or as an escape (\n, \x1b, \u202e) if it is a
 * control character or not UTF-8. Returns the bytes written. */
#define SHOWN_CHARACTER_BYTES 8
size_t show_character(str *rest, char out[SHOWN_CHARACTER_BYTES]);

#endif
