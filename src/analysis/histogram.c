#include "analysis/histogram.h"

#include <float.h>
#include <math.h>

#define FINEST_EXPONENT (-1000) /* the inverse of the width must be a double */

/* Where a bin's number goes when 2^doublings bins are joined. */
static int64_t joined(int64_t bin, int doublings) {
    return bin >> MIN_OF(doublings, 63);
}

static int64_t first_at(const histogram *h, int exponent) {
    return joined(h->first, exponent - h->exponent);
}

static int64_t last_at(const histogram *h, int exponent) {
    return joined(h->first + (int64_t)h->used - 1, exponent - h->exponent);
}

/* The finest histogram of at most `most` bins that holds both; `b` may be `a`, and then counts once. */
static histogram covering(const histogram *a, const histogram *b, size_t most) {
    histogram h = {.exponent = MAX_OF(a->exponent, b->exponent)};
    for (;; h.exponent++) {
        h.first = MIN_OF(first_at(a, h.exponent), first_at(b, h.exponent));
        h.used = (size_t)(MAX_OF(last_at(a, h.exponent), last_at(b, h.exponent)) - h.first + 1);
        if (h.used <= most)
            break;
    }
    for (const histogram *part = a; part; part = part == b ? NULL : b)
        for (size_t i = 0; i < part->used; i++)
            h.counts[joined(part->first + (int64_t)i, h.exponent - part->exponent) - h.first] +=
                part->counts[i];
    return h;
}

void histogram_merge(histogram *into, const histogram *more) {
    if (more->used > 0)
        *into = into->used > 0 ? covering(into, more, HISTOGRAM_BINS) : *more;
}

void histogram_coarsen(histogram *h, size_t most) {
    if (h->used > most)
        *h = covering(h, h, most);
}

/* floor(), without the call that it is on a processor without SSE4. The product may underflow. */
static int64_t bin_of(double value, double per_unit) {
    double scaled = value * per_unit;
    int64_t bin = (int64_t)scaled;
    return bin - ((scaled < (double)bin) | ((scaled == 0) & (value < 0)));
}

static histogram bins_between(double min, double max) {
    double largest = fmax(fabs(min), fabs(max)), half_range = max / 2 - min / 2;
    histogram part = {.exponent = FINEST_EXPONENT};
    if (largest > 0)
        part.exponent = MAX_OF(part.exponent, ilogb(largest) - (DBL_MANT_DIG - 1));
    if (half_range > 0)
        part.exponent = MAX_OF(part.exponent, ilogb(half_range) + 1 - ilogb(HISTOGRAM_BINS));
    double per_unit = ldexp(1, -part.exponent);
    for (; bin_of(max, per_unit) - bin_of(min, per_unit) >= HISTOGRAM_BINS; per_unit /= 2)
        part.exponent++;

    part.first = bin_of(min, per_unit);
    part.used = (size_t)(bin_of(max, per_unit) - part.first + 1);
    return part;
}

static void count_doubles(histogram *h, const double *values, size_t count) {
    double per_unit = ldexp(1, -h->exponent);
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            h->counts[bin_of(values[i], per_unit) - h->first]++;
}

void histogram_add(histogram *h, const void *values, bool wide, const moments *measured) {
    if (measured->finite == 0)
        return;
    histogram part = bins_between(measured->min, measured->max);
    if (part.used == 1)
        part.counts[0] = measured->finite;
    else if (wide)
        count_doubles(&part, values, moments_count(measured));
    else
        ISA_CHOOSE(count_floats)(&part, values, moments_count(measured));
    histogram_merge(h, &part);
}

double histogram_start(const histogram *h) {
    return ldexp((double)h->first, h->exponent);
}

double histogram_width(const histogram *h) {
    return ldexp(1, h->exponent);
}
