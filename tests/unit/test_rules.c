/* The rule language, on models that exist only as names and shapes. */
#include "arch/layout.h"
#include "base/json.h"
#include "unit.h"

/* `weights` is a JSON object of shapes. */
static const model *make_model(arena *a, const char *settings, const char *weights) {
    const datum *shapes = json_parse(a, str_of(weights));
    model *m = NEW(a, model);
    weight *items = NEW_ARRAY(a, weight, shapes->count);
    m->settings = datum_keep(
        a, datum_with(a, json_parse(a, str_of(settings)), STR("model_type"), datum_of_string(STR("x"))));
    for (size_t i = 0; i < shapes->count; i++) {
        const datum *extents = &shapes->members[i].value;
        uint64_t *dims = NEW_ARRAY(a, uint64_t, extents->count);
        for (size_t axis = 0; axis < extents->count; axis++)
            dims[axis] = datum_count_or(&extents->items[axis], 0);
        items[i] = (weight){shapes->members[i].key, {dims, extents->count}};
        map_add(a, &m->weights.names, items[i].name);
    }
    m->weights.items = items;
    m->weights.count = shapes->count;
    return m;
}

static layout match(arena *a, const char *body, const char *settings, const char *weights) {
    rulebook *book = rulebook_create(a);
    rulebook_add(book, "test", str_format(a, "arch x {\n%s\n}", body));
    layout l;
    assay_error err;
    if (layout_match(a, book, make_model(a, settings, weights), &(match_options){.placements = true}, &l,
                     &err))
        fail_msg("%s", err.message);
    return l;
}

/* One letter for each weight's verdict, and then the names that are missing. */
static const char *outcome(arena *a, const char *body, const char *settings, const char *weights) {
    layout l = match(a, body, settings, weights);
    builder b = {.arena = a};
    for (size_t i = 0, count = json_parse(a, str_of(weights))->count; i < count; i++)
        put_char(&b, "SUAD"[l.verdicts[i]]);
    for (size_t i = 0; i < l.problems.count; i++)
        if (l.problems.items[i].kind == PROBLEM_MISSING)
            put_format(&b, " %s", l.problems.items[i].name.data);
    return builder_str(&b).data;
}

static value value_after(arena *a, const char *statements, const char *formula_text, const char *settings) {
    const char *body = str_format(a, "%s\nw: [%s]", statements, formula_text).data;
    return match(a, body, settings, "{\"w\": [1]}").placements[0].expected.extents[0];
}

static const char *shown(arena *a, void (*wording)(builder *, value), value v) {
    builder b = {.arena = a};
    wording(&b, v);
    return builder_str(&b).data;
}

