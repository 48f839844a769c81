#include "server/scrub.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "server/settings.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define ADDRESS_ENDS " \"'\\<>{}"
#define LEAST_TOKEN_CHARACTERS 20

/* Folders that hold people's files on other machines, whose paths are as private as this one's. */
#define USUAL_ROOTS "/home /Users /root /mnt /data /scratch /workspace /content /kaggle"

/* The length of one character of a JSON string; for \uXXXX, of its first two bytes. */
static size_t step(const char *c) {
    return *c == '\\' ? 2 : 1;
}

/* NULL if the string ends first. */
static const char *next_slash(const char *c) {
    while (!strchr("/\"", *c))
        c += step(c);
    return *c == '/' ? c : NULL;
}

/* Whether the text from `start` to `end` is a file here, or with `usual_too` a usual root. */
static bool is_known(const char *start, const char *end, bool usual_too) {
    char path[PATH_MAX];
    size_t size = 0;
    for (const char *c = start; c < end && size + 1 < sizeof path; c += step(c))
        path[size++] = c[step(c) - 1];
    path[size] = '\0';
    return access(path, F_OK) == 0 || (usual_too && is_listed(path, USUAL_ROOTS));
}

/* Where the folders of a path end; `c` if it starts none. A space ends a path, unless the folder is there. */
static const char *skip_unix_folders(const char *c) {
    const char *end = c[0] == '~' && c[1] == '/' ? c + 1 : NULL;
    if (c[0] == '/' && !strchr("/.", c[1])) {
        end = next_slash(c + 1);
        end = end && is_known(c, end, true) ? end : NULL;
    }
    if (!end)
        return c;
    for (const char *next; (next = next_slash(end + 1)) && next - c < PATH_MAX; end = next)
        if (memchr(end, ' ', (size_t)(next - end)) && !is_known(c, next, false))
            break;
    return end + 1;
}

/* A template may have "A:\n" written out, so a folder must look like one. */
static const char *skip_windows_folders(const char *c) {
    static const char separator[] = "\\\\";
    if (!isupper((unsigned char)c[0]) || c[1] != ':' || strncmp(c + 2, separator, 2) != 0)
        return c;
    const char *first = c + 4, *end = first;
    for (size_t length; length = strcspn(end, "\\\"'{}<>|:"), strncmp(end + length, separator, 2) == 0;)
        end += length + 2;
    return strcspn(first, "\\") > 1 && end > first ? end : c;
}

static bool begins(const char *c, const char *prefix) {
    return strncmp(c, prefix, strlen(prefix)) == 0;
}

/* A login through the browser gives a token of several parts. */
static const char *skip_token(const char *c) {
    if (!begins(c, "hf_"))
        return c;
    bool has_parts = begins(c, "hf_oauth_") || begins(c, "hf_jwt_");
    const char *rest = c + strlen("hf_");
    size_t length = strspn(rest, has_parts ? ALPHANUMERIC "._-" : ALPHANUMERIC);
    return length >= LEAST_TOKEN_CHARACTERS ? rest + length : c;
}

static bool is_address(const char *c) {
    return begins(c, "https://") || begins(c, "http://");
}

/* Writes the scheme of a web address, and returns where its host begins. */
static const char *skip_user(text *out, const char *c) {
    const char *host = strchr(c, '/') + 2, *path = host + strcspn(host, "/?" ADDRESS_ENDS);
    text_add(out, c, (size_t)(host - c));
    for (const char *at = host; at < path; at++)
        host = *at == '@' ? at + 1 : host;
    return host;
}

/* A question mark that only ends a sentence stays. */
static const char *skip_query(const char *c) {
    size_t length = *c == '?' ? strcspn(c, ADDRESS_ENDS) : 0;
    return length > 1 ? c + length : c;
}

/* At the start of a word: writes what stands for anything private there, and returns where to go on. */
static const char *skip_private(text *out, const char *c) {
    if (is_address(c))
        return skip_user(out, c);
    const char *after_token = skip_token(c);
    if (after_token == c)
        return skip_windows_folders(skip_unix_folders(c));
    text_put(out, "hf_(removed)");
    return after_token;
}

void put_scrubbed(text *out, const char *json) {
    bool in_word = false, in_address = false;
    for (const char *c = json;; c += step(c)) {
        in_address |= !in_word && is_address(c);
        c = in_word ? c : skip_private(out, c);
        c = in_address ? skip_query(c) : c;
        if (*c == '\0')
            return;
        in_address = in_address && !strchr(ADDRESS_ENDS, *c);
        in_word = isalnum((unsigned char)*c) || (unsigned char)*c > SCHAR_MAX || strchr("._-<", *c);
        if (*c == '<')
            text_put(out, "\\u003c");
        else
            text_add(out, c, step(c));
    }
}
