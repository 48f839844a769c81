#include "codec/isa.h"

#include <stdatomic.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const char *const names[ISA_COUNT] = {"baseline", "avx2", "avx512"};

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* Not __builtin_cpu_supports, which would question the processor at the start of every command. */
static isa best_supported(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_FMA | bit_F16C))
        return ISA_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        !has_all(b, bit_AVX2 | bit_BMI2))
        return ISA_BASELINE;
    bool avx512 = has_all(saved, SAVES_ZMM) && has_all(c, bit_AVX512VNNI) &&
                  has_all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
                  __get_cpuid_count(7, 1, &a, &b, &c, &d) && has_all(a, bit_AVX512BF16);
    return avx512 ? ISA_AVX512 : ISA_AVX2;
}
#else
static const char *const names[] = {"baseline", "neon"};

static isa best_supported(void) {
    return ISA_COUNT - 1;
}
#endif

static _Atomic isa current = ISA_COUNT; /* not chosen yet */

/* ISA_COUNT if the variable names no set. */
static isa allowed_by_environment(void) {
    const char *wanted = getenv("ASSAY_ISA");
    if (!wanted || wanted[0] == '\0')
        return ISA_COUNT - 1;
    isa set = ISA_BASELINE;
    while (set < ISA_COUNT && strcmp(wanted, names[set]) != 0)
        set++;
    return set;
}

isa isa_current(void) {
    if (UNLIKELY(current == ISA_COUNT)) {
        isa best = best_supported(), allowed = allowed_by_environment();
        current = MIN_OF(best, allowed);
    }
    return current;
}

const char *isa_name(isa set) {
    return names[set];
}

assay_status isa_check_environment(assay_error *err) {
    if (allowed_by_environment() < ISA_COUNT)
        return ASSAY_OK;
    return FAIL(err, ASSAY_USAGE,
                "ASSAY_ISA takes baseline, avx2 or avx512 on x86-64, and baseline or neon on ARM");
}

bool isa_use(isa set) {
    if (set > best_supported())
        return false;
    current = set;
    return true;
}
