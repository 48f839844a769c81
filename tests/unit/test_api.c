/* The public interface, as a C program uses it. */
#include "unit.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "assay.h"

enum { VALUES = 300000, THREADS = 8, ROUNDS = 5 };

static char path[] = "/tmp/assay-api-XXXXXX";
static assay_model *shared_model;

/* One tensor of the integers from 0 on. */
static int open_sample(void **state) {
    (void)state;
    static const char header[] = "{\"__metadata__\":{\"limit\":\"-Infinity\"},\"ramp\":{\"dtype\":\"I32\","
                                 "\"shape\":[300,1000],\"data_offsets\":[0,1200000]}}";
    FILE *file = fdopen(mkstemp(path), "wb");
    fwrite((uint8_t[8]){sizeof header - 1}, 1, 8, file);
    fputs(header, file);
    for (uint32_t i = 0; i < VALUES; i++)
        fwrite((uint8_t[4]){(uint8_t)i, (uint8_t)(i >> 8), (uint8_t)(i >> 16)}, 1, 4, file);
    return fclose(file) != 0 || assay_model_open(&shared_model, path, NULL, NULL) != ASSAY_OK;
}

static int remove_sample(void **state) {
    (void)state;
    assay_model_free(shared_model);
    return unlink(path);
}

/* NULL on failure. */
static assay_value *fields_of(const char *command, assay_operand operand) {
    assay_result *result;
    assay_value *fields = NULL;
    if (assay_run(&result, command, &operand, 1, NULL, NULL) == ASSAY_OK)
        assay_result_fields(&fields, result, NULL);
    assay_result_free(result);
    return fields;
}

static void fields_are_reached_by_path_and_by_position(void **state) {
    (void)state;
    assay_value *fields = fields_of("tensors", (assay_operand){.text = path});
    const assay_value *row = assay_value_get(fields, "tensors.0");
    assert_int_equal(assay_value_kind(row), ASSAY_OBJECT);
    assert_string_equal(assay_value_key(row, 0), "name");
    assert_string_equal(assay_value_string(assay_value_at(row, 0)), "ramp");
    assert_int_equal(assay_value_count(assay_value_get(row, "shape")), 2);
    assert_int_equal(assay_value_integer(assay_value_get(row, "shape.1"), -1), 1000);
    assay_value_free(fields);

    fields = fields_of("meta", (assay_operand){.text = path});
    assert_true(assay_value_real(assay_value_at(assay_value_get(fields, "metadata"), 0)) == -INFINITY);
    assay_value_free(fields);
}

static void a_model_lists_its_tensors_and_no_more(void **state) {
    (void)state;
    assay_tensor t;
    assert_string_equal(assay_model_format(shared_model), "safetensors");
    assert_null(assay_model_architecture(shared_model));
    assert_null(assay_model_damage(shared_model, 0));
    assert_int_equal(assay_model_tensor_count(shared_model), 1);
    assert_true(assay_model_tensor(shared_model, 0, &t));
    assert_string_equal(t.name, "ramp");
    assert_true(t.rank == 2 && t.shape[0] == 300 && t.bytes == VALUES * sizeof(int32_t));
    assert_false(assay_model_tensor(shared_model, 1, &t));
}

static void an_absent_field_gives_the_fallbacks(void **state) {
    (void)state;
    assay_value *fields = fields_of("info", (assay_operand){.model = shared_model});
    const assay_value *absent = assay_value_get(assay_value_get(fields, "no.such"), "field");
    assert_int_equal(assay_value_kind(absent), ASSAY_NULL);
    assert_int_equal(assay_value_count(absent), 0);
    assert_null(assay_value_at(absent, 0));
    assert_null(assay_value_string(absent));
    assert_false(assay_value_bool(absent));
    assert_true(isnan(assay_value_real(absent)));
    assert_int_equal(assay_value_integer(assay_value_get(fields, "format"), -1), -1);
    assay_value_free(fields);
}

static void any_range_of_a_weight_can_be_read_and_no_more(void **state) {
    (void)state;
    assay_weight ramp;
    int32_t stored[2];
    float floats[2];
    assert_int_equal(assay_model_find(shared_model, "ramp", &ramp, NULL), ASSAY_OK);
    assert_int_equal(ramp.count, VALUES);
    assert_int_equal(assay_model_read(shared_model, &ramp, 77, 2, ASSAY_STORED, stored, NULL, NULL),
                     ASSAY_OK);
    assert_int_equal(assay_model_read(shared_model, &ramp, VALUES - 2, 2, ASSAY_FLOATS, floats, NULL, NULL),
                     ASSAY_OK);
    assert_true(stored[0] == 77 && stored[1] == 78 && floats[1] == VALUES - 1);
    assert_int_equal(assay_model_read(shared_model, &ramp, VALUES - 1, 2, ASSAY_FLOATS, floats, NULL, NULL),
                     ASSAY_USAGE);
    assert_int_equal(assay_model_read(shared_model, &ramp, UINT64_MAX, 2, ASSAY_FLOATS, floats, NULL, NULL),
                     ASSAY_USAGE);
}

/* Alternates between the shared model and one of its own, and counts the right answers. */
static void *measure_repeatedly(void *right_answers) {
    for (int i = 0; i < ROUNDS; i++) {
        assay_operand operand = {path, i % 2 == 0 ? shared_model : NULL};
        assay_value *stats = fields_of("stats", operand), *check = fields_of("check", operand);
        double mean = assay_value_real(assay_value_get(stats, "tensors.0.mean"));
        *(int *)right_answers += fabs(mean - (VALUES - 1) / 2.0) < 0.01 &&
                                 assay_value_integer(assay_value_get(check, "coverage.total"), 0) == 1;
        assay_value_free(stats);
        assay_value_free(check);
    }
    return NULL;
}

static void threads_can_use_the_library_and_one_model_at_once(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    int right_answers[THREADS] = {0};
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, measure_repeatedly, &right_answers[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(right_answers[i], ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_can_use_the_library_and_one_model_at_once),
        cmocka_unit_test(fields_are_reached_by_path_and_by_position),
        cmocka_unit_test(a_model_lists_its_tensors_and_no_more),
        cmocka_unit_test(an_absent_field_gives_the_fallbacks),
        cmocka_unit_test(any_range_of_a_weight_can_be_read_and_no_more),
    };
    return cmocka_run_group_tests(tests, open_sample, remove_sample);
}
