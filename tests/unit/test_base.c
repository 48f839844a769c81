#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/builder.h"
#include "base/guard.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/sort.h"
#include "base/unicode.h"

static void lists_keep_their_items_while_others_grow_between_them(void **state) {
    LIST(uint64_t) lists[3] = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < 600000; i++) {
        size_t which = random_below(&seed, COUNT_OF(lists));
        PUSH(*state, lists[which], lists[which].count * 3 + which);
        if (i % 1000 == 0)
            arena_alloc(*state, random_below(&seed, 9000), 1);
    }
    for (size_t which = 0; which < COUNT_OF(lists); which++)
        for (size_t i = 0; i < lists[which].count; i++)
            assert_true(lists[which].items[i] == i * 3 + which);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static assay_status ask_for_too_much(void *a, assay_error *err) {
    (void)err;
    arena_alloc(a, SIZE_MAX / 2, 4);
    return ASSAY_OK;
}

static void running_out_of_memory_is_an_error_and_resources_are_released_once(void **state) {
    int released = 0;
    arena *parent = arena_child(*state), *early = arena_child(parent), *late = arena_child(parent);
    arena_defer(early, count_release, &released);
    arena_defer(late, count_release, &released);
    assay_error err;
    assert_int_equal(guard_run(ask_for_too_much, late, &err), ASSAY_NO_MEMORY);
    arena_free(early);
    assert_int_equal(released, 1);
    arena_free(parent);
    assert_int_equal(released, 2);
}

static void a_map_numbers_names_in_order_of_arrival(void **state) {
    enum { NAMES = 5000 };
    size_t *number_of = NEW_ARRAY(*state, size_t, NAMES), distinct = 0;
    name_map map = {0};
    uint64_t seed = 2;
    for (size_t i = 0; i < 4 * NAMES; i++) {
        size_t which = random_below(&seed, NAMES);
        str name = str_format(*state, "%.*s%zu", (int)(which % 9), "layers.x.", which);
        assert_true(map_find(&map, name) == number_of[which] - 1);
        number_of[which] = number_of[which] ? number_of[which] : ++distinct;
        assert_int_equal(map_add(*state, &map, name), number_of[which] - 1);
    }
}

static int compare_high_halves(const void *a, const void *b, const void *unused) {
    return compare_u64(&(uint64_t){*(const uint64_t *)a >> 32}, &(uint64_t){*(const uint64_t *)b >> 32},
                       unused);
}

static int compare_whole(const void *a, const void *b) {
    return compare_u64(a, b, NULL);
}

static void sorting_is_stable(void **state) {
    uint64_t seed = 3;
    for (size_t count = 0; count < 200; count++) {
        uint64_t *ours = NEW_ARRAY(*state, uint64_t, count + 1);
        for (size_t i = 0; i < count; i++)
            ours[i] = (uint64_t)random_below(&seed, 20) << 32 | i;
        uint64_t *expected = arena_copy(*state, ours, count + 1, sizeof *ours);
        qsort(expected, count, sizeof *expected, compare_whole);
        sort_stable(*state, ours, count, sizeof *ours, compare_high_halves, NULL);
        assert_memory_equal(ours, expected, count * sizeof *ours);
    }
}