static void formulas_have_pythons_values(void **state) {
    static const char *const cases[][2] = {
        {"2 + 3 * 4 - 1", "13"},
        {"-7 / 2", "-4"},
        {"-7 % 3", "2"},
        {"int(4096 * 0.25)", "1024"},
        {"ceil(real(17) / 16) + round(2.5) + pow(2, 10)", "1028"},
        {"0 || null || 5", "5"},
        {"1 < 2 == true && !(3 in [1, 2]) ? 6 : 7", "6"},
        {"sum([k * k for 1 <= k < 4])", "14"},
        {"count(split(\"a-b-a\", \"-\"), \"a\") + len(\"ab\" + \"c\")", "5"},
        {"[4, 5, 6][-1] + 7[3]", "13"},
        {"\"M*E\"[1] == \"*\" && starts(\"gated-gelu\", \"gated\") && \"el\" in \"gelu\"", "true"},
        {"[4][1]", "?"},
        {"\"4\" * 2", "?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(shown(*state, put_value, value_after(*state, "", cases[i][0], "{}")),
                            cases[i][1]);
}

static void an_overflow_or_a_division_by_zero_fits_no_tensor(void **state) {
    const char *rules = "key n\na: [n * n]; b: [1 / (n - n)]; c: [-n - n - n]";
    assert_string_equal(
        outcome(*state, rules, "{\"n\": 4611686018427387904}", "{\"a\":[0],\"b\":[0],\"c\":[0]}"), "DDD");
}

static void keys_take_spellings_defaults_and_overrides(void **state) {
    static const char *const cases[][4] = {
        {"key a | b = 1", "a", "{\"b\": 2}", "b 2"},
        {"key a ?= 2 * b, b = 3", "a + 1", "{\"a\": null}", "2 x b 3 + 1"},
        {"key a = 1\nkey a ?= 2", "a", "{}", "a 1"},
        {"key a = 1\nkey a ?= 2", "a", "{\"a\": null}", "a 2"},
        {"let a = 4\nkey a", "a", "{\"a\": 5}", "4"},
        {"key a = b, b = 1\nlet b = 9", "a", "{}", "b 1"},
        {"key a[i] = i * 2", "a[3]", "{}", "a 6"},
        {"key a[i]", "a[1]", "{\"a\": [7, 8]}", "a.1 8"},
        {"key a[i]", "a[1]", "{\"a\": 7}", "a 7"},
        {"key a, b, each\noverride each[5]", "(a + b) * a",
         "{\"a\": 1, \"b\": 2, \"each\": {\"05\": {\"a\": 3}}}", "(a 3 + b 2) x a 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            shown(*state, put_formula, value_after(*state, cases[i][0], cases[i][1], cases[i][2])),
            cases[i][3]);
}

static void statements_place_weights(void **state) {
    static const char *const cases[][3] = {
        {"l.{i < 3}.w: [i] if i > 0", "{\"l.0.w\":[0], \"l.1.w\":[2]}", "SD l.2.w"},
        {"key n\nl.{i < n}.w: [1]; v: [n]", "{\"l.0.w\":[1], \"l.1.w\":[1], \"v\":[9]}", "AAU"},
        {"key f\nif f { a: [1] } else { b: [1] }", "{\"a\":[2]}", "U"},
        {"old | new | .: { a: [1]; b: [1] }", "{\"new.a\":[1]}", "A new.b"},
        {"either { w: [1, 2] } or { w: [2, 1] }", "{\"w\":[2, 1]}", "A"},
        {"either { a: [1]; b: [1] } or { }\neither { c: [1] } or { }", "{\"a\":[1]}", "A b"},
        {"t: unchecked\nt.w: [1]", "{\"t.w\":[2], \"t.x.y\":[1], \"tx\":[1]}", "DUS"},
        {"m.w: [_]\n*: unchecked", "{\"m.w\":[5], \"m.v\":[1], \"head.w\":[1]}", "ASU"},
        {"key: [1]; in.w: [1] optional; v: [1] if stored(\"key\")", "{\"key\":[1]}", "A"},
        {"key t = \"new\"\ntower: use arch t", "{\"tower.w\":[1], \"w\":[1]}", "US"},
        {"in \"absent\", \".\" { key n = 2; w: [n] }", "{\"w\":[2]}", "A"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(outcome(*state, cases[i][0], "{}", cases[i][1]), cases[i][2]);
}

static void a_placement_has_role_layer_expert_and_conversion(void **state) {
    layout l = match(*state,
                     "l.{i < 2}.{e < 3}: { up: linear(1, 1, true) as ffn_up by plus(i + 1) | from a, b by "
                     "fused } as *_exps optional",
                     "{}", "{\"l.1.2.up.bias\": [1]}");
    const placement *p = &l.placements[0];
    assert_string_equal(p->role.data, "ffn_up_exps");
    assert_true(p->bias && p->layer == 1 && p->expert == 2);
    assert_true(p->conversion->steps.items[0].kind == TRANSFORM_PLUS &&
                p->conversion->steps.items[0].arguments[0] == 2);
    assert_int_equal(p->conversion->other->sources.count, 2);
}

static void caches_are_listed_without_weights(void **state) {
    layout l =
        match(*state, "use arch \"gemma2\"", "{\"num_hidden_layers\": 2, \"sliding_window\": 77}", "{}");
    assert_int_equal(l.problems.count, 0);
    assert_int_equal(l.caches.count, 2);
    assert_true(l.caches.items[0].keys == 4 * 256 && l.caches.items[0].window == 77);
    assert_true(l.caches.items[1].layer == 1 && l.caches.items[1].window == 0);
}

static void every_built_in_architecture_is_free_of_mistakes(void **state) {
    for (definition_kind kind = DEFINES_ARCH; kind < DEFINITION_KINDS; kind++) {
        str_list names = rulebook_built_in(*state, kind);
        rulebook *book = rulebook_create(*state);
        assay_error err;
        assert_true(names.count > 0);
        for (size_t i = 0; i < names.count; i++) {
            symbol *name = rulebook_symbol(book, names.items[i]);
            assert_non_null(rulebook_find(book, kind, name));
            if (rulebook_verify(book, kind, name, &err) != ASSAY_OK)
                fail_msg("in %s: %s", name->text.data, err.message);
        }
    }
}

static void a_model_parses_only_the_files_that_it_needs(void **state) {
    rulebook *book = rulebook_create(*state);
    assay_error err;
    assert_int_equal(rulebook_verify(book, DEFINES_ARCH, rulebook_symbol(book, STR("llama")), &err),
                     ASSAY_OK);
    assert_in_range(book->files.count, 1, 6);
}

static void a_garbled_rule_file_runs_or_is_refused_with_its_place(void **state) {
    static const char sound[] =
        "part p(a, b = [k for k < a]) { {\"w\"}{j < a} | .: [b[0], _] as r.* by rows(1, a) | from s; yield "
        "}\n"
        "arch x { key n | m[i < 2]: u32[] ?= 2, o from /p.q required # note\n"
        " in \"s\", \"..\" { override o; either { p(3) { t: unchecked } } or { *: unchecked } }\n"
        " if n[0] > 1.5 { cache keys = -n[1] } else if !o { use p(2) } else { for i < 9 { state conv = i } "
        "}\n"
        " require o || stored(\"w\") ? 1 : 0, \"a {o} b\" as id; classes \"C\" }\n";
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        arena *a = arena_child(*state);
        char *text = arena_copy(a, sound, sizeof sound, 1);
        size_t size = round % 8 == 7 ? random_below(&seed, sizeof sound) : sizeof sound - 1;
        for (int changes = round % 4; changes > 0; changes--)
            text[random_below(&seed, sizeof sound - 1)] = sound[random_below(&seed, sizeof sound)];
        rulebook *book = rulebook_create(a);
        rulebook_add(book, "garbled", str_copy(a, (str){text, size}));
        layout l;
        assay_error err;
        const model *m = make_model(a, "{\"s\": {\"n\": [1, 2]}}", "{\"w0\": [0, 3]}");
        if (rulebook_verify(book, DEFINES_ARCH, rulebook_symbol(book, STR("x")), &err) != ASSAY_OK ||
            layout_match(a, book, m, &(match_options){.placements = true}, &l, &err) != ASSAY_OK)
            assert_true(round % 4 > 0 && str_starts(str_of(err.message), "garbled:"));
        arena_free(a);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(formulas_have_pythons_values),
        TEST(an_overflow_or_a_division_by_zero_fits_no_tensor),
        TEST(keys_take_spellings_defaults_and_overrides),
        TEST(statements_place_weights),
        TEST(a_placement_has_role_layer_expert_and_conversion),
        TEST(caches_are_listed_without_weights),
        TEST(every_built_in_architecture_is_free_of_mistakes),
        TEST(a_model_parses_only_the_files_that_it_needs),
        TEST(a_garbled_rule_file_runs_or_is_refused_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
