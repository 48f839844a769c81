/* Numbers and scales to values. */
#include "codec/vector.h"
#include "packing/kernels.h"

/* table[index % 16] in each lane. */
INLINE vfloat look_up(const float *table, vint indexes) {
#if defined(VECTOR_AVX512)
    return _mm512_permutexvar_ps((whole)indexes, vload(table));
#elif defined(VECTOR_AVX2)
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(vload(table), (whole)indexes),
                            _mm256_permutevar8x32_ps(vload(table + 8), (whole)indexes),
                            (vfloat)((vuint)indexes << 28));
#else
    return (vfloat){table[indexes[0] & 15], table[indexes[1] & 15], table[indexes[2] & 15],
                    table[indexes[3] & 15]};
#endif
}

/* table[index] in each lane, from a table of `size` items that may be read up to 32 past them. */
INLINE vfloat look_up_among(const float *table, size_t size, vint indexes) {
    enum { SHORT_TABLE = 512 }; /* quicker to search a few vectors at a time than to load from */
#ifdef VECTOR_AVX512
    if (size <= SHORT_TABLE) {
        vfloat found = _mm512_permutex2var_ps(vload(table), (whole)indexes, vload(table + 16));
        for (int first = 32; first < (int)size; first += 32)
            found = _mm512_mask_mov_ps(
                found, _mm512_cmpge_epi32_mask((whole)indexes, _mm512_set1_epi32(first)),
                _mm512_permutex2var_ps(vload(table + first), (whole)indexes, vload(table + first + 16)));
        return found;
    }
#endif
    (void)size;
    vfloat found = {0};
    for (int i = 0; i < LANES; i++)
        found[i] = table[indexes[i]];
    return found;
}

/* ---- Along a row ---- */

INLINE vfloat load_numbers(const row_run *run, number_form form, size_t at) {
    const char *numbers = run->numbers;
    switch (form) {
    case NUMBERS_I8: return to_float(vload_i8(numbers + at));
    case NUMBERS_U8: return to_float(vload_u8(numbers + at));
    case NUMBERS_IN_TABLE: return look_up(run->table, vload_u8(numbers + at));
    case NUMBERS_E4M3: return vload_f16(numbers + 2 * at) * 0x1p8f;
    default: return vload(numbers + 4 * at);
    }
}

/* An unsigned number is shifted by its offset, and any other by its zero. */
INLINE const float *shifts_of(const row_run *run, number_form form) {
    return form == NUMBERS_U8 ? run->offsets : run->zeros;
}

INLINE vfloat value_of(vfloat x, number_form form, bool shifts, vfloat scale, vfloat shift) {
    return !shifts ? x * scale : form == NUMBERS_U8 ? x * scale + shift : (x - shift) * scale;
}

/* A group that is not whole vectors runs over into the next, which then overwrites that. */
INLINE void scale_group(float *out, const row_run *run, number_form form, bool shifts, size_t number,
                        size_t at, size_t count) {
    vfloat scale = vsplat(run->scales[number]), shift = vsplat(shifts ? shifts_of(run, form)[number] : 0);
    for (size_t i = 0; i < count; i += LANES)
        vstore(out + at + i, value_of(load_numbers(run, form, at + i), form, shifts, scale, shift));
}

/* Short groups are unrolled, which takes their size as a constant. */
INLINE void scale_groups(float *out, const row_run *run, number_form form, bool shifts, size_t group) {
    size_t at = MIN_OF(run->first_group, run->count), number = 1;
    scale_group(out, run, form, shifts, 0, 0, at);
    for (; run->count - at >= group; at += group)
        scale_group(out, run, form, shifts, number++, at, group);
    scale_group(out, run, form, shifts, number, at, run->count - at);
}

INLINE void scale_each(float *out, const row_run *run, number_form form, bool shifts) {
    for (size_t i = 0; i < run->count; i += LANES) {
        vfloat shift = shifts ? vload(shifts_of(run, form) + i) : (vfloat){0};
        vstore(out + i, value_of(load_numbers(run, form, i), form, shifts, vload(run->scales + i), shift));
    }
}

