/* Real numbers as decimal text. A table of statistics has millions of them, and printf would take longer
 * than reading the weights. */
#include "base/builder.h"

#include <math.h>
#include <stdlib.h>

#define MANTISSA_BITS 53
#define EXACT_POWERS_OF_TEN 22 /* in a double */

/* digits x 10^-scale */
typedef struct {
    uint64_t digits;
    int scale;
} decimal;

static uint64_t power(uint64_t base, int exponent) {
    uint64_t product = 1;
    for (; exponent > 0; exponent /= 2, base *= base)
        product *= exponent % 2 ? base : 1;
    return product;
}

/* magnitude x 10^scale, rounded to even, with no error: m 2^e 10^s = m 5^s 2^(e+s). False where that
 * doesn't fit 128 bits, which leaves very large and very small numbers to printf. */
static bool scale_exactly(double magnitude, int scale, uint64_t *out) {
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 wide;
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(magnitude, &exponent) * 0x1p53);
    int shift = MANTISSA_BITS - exponent - scale;
    if (scale < 0 || scale > 27 || shift < 1 || shift > 127)
        return false;
    wide product = (wide)mantissa * power(5, scale), whole = product >> shift;
    wide fraction = product - (whole << shift), half = (wide)1 << (shift - 1);
    *out = (uint64_t)whole + (fraction > half || (fraction == half && (whole & 1)));
    return true;
#else
    (void)magnitude, (void)scale, (void)out;
    return false;
#endif
}

static bool round_to_digits(double magnitude, int count, decimal *out) {
    /* From the binary exponent, the decimal one is this or one more; rounding up can add another. */
    out->scale = count - 1 - (int)floor(ilogb(magnitude) * 0.30102999566398120);
    for (; scale_exactly(magnitude, out->scale, &out->digits); out->scale--)
        if (out->digits < power(10, count))
            return true;
    return false;
}

static void put_decimal(builder *b, bool negative, decimal d, int count) {
    char digits[17];
    for (int i = count; i-- > 0; d.digits /= 10)
        digits[i] = (char)('0' + d.digits % 10);
    int exponent = count - 1 - d.scale;
    bool scientific = exponent < -4;
    size_t whole = scientific ? 1 : (size_t)MAX_OF(exponent + 1, 0), length = (size_t)count;
    while (length > whole && digits[length - 1] == '0')
        length--;

    put(b, negative ? STR("-") : STR(""));
    put(b, whole > 0 ? (str){digits, whole} : STR("0"));
    if (length > whole) {
        put(b, str_take(STR(".000"), whole > 0 ? 1 : (size_t)-exponent));
        put(b, (str){digits + whole, length - whole});
    }
    if (scientific) {
        put_c(b, exponent > -10 ? "e-0" : "e-");
        put_count(b, (uint64_t)-exponent);
    }
}

void put_significant(builder *b, double number, int digits) {
    decimal d;
    if (!isfinite(number))
        put_c(b, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    else if (number == 0)
        put_c(b, signbit(number) ? "-0" : "0");
    else if (round_to_digits(fabs(number), digits, &d))
        put_decimal(b, number < 0, d, digits);
    else
        put_format(b, "%.*g", digits, number);
}

/* Any number that was typed with up to 15 digits is shown as it was typed; 17 suffice for all. */
static bool fifteen_digits_suffice(builder *b, double number) {
    decimal d;
    if (number != 0 && round_to_digits(fabs(number), 15, &d) && d.scale <= EXACT_POWERS_OF_TEN)
        return (double)d.digits / ldexp((double)power(5, d.scale), d.scale) == fabs(number);
    size_t start = b->size;
    put_significant(b, number, 15);
    bool same = strtod(builder_str(b).data + start, NULL) == number;
    b->size = start;
    return same;
}

void put_real(builder *b, double number) {
    size_t start = b->size;
    put_significant(b, number, isfinite(number) && fifteen_digits_suffice(b, number) ? 15 : 17);
    if (isfinite(number) && !strpbrk(builder_str(b).data + start, ".e"))
        put_c(b, ".0");
}
