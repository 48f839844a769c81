#include "format/impostor.h"

#include "base/builder.h"
#include "base/bytes.h"
#include "base/unicode.h"
#include "format/damage.h"

const rule rule_lfs_pointer = {"lfs-pointer", SEVERITY_ERROR};
const rule rule_not_a_checkpoint = {"not-a-checkpoint", SEVERITY_ERROR};

/* Of a file whose format can be told: the magic number of torch's legacy layout ends here at the latest. */
#define SMALLEST_BYTES 24

#define PRE_GGUF(name)                                                                                       \
    "in the " name                                                                                           \
    " format that came before GGUF. Get a GGUF of this model, or convert it again from its source"
#define SIGNATURE(magic, meaning)                                                                            \
    { {magic, sizeof(magic) - 1}, meaning }

static const struct {
    str magic;
    const char *meaning;
} signatures[] = {
    SIGNATURE("lmgg", PRE_GGUF("GGML")),
    SIGNATURE("fmgg", PRE_GGUF("GGMF")),
    SIGNATURE("tjgg", PRE_GGUF("GGJT")),
    SIGNATURE("algg", PRE_GGUF("GGLA adapter")),
    SIGNATURE("\x1F\x8B", "compressed with gzip. Unpack it first"),
    SIGNATURE("\x28\xB5\x2F\xFD", "compressed with zstd. Unpack it first"),
    SIGNATURE("\xFD"
              "7zXZ",
              "compressed with xz. Unpack it first"),
    SIGNATURE("\x89HDF", "an HDF5 file, as Keras writes, which assay does not read"),
    SIGNATURE("\x93NUMPY", "a single numpy array, not a checkpoint"),
    SIGNATURE("\0\5\x16\7", "a macOS sidecar file. The checkpoint is the file without \"._\" in its name"),
};

bool log_lfs_pointer(const defect_log *log, str start) {
    if (!str_starts(start, "version https://git-lfs") && !str_starts(start, "version https://hawser"))
        return false;
    uint64_t size = UNKNOWN_COUNT;
    for (str line; str_split(&start, '\n', &line);)
        if (str_cut_prefix(&line, "size "))
            str_to_count(str_trim(line), &size);
    log_defect(log, &rule_lfs_pointer,
               "a Git LFS pointer to a file of %s, not the file itself. Run `git lfs pull`",
               size == UNKNOWN_COUNT ? "unknown size" : worded(log->arena, put_size, size));
    return true;
}

static bool is_all_zero(str s) {
    return s.data[0] == '\0' && memcmp(s.data, s.data + 1, s.size - 1) == 0;
}

static bool is_text(str s) {
    /* The last character may be cut in two. */
    for (size_t spare = s.size < SNIFF_BYTES ? 0 : 3; s.size > spare;) {
        uint32_t character = utf8_next(&s);
        if (character == INVALID_UTF8 || character < '\t' || (character > '\r' && character < ' '))
            return false;
    }
    return true;
}

/* It has no magic: a count, then the length and text of a weight's name. */
static bool is_old_imatrix(str start) {
    uint32_t length = start.size >= 8 ? load_le32(start.data + 4) : 0;
    return length < 128 && str_ends(str_take(str_drop(start, 8), length), ".weight");
}

/* Files such as x.gguf.part2of3 are plain slices of one file. */
static bool is_named_as_slice(const char *file) {
    str extension = str_after_last(str_of(file), '.');
    return str_starts(extension, "part") && str_contains(extension, "of");
}

static const char *describe_text(arena *a, str text) {
    str_cut_prefix(&text, BYTE_ORDER_MARK);
    text = str_trim(text);
    if (str_starts(text, "<") && !str_starts(text, "<?xml"))
        return "a saved web page (HTML), not the model. Download the file itself: on the Hub its address has "
               "/resolve/ where the page's has /blob/";
    builder b = {.arena = a};
    str first_line = text;
    str_split(&text, '\n', &first_line);
    put_c(&b,
          "text, not a checkpoint; if it was downloaded, it may be the server's error message. It begins: ");
    put_abridged(&b, str_trim(first_line), 80);
    return builder_str(&b).data;
}

static const char *describe(const defect_log *log, str start) {
    if (start.size == 0)
        return "empty (0 bytes): nothing was written. Fetch or save it again";
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (str_equal(str_take(start, signatures[i].magic.size), signatures[i].magic))
            return signatures[i].meaning;
    if (is_named_as_slice(log->file))
        return "a later slice of a file that was cut into parts. Join them in order with cat";
    if (is_all_zero(start))
        return "it begins with zeros where the header should be: space was reserved and never written. "
               "Fetch it again";
    if (is_text(start))
        return describe_text(log->arena, start);
    if (str_starts(start, "\x80") && start.data[1] >= 2 && start.data[1] <= 5)
        return "a plain pickle, which torch.save did not write. assay does not read it, and loading it can "
               "run code";
    if (is_old_imatrix(start))
        return "an importance matrix in the older .dat form. Convert it with "
               "`llama-imatrix --in-file FILE -o imatrix.gguf`";
    return "not a checkpoint in any format that assay reads";
}

void log_impostor(const defect_log *log, str start, uint64_t size) {
    if (size > 0 && size < SMALLEST_BYTES && !is_text(start))
        log_defect(log, &rule_truncated, "truncated: it has only %s. Fetch this file again",
                   plural(log->arena, size, "byte"));
    else if (!log_lfs_pointer(log, start))
        log_defect(log, &rule_not_a_checkpoint, "%s", describe(log, start));
}
