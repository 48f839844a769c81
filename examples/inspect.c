/* Checks a model and, if a weight is named, prints its first values.
 *
 *     cc inspect.c $(pkg-config --cflags --libs assay) -o inspect
 *     ./inspect ./model model.norm.weight */
#include <stdio.h>

#include <assay.h>

static assay_status print_findings(const assay_model *model, assay_error *err) {
    assay_result *result;
    assay_value *fields = NULL;
    if (assay_run(&result, "check", &(assay_operand){.model = model}, 1, NULL, err) == ASSAY_OK)
        assay_result_fields(&fields, result, err);

    const assay_value *findings = assay_value_get(fields, "findings"), *finding;
    for (size_t i = 0; (finding = assay_value_at(findings, i)); i++)
        printf("%s: %s\n", assay_value_string(assay_value_get(finding, "severity")),
               assay_value_string(assay_value_get(finding, "rule")));
    if (fields)
        puts(assay_result_verdict(result) == ASSAY_PASSED ? "passed" : "failed");

    assay_value_free(fields);
    assay_result_free(result);
    return err->status;
}

static assay_status print_values(const assay_model *model, const char *name, assay_error *err) {
    assay_weight weight;
    if (assay_model_find(model, name, &weight, err) != ASSAY_OK)
        return err->status;
    float values[4];
    size_t count = weight.count < 4 ? (size_t)weight.count : 4;
    if (assay_model_read(model, &weight, 0, count, ASSAY_FLOATS, values, NULL, err) != ASSAY_OK)
        return err->status;
    for (size_t i = 0; i < count; i++)
        printf("%.9g\n", values[i]);
    return ASSAY_OK;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: inspect SOURCE [WEIGHT]\n", stderr);
        return 2;
    }
    assay_model *model;
    assay_error err;
    if (assay_model_open(&model, argv[1], NULL, &err) == ASSAY_OK) {
        printf("%zu tensors\n", assay_model_tensor_count(model));
        if (print_findings(model, &err) == ASSAY_OK && argc > 2)
            print_values(model, argv[2], &err);
    }
    assay_model_free(model);
    if (err.status != ASSAY_OK)
        fprintf(stderr, "%s\n", err.message);
    return err.status == ASSAY_OK ? 0 : 2;
}
