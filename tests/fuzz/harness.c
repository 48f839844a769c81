#include "harness.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/unicode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena *a = arena_create();
    fuzz(a, (str){(const char *)data, size});
    arena_free(a);
    return 0;
}

typedef struct {
    store_file file;
    str content;
} held_file;

typedef struct {
    store store;
    LIST(held_file) files;
} memory_store;

static assay_status list_files(store *s, arena *a, const char *folder, store_listing *out, assay_error *err) {
    (void)err;
    const memory_store *m = (const memory_store *)s;
    for (size_t i = 0; i < m->files.count; i++) {
        str name = str_of(m->files.items[i].file.name), first;
        if (folder[0] != '\0' && !(str_cut_prefix(&name, folder) && str_cut_prefix(&name, "/")))
            continue;
        str_split(&name, '/', &first);
        first = str_copy(a, first);
        if (!listing_has(out, first.data))
            PUSH(a, *out, (store_entry){.name = first, .is_folder = name.data != NULL});
    }
    return ASSAY_OK;
}

static assay_status open_file(store *s, arena *a, const char *name, store_file **out, assay_error *err) {
    const memory_store *m = (const memory_store *)s;
    *out = NULL;
    for (size_t i = 0; i < m->files.count && !*out; i++)
        if (strcmp(m->files.items[i].file.name, name) == 0)
            *out = arena_copy(a, &m->files.items[i], 1, sizeof(held_file));
    return *out ? ASSAY_OK : FAIL(err, ASSAY_NOT_FOUND, "%s: no such file", name);
}

static assay_status read_bytes(const store_file *file, uint64_t offset, size_t size, void *out,
                               assay_error *err) {
    (void)err;
    if (offset > file->size || size > file->size - offset)
        abort();
    memcpy(out, ((const held_file *)file)->content.data + offset, size);
    return ASSAY_OK;
}

static assay_status read_header(const void *file, uint64_t offset, size_t size, uint64_t limit, void *out,
                                assay_error *err) {
    (void)limit;
    return read_bytes(file, offset, size, out, err);
}

static void add_file(arena *a, memory_store *m, const char *name, str content) {
    PUSH(a, m->files, (held_file){{.store = &m->store, .name = name, .size = content.size}, content});
}

store *memory_folder(arena *a, str files) {
    static const store_methods methods = {
        .list = list_files, .open = open_file, .read = read_bytes, .read_header = read_header};
    memory_store *m = NEW(a, memory_store);
    m->store = (store){.methods = &methods, .location = "memory", .address = "memory", .name = "memory"};
    for (str name;
         str_cut_prefix(&files, FILE_MARK) && str_split(&files, '\n', &name) && m->files.count < 64;) {
        size_t end = str_find(files, STR(FILE_MARK));
        if (name.size > 0)
            add_file(a, m, str_copy(a, str_take(name, 255)).data, str_take(files, end));
        files = str_drop(files, end);
    }
    return &m->store;
}

store *memory_file(arena *a, const char *name, str content) {
    store *s = memory_folder(a, STR(""));
    add_file(a, (memory_store *)s, name, content);
    return s;
}

static bool collect(void *b, const char *bytes, size_t size) {
    put(b, (str){bytes, size});
    return true;
}

static void write_and_verify(arena *a, const assay_result *result, assay_syntax syntax) {
    builder written = {.arena = a};
    if (assay_result_write(result, &(assay_output){syntax, .write = collect, .context = &written}, NULL) !=
        ASSAY_OK)
        return;
    str rest = builder_str(&written);
    if (syntax == ASSAY_JSON && !json_parse_own(a, rest))
        abort();
    while (rest.size > 0) {
        uint32_t character = utf8_next(&rest);
        if (character == INVALID_UTF8 || (character != '\n' && is_control_character(character)))
            abort();
    }
}

typedef enum { ALONE, WITH_ITSELF, WITH_A_WEIGHT } second_operand;

static const struct {
    const char *command, *option, *value;
    second_operand second;
} runs[] = {
    {"info", "metadata"},
    {"meta"},
    {"tensors", "fold"},
    {"tensors", "roles"},
    {"tensors", "group", "role"},
    {"tensors", "group", "layer"},
    {"tensors", "sort", "name"},
    {"check", "deep"},
    {"check", "explain"},
    {"check", "set", "text_config.num_hidden_layers=2"},
    {"stats", "histogram"},
    {"stats", "sort", "l2"},
    {"dump", "slice", "...,-3:", WITH_A_WEIGHT},
    {"dump", "pool", "2x3", WITH_A_WEIGHT},
    {"hash"},
    {"fit"},
    {"diff", .second = WITH_ITSELF},
};

void run_a_command(arena *a, store *s, const char *file, str input) {
    assay_error err;
    assay_model handle = {.arena = a};
    if (model_open_at(a, "input", (source_place){s, file}, &(source_options){.threads = 1}, &handle.model,
                      &err) != ASSAY_OK)
        return;
    size_t chosen = 0;
    for (size_t i = 0; i < input.size; i += 8)
        chosen += (uint8_t)input.data[i];
    chosen %= COUNT_OF(runs);
    const weight_table *weights = &handle.model->weights;
    assay_operand operands[] = {{.model = &handle}, {.model = &handle}};
    if (runs[chosen].second == WITH_A_WEIGHT)
        operands[1] = (assay_operand){weights->count > 0 ? weights->items[0].name.data : ""};
    assay_options *options;
    assay_result *result;
    assay_options_create(&options, NULL);
    assay_options_set(options, "threads", "1", NULL);
    if (runs[chosen].option &&
        assay_options_set(options, runs[chosen].option, runs[chosen].value, NULL) != ASSAY_OK)
        abort();
    if (assay_run(&result, runs[chosen].command, operands, runs[chosen].second == ALONE ? 1 : 2, options,
                  NULL) == ASSAY_OK)
        for (assay_syntax syntax = ASSAY_TEXT; syntax <= ASSAY_CSV; syntax++)
            write_and_verify(a, result, syntax);
    assay_result_free(result);
    assay_options_free(options);
}