static void natural_order_compares_numbers_by_value(void **state) {
    (void)state;
    const char *ascending[] = {"",   "a",  "a.2", "a.02.b", "a.2.b", "a.10", "a.99999999999999999999999",
                               "b1", "b1a"};
    for (size_t i = 0; i < COUNT_OF(ascending); i++) {
        for (size_t j = 0; j < COUNT_OF(ascending); j++) {
            int order = str_compare_natural(str_of(ascending[i]), str_of(ascending[j]));
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
}

static void every_character_survives_utf8_and_no_surrogate_does(void **state) {
    (void)state;
    for (uint32_t character = 0; character <= 0x10FFFF; character++) {
        char bytes[4];
        str encoded = {bytes, utf8_encode(character, bytes)};
        assert_true(utf8_next(&encoded) == (character >> 11 == 0xD800 >> 11 ? INVALID_UTF8 : character));
    }
    assert_false(utf8_is_valid(STR("\xC0\x80")));
    assert_false(utf8_is_valid(STR("\xF4\x90\x80\x80")));
}

static void every_real_reads_back_exactly(void **state) {
    builder b = {.arena = *state};
    uint64_t seed = 4;
    for (size_t i = 0; i < 200000; i++) {
        uint64_t bits = random_next(&seed);
        double real = i % 2 ? (double)(int64_t)(bits % 2000001 - 1000000) / 1000 : 0;
        if (i % 2 == 0 && (bits >> 52 & 0x7FF) != 0x7FF)
            memcpy(&real, &bits, sizeof real);
        b.size = 0;
        put_real(&b, real);
        assert_true(strtod(builder_str(&b).data, NULL) == real);
    }
}

static void significant_digits_are_those_of_printf(void **state) {
    builder b = {.arena = *state};
    uint64_t seed = 5;
    for (size_t i = 0; i < 300000; i++) {
        int digits = 1 + (int)random_below(&seed, 17);
        double mantissa = i % 3 ? (double)((int64_t)random_next(&seed) >> random_below(&seed, 64)) : 99995;
        double real =
            i % 2 ? ldexp(mantissa, -(int)random_below(&seed, 120)) : mantissa / pow(10, (double)(i % 31));
        char expected[40];
        snprintf(expected, sizeof expected, "%.*g", digits, real);
        b.size = 0;
        put_significant(&b, real, digits);
        assert_string_equal(builder_str(&b).data, expected);
    }
}

static void numbers_are_worded_for_people(void **state) {
    assert_string_equal(worded(*state, put_grouped, UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(worded(*state, put_rounded, 999999), "1.00M");
    assert_string_equal(worded(*state, put_size, 1023), "1023 B");
    assert_string_equal(worded(*state, put_size, 3 * GIB / 2), "1.50 GiB");
    builder b = {.arena = *state};
    put_ranges(&b, (uint64_t[]){0, 1, 1, 2, 5, 7, 8}, 7);
    put_shell_word(&b, STR("it's $x"));
    assert_string_equal(builder_str(&b).data, "0-2,5,7-8'it'\\''s $x'");
}

static assay_status mark_and_fail_from_500(void *marks, size_t task, size_t worker, assay_error *err) {
    (void)worker;
    ((uint8_t *)marks)[task]++;
    return task < 500 ? ASSAY_OK : FAIL(err, ASSAY_DAMAGED, "task %zu", task);
}

static void the_pool_runs_each_task_once_and_reports_the_first_failure(void **state) {
    for (size_t workers = 1; workers <= 8; workers++) {
        uint8_t *marks = NEW_ARRAY(*state, uint8_t, 1000);
        assay_error err;
        assert_int_equal(pool_run(mark_and_fail_from_500, marks, 1000, workers, &err), ASSAY_DAMAGED);
        assert_string_equal(err.message, "task 500");
        for (size_t task = 0; task <= 500; task++)
            assert_int_equal(marks[task], 1);
    }
}

static bool refuse_to_go_on(void *context, const char *activity, uint64_t done, uint64_t total) {
    (void)context, (void)activity, (void)done, (void)total;
    return false;
}

static void the_progress_callback_cancels_the_pool(void **state) {
    progress p = {.callback = refuse_to_go_on, .caller = pthread_self()};
    assay_error err;
    progress_attach(&p);
    assay_status status = pool_run(mark_and_fail_from_500, NEW_ARRAY(*state, uint8_t, 9), 9, 1, &err);
    progress_attach(NULL);
    assert_int_equal(status, ASSAY_CANCELLED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(lists_keep_their_items_while_others_grow_between_them),
        TEST(running_out_of_memory_is_an_error_and_resources_are_released_once),
        TEST(a_map_numbers_names_in_order_of_arrival),
        TEST(sorting_is_stable),
        TEST(natural_order_compares_numbers_by_value),
        TEST(every_character_survives_utf8_and_no_surrogate_does),
        TEST(every_real_reads_back_exactly),
        TEST(significant_digits_are_those_of_printf),
        TEST(numbers_are_worded_for_people),
        TEST(the_pool_runs_each_task_once_and_reports_the_first_failure),
        TEST(the_progress_callback_cancels_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
