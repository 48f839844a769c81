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

/* One round of a transposition. */
INLINE void unzip(vint *v, int count, vint evens(vint, vint), vint odds(vint, vint)) {
    vint unzipped[MOST_VECTORS];
    for (int i = 0; i < count / 2; i++) {
        unzipped[i] = evens(v[2 * i], v[2 * i + 1]);
        unzipped[count / 2 + i] = odds(v[2 * i], v[2 * i + 1]);
    }
    for (int i = 0; i < count; i++)
        v[i] = unzipped[i];
}

/* Loads LANES groups so that a lane has codes of the same group in every vector, in the order of vdeal. */
INLINE void load_transposed(vint out[MOST_VECTORS], const int8_t *codes, int count) {
    for (int i = 0; i < count; i++)
        out[i] = LOAD(vint, codes + i * VECTOR_BYTES);
    if (count == 8)
        unzip(out, count, veven_parts, vodd_parts);
    unzip(out, count, veven_lanes, vodd_lanes);
    unzip(out, count, veven_lanes, vodd_lanes);
}

/* One of the four bytes in each lane, chosen by `pick`. */
INLINE vfloat pick_byte(vchar bytes, vchar pick(vchar, vchar)) {
    bytes = pick(bytes, (vchar)((vuint)bytes << 16));
    bytes = pick(bytes, (vchar)((vuint)bytes << 8));
    return to_float((vint)bytes >> 24);
}

/* Of the codes of LANES groups. All but the range are of their distances from a centre. */
typedef struct {
    vchar min, max; /* of the four bytes in a lane */
    vint distances, magnitudes, squares;
    vint off_centre; /* how many distances are not zero; with offsets, 255 for each negative one */
} code_sums;

INLINE code_sums sum_codes(const int8_t *codes, int group, bool has_offsets, vint centre) {
    vint vectors[MOST_VECTORS];
    load_transposed(vectors, codes, group / 4);
    code_sums c = {(vchar)vectors[0], (vchar)vectors[0]};
    vbyte off_centre = {0};
    for (int i = 0; i < group / 4; i++) {
        vchar distance = (vchar)((vbyte)vectors[i] - (vbyte)(centre * 0x01010101));
        vbyte magnitude = abs_i8(distance);
        c.min = i > 0 ? min_i8(c.min, (vchar)vectors[i]) : c.min;
        c.max = i > 0 ? max_i8(c.max, (vchar)vectors[i]) : c.max;
        c.distances = vadd_four_i8(c.distances, distance);
        c.magnitudes = vadd_four_u8(c.magnitudes, magnitude);
        c.squares = vadd_four_squares(c.squares, distance);
        if (has_offsets)
            c.off_centre =
                vadd_four_u8(c.off_centre, (vbyte)max_i8(min_i8(distance, (vchar){0} + 1), (vchar){0} - 1));
        else
            off_centre += min_u8(magnitude, (vbyte){0} + 1);
    }
    c.off_centre = has_offsets ? c.off_centre : vadd_four_u8(c.off_centre, off_centre);
    return c;
}

INLINE vfloat squares_of(const code_sums *c) {
    return to_float(vfinish_squares(c->squares, c->distances, c->magnitudes));
}

INLINE void add_range(tile_sums *totals, vfloat one_end, vfloat other_end) {
    totals->min = vmin(totals->min, vmin(one_end, other_end));
    totals->max = vmax(totals->max, vmax(one_end, other_end));
}

INLINE void add_scaled(tile_sums *totals, float_sums *part, const code_sums *c, vfloat scale) {
    part->values = vadd_product(part->values, scale, to_float(c->distances));
    part->magnitudes = vadd_product(part->magnitudes, vabs(scale), to_float(c->magnitudes));
    part->squares = vadd_product(part->squares, scale * scale, squares_of(c));
    totals->nonzero += (vuint)(c->off_centre & (scale != 0));
    add_range(totals, scale * pick_byte(c->min, min_i8), scale * pick_byte(c->max, max_i8));
}

/* The code whose value is nearest to zero. */
INLINE vint centre_of(vfloat scale, vfloat offset) {
    vfloat root = 0.5f - offset / scale;
    return __builtin_convertvector(vmin(vselect(root > 0, root, vsplat(0)), vsplat(INT8_MAX)), vint);
}

/* With `rest` the value of the centre, any other value is scale x distance + rest, and takes its sign from
 * the first term. So magnitudes and zeros too follow from sums of codes. */
INLINE void add_offset(tile_sums *totals, float_sums *part, const code_sums *c, vfloat scale, vfloat offset,
                       vint centre, int group) {
    /* The tally is above + 255 x below, which is 256 x below + the sum of the signs. */
    vint tally = c->off_centre & (scale != 0), below = (tally + 128) >> 8, signs = tally - (below << 8);
    vint off_centre = signs + below + below, on_centre = group - off_centre;
    vfloat rest = scale * to_float(centre) + offset;
    vfloat signed_rest = (vfloat)((vint)rest ^ ((vint)scale & INT32_MIN));
    vfloat scaled = scale * to_float(c->distances), values = vadd_product(scaled, rest, vsplat((float)group));
    vfloat magnitudes = vadd_product(vabs(scale) * to_float(c->magnitudes), signed_rest, to_float(signs));
    part->values += values;
    part->magnitudes += vadd_product(magnitudes, vabs(rest), to_float(on_centre));
    part->squares += vadd_product(scale * scale * squares_of(c), rest, scaled + values);
    totals->nonzero += (vuint)vselect_int(rest != 0, (vint){0} + group, off_centre);
    add_range(totals, scale * pick_byte(c->min, min_i8) + offset, scale * pick_byte(c->max, max_i8) + offset);
}

/* Each loop here is a long chain of results that wait for each other. They are kept apart because a processor
 * overlaps many turns of a short loop, but few of a long one. */
enum { STAGE = 16 };

INLINE float_sums sum_stage(tile_sums *totals, const code_tile *tile, size_t at, size_t steps, int group,
                            bool has_offsets) {
    vfloat scales[STAGE], offsets[STAGE];
    vint centres[STAGE];
    code_sums sums[STAGE];
    float_sums part = {0};
    for (size_t i = 0; i < steps && has_offsets; i++) {
        scales[i] = vdeal(vload(tile->scales + at + i * LANES));
        offsets[i] = vdeal(vload(tile->offsets + at + i * LANES));
        centres[i] = centre_of(scales[i], offsets[i]);
    }
    for (size_t i = 0; i < steps; i++)
        sums[i] = sum_codes(tile->codes + (at + i * LANES) * (size_t)group, group, has_offsets,
                            has_offsets ? centres[i] : (vint){0});
    for (size_t i = 0; i < steps; i++) {
        if (has_offsets)
            add_offset(totals, &part, &sums[i], scales[i], offsets[i], centres[i], group);
        else
            add_scaled(totals, &part, &sums[i], vdeal(vload(tile->scales + at + i * LANES)));
    }
    return part;
}

INLINE bool sum_groups(moments *m, const code_tile *tile, size_t groups, int group, bool has_offsets) {
    tile_sums totals = NO_SUMS;
    for (size_t at = 0, steps; (steps = MIN_OF((groups - at) / LANES, STAGE)) > 0; at += steps * LANES)
        carry(&totals, sum_stage(&totals, tile, at, steps, group, has_offsets));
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
