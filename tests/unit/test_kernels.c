/* Compares the builds of the kernels with each other, and their moments with plain arithmetic on the decoded
 * values. The values themselves are compared with ggml's and numpy's in tests/cli/test_dump.py.
 *
 * tools/test-neon.sh cross-compiles this file, so it can't use cmocka. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/isa.h"
#include "codec/values.h"

#define MOST_VALUES (2 * TILE_VALUES + 5 * 256)

static uint8_t storage[8 * MOST_VALUES + 1];
static uint8_t *const stored = storage + 1; /* no address is aligned */
static int failures;

#define EXPECT(condition, what) expect(condition, #condition, what)

static void expect(bool holds, const char *condition, const char *what) {
    if (!holds && failures++ < 20)
        fprintf(stderr, "%s on %s: not true that %s\n", what, isa_name(isa_current()), condition);
}

static unsigned next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(state >> 33);
}

static bool near(double got, double wanted, double scale) {
    return fabs(got - wanted) <= 5e-6 * fabs(wanted) + 1e-7 * scale;
}

/* Values are divided by the largest, so that their squares stay in range. */
static void expect_moments_of(const moments *m, const double *values, size_t count, const char *what) {
    moments wanted = {.min = INFINITY, .max = -INFINITY};
    for (size_t i = 0; i < count; i++) {
        *(isnan(values[i]) ? &wanted.nan : isinf(values[i]) ? &wanted.inf : &wanted.finite) += 1;
        wanted.zeros += values[i] == 0;
        wanted.min = isfinite(values[i]) ? fmin(wanted.min, values[i]) : wanted.min;
        wanted.max = isfinite(values[i]) ? fmax(wanted.max, values[i]) : wanted.max;
    }
    EXPECT(m->finite == wanted.finite && m->nan == wanted.nan && m->inf == wanted.inf, what);
    EXPECT(m->zeros == wanted.zeros, what);
    EXPECT(wanted.finite == 0 || (m->min == wanted.min && m->max == wanted.max), what);
    if (wanted.finite == wanted.zeros)
        return;

    double unit = moments_max_abs(&wanted), n = (double)wanted.finite, sum = 0, sum_abs = 0, squares = 0,
           spread = 0;
    for (size_t i = 0; i < count; i++) {
        double x = isfinite(values[i]) ? values[i] / unit : 0;
        sum += x;
        sum_abs += fabs(x);
        squares += x * x;
    }
    for (size_t i = 0; i < count; i++)
        spread += isfinite(values[i]) ? (values[i] / unit - sum / n) * (values[i] / unit - sum / n) : 0;
    EXPECT(near(moments_mean(m) / unit, sum / n, sum_abs / n), what);
    EXPECT(near(moments_mean_abs(m) / unit, sum_abs / n, 0), what);
    EXPECT(near(moments_std(m) / unit, sqrt(spread / n), 0), what);
    EXPECT(isinf(sqrt(squares) * unit) || near(moments_l2(m) / unit, sqrt(squares), 0), what);
}

static bool same_bits(const double *a, const double *b, size_t count) {
    bool same = true;
    for (size_t i = 0; i < count; i++)
        same &= isnan(a[i]) ? isnan(b[i]) != 0 : a[i] == b[i] && !signbit(a[i]) == !signbit(b[i]);
    return same;
}

static void check_stored(const type_info *type, size_t count) {
    static double baseline[MOST_VALUES], values[MOST_VALUES];
    for (isa set = ISA_BASELINE; isa_use(set); set++) {
        moments m = {0};
        decode_doubles(type, stored, count, values);
        if (set == ISA_BASELINE)
            memcpy(baseline, values, count * sizeof *values);
        EXPECT(same_bits(values, baseline, count), type->name);
        measure_stored(&m, type, stored, count);
        expect_moments_of(&m, baseline, count, type->name);
    }
}

