/* Moments of a tile of codes. Each lane takes one group, and sums its codes as integers, four to an
 * instruction. Only those sums meet the scale. */
#include "codec/kernels/sums.h"

void ISA(expand_codes)(float *out, const code_tile *tile, size_t first, size_t count) {
    unsigned shift = tile->group == 16 ? 4 : 5;
    for (size_t i = first; i < first + count; i += LANES, out += LANES) {
        vfloat values = tile->scales[i >> shift] * to_float(vload_i8(tile->codes + i));
        vstore(out, tile->has_offsets ? values + tile->offsets[i >> shift] : values);
    }
}

enum { MOST_VECTORS = 32 / 4 };

/* Loads LANES groups so that each lane of each vector has four codes of its own group. */
INLINE void load_transposed(vint out[MOST_VECTORS], const int8_t *codes, int vectors) {
    for (int i = 0; i < vectors; i++)
        out[i] = LOAD(vint, codes + i * VECTOR_BYTES);
    for (int left = vectors; left > 1; left /= 2) {
        vint dealt[MOST_VECTORS];
        for (int i = 0; i < vectors / 2; i++) {
            dealt[i] = vevens(out[2 * i], out[2 * i + 1]);
            dealt[vectors / 2 + i] = vodds(out[2 * i], out[2 * i + 1]);
        }
        for (int i = 0; i < vectors; i++)
            out[i] = dealt[i];
    }
}

/* One of the four bytes in each lane, chosen by `pick`. */
INLINE vfloat pick_byte(vchar bytes, vchar pick(vchar, vchar)) {
    bytes = pick(bytes, (vchar)((vuint)bytes << 16));
    bytes = pick(bytes, (vchar)((vuint)bytes << 8));
    return to_float((vint)bytes >> 24);
}

/* Of each group's codes. All but the range are of their distances from a centre. */
typedef struct {
    vfloat min, max, distances, magnitudes, squares;
    vint off_centre, signs;
} code_sums;

INLINE code_sums sum_codes(const int8_t *codes, int group, vint centre) {
    vint vectors[MOST_VECTORS], distances = {0}, magnitudes = {0}, squares = {0};
    load_transposed(vectors, codes, group / 4);
    vchar min = (vchar)vectors[0], max = min;
    vbyte off_centre = {0}, signs = {0};
    for (int i = 0; i < group / 4; i++) {
        vchar distance = (vchar)((vbyte)vectors[i] - (vbyte)(centre * 0x01010101));
        vbyte magnitude = abs_i8(distance);
        min = i > 0 ? min_i8(min, (vchar)vectors[i]) : min;
        max = i > 0 ? max_i8(max, (vchar)vectors[i]) : max;
        distances = vadd_four_i8(distances, distance);
        magnitudes = vadd_four_u8(magnitudes, magnitude);
        squares = vsubtract_squares(squares, magnitude);
        off_centre += min_u8(magnitude, (vbyte){0} + 1);
        signs += (vbyte)max_i8(min_i8(distance, (vchar){0} + 1), (vchar){0} - 1);
    }
    return (code_sums){pick_byte(min, min_i8),
                       pick_byte(max, max_i8),
                       to_float(distances),
                       to_float(magnitudes),
                       -to_float(squares),
                       vadd_four_u8((vint){0}, off_centre),
                       vadd_four_i8((vint){0}, (vchar)signs)};
}

INLINE void add_range(tile_sums *totals, vfloat one_end, vfloat other_end) {
    totals->min = vmin(totals->min, vmin(one_end, other_end));
    totals->max = vmax(totals->max, vmax(one_end, other_end));
}

INLINE void add_scaled(tile_sums *totals, float_sums *part, const code_tile *tile, size_t at, int group) {
    vfloat scale = vload(tile->scales + at);
    code_sums c = sum_codes(tile->codes + at * (size_t)group, group, (vint){0});
    part->values = vadd_product(part->values, scale, c.distances);
    part->magnitudes = vadd_product(part->magnitudes, vabs(scale), c.magnitudes);
    part->squares = vadd_product(part->squares, scale * scale, c.squares);
    totals->nonzero += (vuint)(c.off_centre & (scale != 0));
    add_range(totals, scale * c.min, scale * c.max);
}

/* The centre is the code whose value, `rest`, is nearest to zero. Any other value is scale x distance + rest,
 * and takes its sign from the first term, so magnitudes and zeros too follow from sums of codes. */
INLINE void add_offset(tile_sums *totals, float_sums *part, const code_tile *tile, size_t at, int group) {
    vfloat scale = vload(tile->scales + at), offset = vload(tile->offsets + at);
    vfloat root = 0.5f - offset / scale;
    vint centre = __builtin_convertvector(vmin(vselect(root > 0, root, vsplat(0)), vsplat(INT8_MAX)), vint);
    vfloat rest = scale * to_float(centre) + offset;
    code_sums c = sum_codes(tile->codes + at * (size_t)group, group, centre);

    vint off_centre = c.off_centre & (scale != 0), on_centre = group - off_centre;
    vfloat scaled = scale * c.distances, values = vadd_product(scaled, rest, vsplat((float)group));
    vfloat signed_rest = (vfloat)(((vint)rest ^ ((vint)scale & INT32_MIN)) & (scale != 0));
    part->values += values;
    part->magnitudes += vadd_product(vadd_product(vabs(scale) * c.magnitudes, signed_rest, to_float(c.signs)),
                                     vabs(rest), to_float(on_centre));
    part->squares += vadd_product(scale * scale * c.squares, rest, scaled + values);
    totals->nonzero += (vuint)(off_centre + (on_centre & (rest != 0)));
    add_range(totals, scale * c.min + offset, scale * c.max + offset);
}

INLINE bool sum_groups(moments *m, const code_tile *tile, size_t groups, int group, bool has_offsets) {
    tile_sums totals = NO_SUMS;
    for (size_t at = 0; at < groups;) {
        float_sums part = {0};
        for (size_t end = MIN_OF(groups, at + FLOAT_TERMS * LANES); at < end; at += LANES) {
            if (has_offsets)
                add_offset(&totals, &part, tile, at, group);
            else
                add_scaled(&totals, &part, tile, at, group);
        }
        carry(&totals, part);
    }
    return accept_sums(m, &totals, groups * (size_t)group);
}

/* One copy of the loop for each kind of tile. */
static bool sum_tile(moments *m, const code_tile *tile, size_t groups) {
    if (tile->group == 16)
        return tile->has_offsets ? sum_groups(m, tile, groups, 16, true)
                                 : sum_groups(m, tile, groups, 16, false);
    return tile->has_offsets ? sum_groups(m, tile, groups, 32, true) : sum_groups(m, tile, groups, 32, false);
}

void ISA(reduce_codes)(moments *m, const code_tile *tile) {
    _Alignas(64) float batch[BATCH_VALUES];
    size_t groups = tile->count / tile->group / LANES * LANES;
    size_t done = groups > 0 && sum_tile(m, tile, groups) ? groups * tile->group : 0;
    for (size_t n; (n = MIN_OF(tile->count - done, BATCH_VALUES)) > 0; done += n) {
        ISA(expand_codes)(batch, tile, done, n);
        ISA(reduce_f32)(m, batch, n);
    }
}
