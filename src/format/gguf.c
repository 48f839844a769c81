#include "format/gguf.h"

#include "base/checked.h"
#include "format/damage.h"
#include "format/gguf_tensors.h"

#define DEFAULT_ALIGNMENT 32

static const rule rule_big_endian = {"big-endian", SEVERITY_NOTE};

static const gguf_limit tensor_limit = {"it", "tensor", MAX_TENSORS, &rule_over_limit};
static const gguf_limit key_limit = {"it", "key", 100000, &rule_over_limit};

static bool recognizes(str start) {
    return str_starts(start, "GGUF") || str_starts(start, "FUGG");
}

/* No flag tells the byte order: a small version number has zeros in its low half only when it is swapped. */
static void read_version(container *out, cursor *in, const defect_log *log) {
    bool reversed_magic = str_is(cursor_take(in, 4), "FUGG");
    uint32_t version = (uint32_t)cursor_le(in, 4);
    out->big_endian = version != 0 && (version & 0xFFFF) == 0;
    out->version = out->big_endian ? __builtin_bswap32(version) : version;
    if (reversed_magic)
        log_defect(log, &rule_gguf_refused, "its magic is reversed (FUGG), which llama.cpp refuses");
    if (out->big_endian)
        log_defect(log, &rule_big_endian,
                   "it is big-endian: llama.cpp loads it only on a big-endian machine");
    if (out->version == 1)
        log_defect(log, &rule_gguf_refused,
                   "it is GGUF version 1, which llama.cpp no longer loads. Convert the model again");
}

static void read_keys(gguf_parser *p, container *out, uint64_t count, arena *scratch, const defect_log *log) {
    name_map seen = {0};
    for (uint64_t i = 0; i < count && cursor_ok(p->in); i++) {
        p->saw_nested_array = false;
        file_key key = gguf_key(p);
        if (!cursor_ok(p->in))
            return;
        size_t distinct = seen.names.count;
        if (key.name.size == 0)
            log_defect(log, &rule_gguf_refused, "a key has no name, which llama.cpp refuses");
        else if (map_add(scratch, &seen, key.name) < distinct)
            log_defect(log, &rule_gguf_refused, "the key %s appears twice, which llama.cpp refuses",
                       key.name.data);
        if (p->saw_nested_array)
            log_defect(log, &rule_gguf_refused, "%s is an array of arrays, which llama.cpp refuses",
                       key.name.data);
        PUSH(p->arena, out->keys, key);
    }
}

static uint64_t alignment_of(gguf_parser *p, const container *c, const defect_log *log) {
    const file_key *key = container_key(c, "general.alignment");
    if (!key)
        return DEFAULT_ALIGNMENT;
    uint64_t alignment = datum_count_or(&key->value, 0);
    if (alignment == 0 || alignment > UINT32_MAX) {
        gguf_stop(p, &rule_bad_header,
                  "general.alignment is not a positive 32-bit number, so no tensor can be found");
        return DEFAULT_ALIGNMENT;
    }
    if (strcmp(key->type, "u32") != 0 || (alignment & (alignment - 1)) != 0)
        log_defect(log, &rule_gguf_refused,
                   "general.alignment is the %s %" PRIu64
                   ", and llama.cpp wants a u32 that is a power of two",
                   key->type, alignment);
    return alignment;
}

static void note_unreadable_header(const gguf_parser *p, const container *c, const defect_log *log) {
    if (p->problem)
        log_defect(log, p->stopped_by, "the GGUF header can't be read at byte %" PRIu64 ": %s",
                   p->in->failed_at, p->problem);
    else
        log_defect(log, &rule_truncated,
                   "truncated: it ends after %s, inside its GGUF header. Fetch this file again",
                   plural(log->arena, c->file->size, "byte"));
}

static bool read_gguf(container *out, reader_scratch *scratch, const defect_log *log) {
    cursor *in = &scratch->cursor;
    read_version(out, in, log);
    gguf_parser p = gguf_parser_make(log->arena, in, out);
    if (out->version < 1 || out->version > 3)
        gguf_stop(
            &p, &rule_bad_header,
            str_format(p.arena, "it claims version %" PRIu32 ", and only 1 to 3 exist", out->version).data);

    uint64_t tensor_count = gguf_within(&p, &tensor_limit, gguf_count(&p));
    uint64_t key_count = gguf_within(&p, &key_limit, gguf_count(&p));
    read_keys(&p, out, key_count, scratch->arena, log);
    out->alignment = alignment_of(&p, out, log);
    for (uint64_t i = 0; i < tensor_count && cursor_ok(in); i++)
        PUSH(scratch->arena, scratch->tensors, gguf_tensor(&p, out, log));
    if (!cursor_ok(in)) {
        note_unreadable_header(&p, out, log);
        return false;
    }
    out->header_bytes = round_up(cursor_offset(in), out->alignment);
    gguf_place_tensors(out, scratch, log);
    return true;
}

const file_format gguf_format = {"gguf", recognizes, read_gguf};