/* Random bytes make wild scales. Without their second bit, every float in them is finite and below 2. */
static void every_build_decodes_and_measures_every_type_alike(void) {
    static const size_t counts[] = {1, 7, 33, 1000, TILE_VALUES - 256, MOST_VALUES};
    for (const type_info *type = type_table; type < type_table + TYPE_COUNT; type++) {
        for (size_t i = 0; i < 2 * COUNT_OF(counts) && !type_undecodable(type); i++) {
            size_t blocks = MAX_OF(counts[i / 2] / type->block_values, 1);
            for (size_t at = 0; at < blocks * type->block_bytes; at++)
                stored[at] = (uint8_t)(next_random() & (i % 2 ? 0xFF : 0xBF));
            check_stored(type, blocks * type->block_values);
        }
    }
}

static double random_unit(void) {
    return next_random() / 0x1p30 - 1;
}

static void moments_survive_extreme_sizes_and_large_means(void) {
    static const struct {
        double centre, width;
    } ranges[] = {{0, 0.02}, {0, 1e30},      {0, 1e-30}, {0, 3e38}, {0, 1e-42}, {0, 1e-12},
                  {1e6, 1},  {-1000, 0.001}, {1.1, 1},   {0.1, 0},  {0, 0}};
    for (size_t r = 0; r < COUNT_OF(ranges); r++) {
        for (size_t i = 0; i < MOST_VALUES; i++)
            memcpy(stored + 4 * i, &(float){(float)(ranges[r].centre + ranges[r].width * random_unit())}, 4);
        check_stored(&type_table[TYPE_F32], MOST_VALUES);
        for (size_t i = 0; i < MOST_VALUES; i++)
            memmove(stored + 2 * i, stored + 4 * i + 2, 2);
        check_stored(&type_table[TYPE_BF16], MOST_VALUES);
    }
    for (int exponent = -1000; exponent <= 1000; exponent += 200) {
        for (size_t i = 0; i < MOST_VALUES; i++)
            memcpy(stored + 8 * i, &(double){i < TILE_VALUES ? ldexp(random_unit(), exponent) : 0}, 8);
        check_stored(&type_table[TYPE_F64], MOST_VALUES);
    }
}

/* Some scales are zero, some offsets cancel a code exactly, and some put every value on one side of zero. */
static void fill_tile(code_tile *tile, int codes) {
    for (size_t i = 0; i < tile->count; i++)
        tile->codes[i] =
            (int8_t)((int)(next_random() % (unsigned)codes) - (tile->kind == TILE_OFFSETS ? 0 : codes / 2));
    for (size_t i = 0; i < tile->count / tile->group; i++) {
        float root = (float)(codes * (random_unit() + 0.5));
        tile->scales[i] = next_random() % 8 == 0 ? 0 : (float)random_unit();
        tile->shifts[i] = tile->kind == TILE_ZEROS ? (float)tile->codes[next_random() % tile->count]
                          : next_random() % 4 == 0 ? -(tile->scales[i] * roundf(root))
                                                   : root * (float)random_unit();
    }
}

static void codes_measure_as_their_values_do(void) {
    static const char *const kinds[] = {"codes", "codes with offsets", "codes with zeros"};
    static code_tile tile;
    static float floats[TILE_VALUES];
    static double values[TILE_VALUES];
    for (unsigned trial = 0; trial < 48; trial++) {
        tile = (code_tile){TILE_VALUES - 32 * (trial / 6), trial % 2 ? 16 : 32, (tile_kind)(trial / 2 % 3)};
        fill_tile(&tile, trial < 24 ? 2 << trial / 6 : tile.kind == TILE_OFFSETS ? 128 : 256);
        for (isa set = ISA_BASELINE; isa_use(set); set++) {
            moments m = {0};
            decode_codes(&tile, floats);
            decode_doubles(&type_table[TYPE_F32], floats, tile.count, values);
            measure_codes(&m, &tile);
            expect_moments_of(&m, values, tile.count, kinds[tile.kind]);
        }
    }
}

int main(void) {
    every_build_decodes_and_measures_every_type_alike();
    moments_survive_extreme_sizes_and_large_means();
    codes_measure_as_their_values_do();
    for (isa set = ISA_BASELINE; isa_use(set); set++)
        printf("%s ", isa_name(set));
    printf("compared, with %d failures\n", failures);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
