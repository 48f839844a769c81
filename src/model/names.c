#include "model/names.h"

#include "base/sort.h"

str name_number(str name, size_t position) {
    uint64_t number;
    for (str field; str_split(&name, '.', &field);)
        if (str_to_count(field, &number) && (field.size == 1 || field.data[0] != '0') && position-- == 0)
            return field;
    return (str){0};
}

uint64_t name_layer(str name) {
    uint64_t layer;
    return str_to_count(name_number(name, 0), &layer) ? layer : UNKNOWN_COUNT;
}

str name_layer_prefix(str name) {
    str number = name_number(name, 0);
    if (number.data)
        return str_take(name, (size_t)(number.data - name.data) + number.size);
    if (!str_cut_suffix(&name, ".weight"))
        str_cut_suffix(&name, ".bias");
    return name;
}

/* strstr is several times as quick as str_contains. It stops at a NUL, which no real name has inside. */
bool name_is_expert(str name) {
    static const char *const marks[] = {
        ".experts.",           "_exps.",         "_chexps.",     ".switch_mlp.",      "_moe.input_linear.",
        "_moe.output_linear.", ".moe.gate_proj", ".moe.up_proj", ".moe.gate_up_proj", ".moe.down_proj",
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(name.data, marks[i]))
            return true;
    return false;
}

void put_layers_of(builder *b, const char *lead, const str_list *names) {
    LIST(uint64_t) layers = {0};
    for (size_t i = 0; i < names->count; i++) {
        uint64_t layer = name_layer(names->items[i]);
        if (layer != UNKNOWN_COUNT && (layers.count == 0 || layer != layers.items[layers.count - 1]))
            PUSH(b->arena, layers, layer);
    }
    if (layers.count == 0)
        return;
    sort_stable(b->arena, layers.items, layers.count, sizeof *layers.items, compare_u64, NULL);
    put_format(b, "%slayer%s ", lead, layers.items[0] == layers.items[layers.count - 1] ? "" : "s");
    put_ranges(b, layers.items, layers.count);
}