INLINE void scale_reordered(float *out, const row_run *run, number_form form, bool shifts,
                            size_t group_count) {
    for (size_t i = 0; i < run->count; i += LANES) {
        vint groups = LOAD(vint, run->groups + i);
        vfloat scale = look_up_among(run->scales, group_count, groups);
        vfloat shift = shifts ? look_up_among(shifts_of(run, form), group_count, groups) : (vfloat){0};
        vstore(out + i, value_of(load_numbers(run, form, i), form, shifts, scale, shift));
    }
}

INLINE void scale_row(float *out, const row_run *run, number_form form, bool shifts) {
    if (run->groups) {
        run->group_count <= 32 ? scale_reordered(out, run, form, shifts, 32)
                               : scale_reordered(out, run, form, shifts, run->group_count);
        return;
    }
    switch (run->group) {
    case 1: scale_each(out, run, form, shifts); break;
    case 16: scale_groups(out, run, form, shifts, 16); break;
    case 32: scale_groups(out, run, form, shifts, 32); break;
    case 64: scale_groups(out, run, form, shifts, 64); break;
    case 128: scale_groups(out, run, form, shifts, 128); break;
    default: scale_groups(out, run, form, shifts, run->group);
    }
}

static void row(float *out, const row_run *given) {
    row_run run = *given; /* copies that `out` can't overlap stay in registers */
    float table[16];
    switch (run.form) {
    case NUMBERS_I8:
        run.zeros ? scale_row(out, &run, NUMBERS_I8, true) : scale_row(out, &run, NUMBERS_I8, false);
        break;
    case NUMBERS_U8: scale_row(out, &run, NUMBERS_U8, true); break;
    case NUMBERS_IN_TABLE:
        run.table = memcpy(table, run.table, sizeof table);
        scale_row(out, &run, NUMBERS_IN_TABLE, false);
        break;
    case NUMBERS_E4M3: scale_row(out, &run, NUMBERS_E4M3, false); break;
    case NUMBERS_F32: scale_row(out, &run, NUMBERS_F32, false); break;
    }
}

/* ---- Across outputs ---- */

INLINE vint load_field(const word_field *f, bool straddles, size_t at) {
    vuint bits = LOAD(vuint, f->words + 4 * at) >> f->shift;
    if (straddles)
        bits |= LOAD(vuint, f->more + 4 * at) << (32 - f->shift);
    return (vint)(bits & ((1u << f->bits) - 1));
}

INLINE void scale_column(float *out, const column_run *run, bool half_scales) {
    const char *scales = run->scales;
    for (size_t i = 0; i < run->count; i += LANES) {
        vint codes = run->codes ? vload_i8(run->codes + i)
                                : load_field(&run->field, run->field.more, i) - vload_u8(run->zeros + i);
        vfloat scale = half_scales ? vload_f16(scales + 2 * i) : vload(scales + 4 * i);
        vstore(out + i, to_float(codes) * scale);
    }
}

static void column(float *out, const column_run *given) {
    column_run run = *given;
    if (run.half_scales)
        scale_column(out, &run, true);
    else
        scale_column(out, &run, false);
}

static void field(float *out, const word_field *f, size_t count, int bias) {
    for (size_t i = 0; i < count; i += LANES)
        vstore(out + i, to_float(load_field(f, f->more, i) + bias));
}

/* ---- Scales ---- */

static void multiply(float *values, size_t count, float factor, float divisor) {
    for (size_t i = 0; i < count; i += LANES)
        vstore(values + i, divisor == 1 ? vload(values + i) * factor : vload(values + i) / divisor * factor);
}

static void repeat(float *out, const float *values, size_t first_times, size_t times, size_t count) {
    if (times == 1) {
        memcpy(out, values, count * sizeof *out);
        return;
    }
    for (size_t at = 0, end = first_times; at < count; at = end, end += times, values++)
        for (size_t i = at; i < MIN_OF(end, count); i += LANES)
            vstore(out + i, vsplat(*values));
}

const value_kernels ISA(packed_values) = {row, column, field, multiply, repeat};
