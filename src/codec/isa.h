/* Which instruction set the kernels run on.
 *
 * A file in any layer's kernels/ folder is built once for each set. It includes codec/vector.h, and wraps the
 * names that it exports in ISA(), which adds the set's suffix:
 *
 *     ISA_DECLARE(extern const my_kernels, mine);      in a header
 *     const my_kernels ISA(mine) = {...};              in kernels/mine.c
 *     const my_kernels *k = ISA_CHOOSE(mine);          anywhere else */
#ifndef ASSAY_CODEC_ISA_H
#define ASSAY_CODEC_ISA_H

#include "base/error.h"

/* Each set includes those before it. */
#if defined(__x86_64__)
typedef enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } isa;
#define ISA_DECLARE(type, name) type name##_baseline, name##_avx2, name##_avx512
#define ISA_CHOOSE(name)                                                                                     \
    (isa_current() == ISA_AVX512 ? &name##_avx512                                                            \
     : isa_current() == ISA_AVX2 ? &name##_avx2                                                              \
                                 : &name##_baseline)
#elif defined(__aarch64__)
typedef enum { ISA_BASELINE, ISA_NEON, ISA_COUNT } isa;
#define ISA_DECLARE(type, name) type name##_baseline, name##_neon
#define ISA_CHOOSE(name) (isa_current() == ISA_NEON ? &name##_neon : &name##_baseline)
#else
typedef enum { ISA_BASELINE, ISA_COUNT } isa;
#define ISA_DECLARE(type, name) type name##_baseline
#define ISA_CHOOSE(name) (&name##_baseline)
#endif

/* The best that the processor has, unless the environment variable ASSAY_ISA names a lesser one. */
isa isa_current(void);
const char *isa_name(isa set);

/* ASSAY_USAGE if ASSAY_ISA holds something other than the name of a set. */
assay_status isa_check_environment(assay_error *err);

/* For tests: `for (isa set = 0; isa_use(set); set++)`. False if the processor lacks it. */
bool isa_use(isa set);

#endif
