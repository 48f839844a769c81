#include "store/records.h"

#include <limits.h>
#include <unistd.h>

#include "store/local.h"
#include "store/names.h"

static str digest_or_absent(arena *a, str text) {
    return is_hex(text, SHA256_DIGITS) || is_hex(text, GIT_ID_DIGITS) ? str_copy(a, text) : (str){0};
}

/* The Hub's cache has blobs/DIGEST, and Ollama's store blobs/sha256-DIGEST. */
static str digest_in_blob_name(arena *a, str path) {
    str name = str_after_last(path, '/');
    bool is_blob = str_cut_prefix(&name, "sha256-") || str_ends(parent_of(path), "/blobs");
    return is_blob ? digest_or_absent(a, name) : (str){0};
}

/* Only the first hop counts: a blob may link on to a shared one, whose name is a hash of another kind. */
static str digest_in_link(arena *a, const char *path) {
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? digest_in_blob_name(a, (str){target, (size_t)length}) : (str){0};
}

/* `hf download --local-dir` keeps the commit, the digest and a time, one a line, under the folder's root. */
static str digest_in_download_note(arena *a, str path) {
    for (str root = parent_of(path); root.size > 0; root = parent_of(root)) {
        const char *below = path.data + root.size;
        str where = str_format(a, "%.*s/.cache/huggingface/download%s.metadata", STR_ARG(root), below);
        str note = read_local_file(a, where.data, 256), commit, digest;
        if (note.data && str_split(&note, '\n', &commit) && str_split(&note, '\n', &digest))
            return digest_or_absent(a, str_trim(digest));
    }
    return (str){0};
}

str digest_recorded_beside(arena *a, const char *path) {
    str digest = digest_in_blob_name(a, str_of(path));
    digest = digest.data ? digest : digest_in_link(a, path);
    return digest.data ? digest : digest_in_download_note(a, str_of(path));
}
