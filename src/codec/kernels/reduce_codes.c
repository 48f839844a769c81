/* Moments of a tile of codes. Each lane takes one group, and sums its codes as integers, four to an
 * instruction. Only those sums meet the scale. */
#include "codec/kernels/sums.h"

INLINE void expand_kind(float *restrict out, const code_tile *tile, size_t first, size_t count,
                        tile_kind kind) {
    unsigned bits = tile->group == 16 ? 4 : 5;
    for (size_t i = first; i < first + count; i += LANES, out += LANES) {
        vfloat codes = to_float(vload_i8(tile->codes + i));
        float scale = tile->scales[i >> bits];
        vstore(out, kind == TILE_SCALED    ? scale * codes
                    : kind == TILE_OFFSETS ? scale * codes + tile->shifts[i >> bits]
                                           : scale * (codes - tile->shifts[i >> bits]));
    }
}

void ISA(expand_codes)(float *out, const code_tile *tile, size_t first, size_t count) {
    switch (tile->kind) {
    case TILE_SCALED: expand_kind(out, tile, first, count, TILE_SCALED); break;
    case TILE_OFFSETS: expand_kind(out, tile, first, count, TILE_OFFSETS); break;
    case TILE_ZEROS: expand_kind(out, tile, first, count, TILE_ZEROS); break;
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
    c.squares = vfinish_squares(c.squares, c.distances, c.magnitudes);
    c.off_centre = has_offsets ? c.off_centre : vadd_four_u8(c.off_centre, off_centre);
    return c;
}

/* A distance from a zero may not fit a signed byte, so only its magnitude is formed. */
INLINE code_sums sum_codes_around(const int8_t *codes, int group, vint zero) {
    vint vectors[MOST_VECTORS], sum = {0}, code_magnitudes = {0};
    load_transposed(vectors, codes, group / 4);
    code_sums c = {(vchar)vectors[0], (vchar)vectors[0]};
    vchar zeros = (vchar)(((vuint)zero & 0xFF) * 0x01010101);
    vbyte off_centre = {0};
    for (int i = 0; i < group / 4; i++) {
        vchar x = (vchar)vectors[i];
        vbyte magnitude = (vbyte)max_i8(x, zeros) - (vbyte)min_i8(x, zeros);
        c.min = i > 0 ? min_i8(c.min, x) : c.min;
        c.max = i > 0 ? max_i8(c.max, x) : c.max;
        sum = vadd_four_i8(sum, x);
        code_magnitudes = vadd_four_u8(code_magnitudes, abs_i8(x));
        c.magnitudes = vadd_four_u8(c.magnitudes, magnitude);
        c.squares = vadd_four_squares(c.squares, x);
        off_centre += min_u8(magnitude, (vbyte){0} + 1);
    }
    c.distances = sum - group * zero;
    c.squares = vfinish_squares(c.squares, sum, code_magnitudes) - zero * (sum + c.distances);
    c.off_centre = vadd_four_u8(c.off_centre, off_centre);
    return c;
}

INLINE void add_range(tile_sums *totals, vfloat one_end, vfloat other_end) {
    totals->min = vmin(totals->min, vmin(one_end, other_end));
    totals->max = vmax(totals->max, vmax(one_end, other_end));
}

INLINE void add_scaled(tile_sums *totals, float_sums *part, const code_sums *c, vfloat scale, vfloat zero) {
    part->values = vadd_product(part->values, scale, to_float(c->distances));
    part->magnitudes = vadd_product(part->magnitudes, vabs(scale), to_float(c->magnitudes));
    part->squares = vadd_product(part->squares, scale * scale, to_float(c->squares));
    totals->nonzero += (vuint)(c->off_centre & (scale != 0));
    add_range(totals, scale * (pick_byte(c->min, min_i8) - zero), scale * (pick_byte(c->max, max_i8) - zero));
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
    part->squares += vadd_product(scale * scale * to_float(c->squares), rest, scaled + values);
    totals->nonzero += (vuint)vselect_int(rest != 0, (vint){0} + group, off_centre);
    add_range(totals, scale * pick_byte(c->min, min_i8) + offset, scale * pick_byte(c->max, max_i8) + offset);
}

/* Each loop here is a long chain of results that wait for each other. They are kept apart because a processor
 * overlaps many turns of a short loop, but few of a long one. */
enum { STAGE = 16 };

INLINE float_sums sum_stage(tile_sums *totals, const code_tile *tile, size_t at, size_t steps, int group,
                            tile_kind kind) {
    vfloat scales[STAGE], shifts[STAGE];
    vint centres[STAGE];
    code_sums sums[STAGE];
    float_sums part = {0};
    for (size_t i = 0; i < steps && kind != TILE_SCALED; i++) {
        scales[i] = vdeal(vload(tile->scales + at + i * LANES));
        shifts[i] = vdeal(vload(tile->shifts + at + i * LANES));
        centres[i] =
            kind == TILE_ZEROS ? __builtin_convertvector(shifts[i], vint) : centre_of(scales[i], shifts[i]);
    }
    for (size_t i = 0; i < steps; i++) {
        const int8_t *codes = tile->codes + (at + i * LANES) * (size_t)group;
        sums[i] = kind == TILE_ZEROS     ? sum_codes_around(codes, group, centres[i])
                  : kind == TILE_OFFSETS ? sum_codes(codes, group, true, centres[i])
                                         : sum_codes(codes, group, false, (vint){0});
    }
    for (size_t i = 0; i < steps; i++) {
        if (kind == TILE_OFFSETS)
            add_offset(totals, &part, &sums[i], scales[i], shifts[i], centres[i], group);
        else if (kind == TILE_ZEROS)
            add_scaled(totals, &part, &sums[i], scales[i], shifts[i]);
        else
            add_scaled(totals, &part, &sums[i], vdeal(vload(tile->scales + at + i * LANES)), vsplat(0));
    }
    return part;
}

INLINE bool sum_groups(moments *m, const code_tile *tile, size_t groups, int group, tile_kind kind) {
    tile_sums totals = NO_SUMS;
    for (size_t at = 0, steps; (steps = MIN_OF((groups - at) / LANES, STAGE)) > 0; at += steps * LANES)
        carry(&totals, sum_stage(&totals, tile, at, steps, group, kind));
    return accept_sums(m, &totals, groups * (size_t)group);
}

INLINE bool sum_kind(moments *m, const code_tile *tile, size_t groups, tile_kind kind) {
    return tile->group == 16 ? sum_groups(m, tile, groups, 16, kind) : sum_groups(m, tile, groups, 32, kind);
}

/* One copy of the loop for each kind of tile and size of group. */
static bool sum_tile(moments *m, const code_tile *tile, size_t groups) {
    switch (tile->kind) {
    case TILE_OFFSETS: return sum_kind(m, tile, groups, TILE_OFFSETS);
    case TILE_ZEROS: return sum_kind(m, tile, groups, TILE_ZEROS);
    default: return sum_kind(m, tile, groups, TILE_SCALED);
    }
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
