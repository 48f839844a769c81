#include "analysis/fit_working.h"

#include "analysis/fit_cache.h"
#include "base/checked.h"

/* For the program itself and a GPU's driver, of which a model tells nothing. */
#define RUNTIME_BYTES (512 * MIB)

static uint64_t largest_of(const datum *one_or_each) {
    uint64_t largest = datum_count_or(one_or_each, 0);
    for (size_t i = 0; i < datum_item_count(one_or_each); i++)
        largest = MAX_OF(largest, datum_count_or(&one_or_each->items[i], 0));
    return largest;
}

batch_sizes batch_sizes_of(const dimensions *d) {
    return (batch_sizes){largest_of(d->vocabulary), largest_of(d->width), largest_of(d->feed_forward)};
}

/* llama.cpp's compute buffer holds, for each token of a batch, a few copies of the hidden state and either
 * the logits or what a layer needs: three rows of the feed-forward block, and the mask in both f32
 * and f16. */
uint64_t working_estimate(const batch_sizes *sizes, uint64_t cells) {
    uint64_t hidden = count_mul(sizes->width, 4 * sizeof(float));
    uint64_t logits = count_mul(sizes->vocabulary, sizeof(float));
    uint64_t layer = count_add(count_mul(sizes->feed_forward, 3 * sizeof(float)),
                               count_mul(cells, sizeof(float) + sizeof(uint16_t)));
    uint64_t batch = count_mul(count_add(hidden, MAX_OF(logits, layer)), BATCH_TOKENS);
    return count_add(RUNTIME_BYTES, batch);
}
