#include "store/environment.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/builder.h"
#include "store/local.h"
#include "store/names.h"

#define DEFAULT_PATIENCE_SECONDS 10
#define LONGEST_PATIENCE_SECONDS 86400

const char *environment_text(const char *name) {
    const char *value = getenv(name);
    return value && value[0] != '\0' ? value : NULL;
}

static const char *text_or(const char *name, const char *fallback) {
    return environment_text(name) ? environment_text(name) : fallback;
}

static bool is_true(const char *value) {
    str s = str_of(value);
    return str_is(s, "1") || str_is_caseless(s, "on") || str_is_caseless(s, "yes") ||
           str_is_caseless(s, "true");
}

/* Takes "$NAME" or "${NAME}" off `rest` and returns its value, if that is what comes next and it is set. */
static const char *take_variable(arena *a, str *rest) {
    str after = *rest;
    bool braced = str_cut_prefix(&after, "${");
    if (!braced && !str_cut_prefix(&after, "$"))
        return NULL;
    size_t length = 0;
    while (length < after.size && (isalnum((unsigned char)after.data[length]) || after.data[length] == '_'))
        length++;
    const char *value = getenv(str_copy(a, str_take(after, length)).data);
    after = str_drop(after, length);
    if (!value || (braced && !str_cut_prefix(&after, "}")))
        return NULL;
    *rest = after;
    return value;
}

static const char *expanded(arena *a, const char *path) {
    builder b = {.arena = a};
    str rest = str_of(path);
    if ((str_is(rest, "~") || str_starts(rest, "~/")) && environment_text("HOME")) {
        put_c(&b, environment_text("HOME"));
        rest = str_drop(rest, 1);
    }
    while (rest.size > 0) {
        const char *value = take_variable(a, &rest);
        put(&b, value ? str_of(value) : str_take(rest, 1));
        rest = str_drop(rest, value ? 0 : 1);
    }
    return builder_str(&b).data;
}

static const char *in_hub_home(arena *a, const char *name) {
    const char *usual = path_join(a, text_or("XDG_CACHE_HOME", "~/.cache"), "huggingface");
    return path_join(a, text_or("HF_HOME", usual), name);
}

const char *hub_endpoint(arena *a) {
    str endpoint = str_of(text_or("HF_ENDPOINT", "https://huggingface.co"));
    while (str_ends(endpoint, "/"))
        endpoint.size--;
    return str_copy(a, endpoint).data;
}

/* A line break would end the header that carries the token. */
static const char *cleaned_token(arena *a, str text) {
    builder b = {.arena = a};
    text = str_trim(text);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '\r' && text.data[i] != '\n')
            put_char(&b, text.data[i]);
    return b.size > 0 ? builder_str(&b).data : NULL;
}

/* The stored tokens are an INI file with a section for each. */
static str token_of_profile(arena *a, const char *token_file, const char *profile) {
    const char *folder = str_copy(a, parent_of(str_of(token_file))).data;
    const char *wanted = str_format(a, "[oauth-%s]", profile).data;
    str rest = read_local_file(a, path_join(a, folder, "stored_tokens"), MIB);
    bool inside = false;
    for (str line, key; str_split(&rest, '\n', &line);) {
        line = str_trim(line);
        if (str_starts(line, "["))
            inside = str_is(line, wanted);
        else if (inside && str_split(&line, '=', &key) && str_is(str_trim(key), "hf_token"))
            return line;
    }
    return (str){0};
}

const char *hub_token(arena *a) {
    if (is_true(getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        return NULL;
    const char *file = expanded(a, text_or("HF_TOKEN_PATH", in_hub_home(a, "token")));
    if (environment_text("HF_PROFILE"))
        return cleaned_token(a, token_of_profile(a, file, environment_text("HF_PROFILE")));
    const char *token = cleaned_token(a, str_of(text_or("HF_TOKEN", getenv("HUGGING_FACE_HUB_TOKEN"))));
    return token ? token : cleaned_token(a, read_local_file(a, file, 16 * KIB));
}

bool hub_is_offline(void) {
    return is_true(text_or("HF_HUB_OFFLINE", getenv("TRANSFORMERS_OFFLINE")));
}

uint64_t patience_ms(bool downloading) {
    str given = str_of(text_or(downloading ? "HF_HUB_DOWNLOAD_TIMEOUT" : "HF_HUB_ETAG_TIMEOUT", ""));
    uint64_t seconds;
    if (!str_to_count(given, &seconds) || seconds == 0)
        seconds = DEFAULT_PATIENCE_SECONDS;
    return MIN_OF(seconds, LONGEST_PATIENCE_SECONDS) * 1000;
}

const char *hub_cache_folder(arena *a) {
    return expanded(a, text_or("HF_HUB_CACHE", text_or("HUGGINGFACE_HUB_CACHE", in_hub_home(a, "hub"))));
}

/* On Linux, Ollama's installer runs it as a service with a home of its own. */
const char *ollama_folder(arena *a) {
    const char *own = expanded(a, "~/.ollama/models"), *service = "/usr/share/ollama/.ollama/models";
    bool in_service = !is_local_folder(path_join(a, own, "manifests")) && is_local_folder(service);
    return text_or("OLLAMA_MODELS", in_service ? service : own);
}

str_list model_store_folders(arena *a) {
    const char *folders[] = {hub_cache_folder(a), ollama_folder(a), expanded(a, "~/.lmstudio/models"),
                             expanded(a, "~/.cache/lm-studio/models")};
    str_list all = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        PUSH(a, all, str_of(folders[i]));
    return all;
}
