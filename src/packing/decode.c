#include "packing/decode.h"

unpacker *unpacker_make(arena *a) {
    (void)a;
    return NULL;
}

const char *packed_undecodable(const weight *w) {
    (void)w;
    return "its packing has no decoder";
}

assay_status packed_read(unpacker *u, const weight *w, uint64_t first, size_t count, float *out,
                         assay_error *err) {
    (void)u, (void)first, (void)count, (void)out;
    return FAIL(err, ASSAY_USAGE, "%s: %s", w->name.data, packed_undecodable(w));
}

uint64_t packed_piece_count(const weight *w) {
    (void)w;
    return 0;
}

assay_status packed_measure(unpacker *u, const weight *w, uint64_t piece, struct moments *out,
                            assay_error *err) {
    (void)piece, (void)out;
    return packed_read(u, w, 0, 0, NULL, err);
}
