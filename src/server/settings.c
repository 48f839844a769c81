#include "server/settings.h"

#include "base/error.h"

const char *settings_value(settings given, const char *name) {
    for (size_t i = given.count; i-- > 0;)
        if (strcmp(given.items[i].name, name) == 0)
            return given.items[i].value ? given.items[i].value : "true";
    return NULL;
}

bool settings_flag(settings given, const char *name) {
    const char *value = settings_value(given, name);
    return value && strcmp(value, "false") != 0;
}

assay_status settings_pass(settings given, const char *names, assay_options *options, assay_error *err) {
    for (size_t i = 0; i < given.count; i++)
        if (!names || is_listed(given.items[i].name, names))
            TRY(assay_options_set(options, given.items[i].name, given.items[i].value, err));
    return ASSAY_OK;
}

bool is_listed(const char *word, const char *list) {
    while (*list != '\0') {
        size_t length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}
