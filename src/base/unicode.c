#include "base/unicode.h"

#include <stdio.h>

uint32_t utf8_next(str *rest) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    str start = *rest;
    uint8_t lead = (uint8_t)start.data[0];
    *rest = str_drop(start, 1);
    if (lead < 0x80)
        return lead;

    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || size > start.size)
        return INVALID_UTF8;
    uint32_t character = lead & (0x7Fu >> size);
    for (size_t i = 1; i < size; i++) {
        uint8_t byte = (uint8_t)start.data[i];
        if ((byte & 0xC0) != 0x80)
            return INVALID_UTF8;
        character = character << 6 | (byte & 0x3Fu);
    }
    if (character < smallest[size] || character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
        return INVALID_UTF8;
    *rest = str_drop(start, size);
    return character;
}

size_t utf8_encode(uint32_t character, char out[4]) {
    static const uint8_t lead[] = {[1] = 0, [2] = 0xC0, [3] = 0xE0, [4] = 0xF0};
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3F));
    out[0] = (char)(lead[size] | character);
    return size;
}

bool utf8_is_valid(str s) {
    while (s.size > 0)
        if (utf8_next(&s) == INVALID_UTF8)
            return false;
    return true;
}

size_t utf8_length(str s) {
    size_t length = 0;
    for (; s.size > 0; length++)
        utf8_next(&s);
    return length;
}

bool is_control_character(uint32_t character) {
    return character < 0x20 || (character >= 0x7F && character <= 0x9F) ||
           (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

/* wcwidth needs a UTF-8 locale, which the host may lack and which costs more to load than a whole run. */
static size_t character_width(uint32_t character) {
    static const struct {
        uint32_t first, last;
        size_t width;
    } ranges[] = {
        {0x0300, 0x036F, 0}, {0x1100, 0x115F, 2},   {0x200B, 0x200F, 0},   {0x2E80, 0xA4CF, 2},
        {0xAC00, 0xD7A3, 2}, {0xF900, 0xFAFF, 2},   {0xFE00, 0xFE0F, 0},   {0xFE30, 0xFE6F, 2},
        {0xFF00, 0xFF60, 2}, {0x1F300, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && character >= ranges[i].first; i++)
        if (character <= ranges[i].last)
            return ranges[i].width;
    return 1;
}

size_t utf8_width(str s) {
    size_t width = 0;
    while (s.size > 0)
        width += character_width(utf8_next(&s));
    return width;
}

size_t show_character(str *rest, char out[SHOWN_CHARACTER_BYTES]) {
    uint8_t first = (uint8_t)rest->data[0];
    uint32_t character = utf8_next(rest);
    if (character != INVALID_UTF8 && !is_control_character(character))
        return utf8_encode(character, out);
    if (first == '\n' || first == '\r' || first == '\t') {
        out[0] = '\\';
        out[1] = (char)(first == '\n' ? 'n' : first == '\r' ? 'r' : 't');
        return 2;
    }
    if (character == INVALID_UTF8 || character < 0x80)
        return (size_t)snprintf(out, SHOWN_CHARACTER_BYTES, "\\x%02x", first);
    return (size_t)snprintf(out, SHOWN_CHARACTER_BYTES, "\\u%04x", (uint16_t)character);
}
