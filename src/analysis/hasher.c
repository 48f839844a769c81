#include "analysis/hasher.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "analysis/xxh3.h"
#include "base/dynamic.h"
#include "base/guard.h"

/* clang-format off */
#define CRYPTO_FUNCTIONS(X) \
    X(EVP_, MD_CTX_new) X(EVP_, MD_CTX_free) X(EVP_, DigestInit_ex) X(EVP_, DigestUpdate) \
    X(EVP_, DigestFinal_ex) X(EVP_, sha256) X(EVP_, sha1)
/* clang-format on */
DYNAMIC_LIBRARY(crypto, CRYPTO_FUNCTIONS, LIBRARY_FILE("crypto", "3"), "SHA-256");

struct hasher {
    hash_algorithm algorithm;
    XXH3_state_t *xxh3;
    XXH64_state_t xxh64;
    EVP_MD_CTX *sha;
};

const char *hash_algorithm_name(hash_algorithm algorithm) {
    static const char *const names[] = {"xxh3", "sha256", "xxh64", "git"};
    return names[algorithm];
}

static void release_xxh3(void *state) {
    XXH3_freeState(state);
}

static void release_sha(void *context) {
    crypto.MD_CTX_free(context);
}

assay_status hasher_make(arena *a, hash_algorithm algorithm, hasher **out, assay_error *err) {
    hasher *h = *out = NEW(a, hasher);
    h->algorithm = algorithm;
    if (algorithm == HASH_XXH64)
        return ASSAY_OK;
    if (algorithm == HASH_XXH3) {
        arena_defer(a, release_xxh3, h->xxh3 = XXH3_createState());
    } else {
        TRY(dynamic_load(&crypto_library, err));
        arena_defer(a, release_sha, h->sha = crypto.MD_CTX_new());
    }
    if (!h->xxh3 && !h->sha)
        guard_out_of_memory();
    if (h->sha &&
        !crypto.DigestInit_ex(h->sha, algorithm == HASH_GIT ? crypto.sha1() : crypto.sha256(), NULL))
        return FAIL(err, ASSAY_UNREACHABLE, "this system's OpenSSL does not offer the hash function");
    return ASSAY_OK;
}

void hasher_begin(hasher *h, uint64_t total_bytes) {
    if (h->xxh3)
        XXH3_128bits_reset(h->xxh3);
    else if (!h->sha)
        XXH64_reset(&h->xxh64, 0);
    else if (!crypto.DigestInit_ex(h->sha, NULL, NULL))
        guard_out_of_memory();
    if (h->algorithm == HASH_GIT) {
        char head[32];
        hasher_add(h, head, (size_t)snprintf(head, sizeof head, "blob %" PRIu64, total_bytes) + 1);
    }
}

void hasher_add(hasher *h, const void *bytes, size_t size) {
    if (h->xxh3)
        ISA_CHOOSE(xxh3_add)(h->xxh3, bytes, size);
    else if (h->sha)
        crypto.DigestUpdate(h->sha, bytes, size);
    else
        XXH64_update(&h->xxh64, bytes, size);
}

str hasher_end(hasher *h, char out[MAX_DIGEST_DIGITS + 1]) {
    union {
        XXH128_canonical_t xxh3;
        XXH64_canonical_t xxh64;
        unsigned char bytes[EVP_MAX_MD_SIZE];
    } digest;
    unsigned size = h->xxh3 ? sizeof digest.xxh3 : sizeof digest.xxh64;
    if (h->xxh3)
        XXH128_canonicalFromHash(&digest.xxh3, XXH3_128bits_digest(h->xxh3));
    else if (h->sha)
        crypto.DigestFinal_ex(h->sha, digest.bytes, &size);
    else
        XXH64_canonicalFromHash(&digest.xxh64, XXH64_digest(&h->xxh64));
    size_t digits = 2 * (size_t)size;
    for (size_t i = 0; i < digits; i++)
        out[i] = "0123456789abcdef"[digest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    out[digits] = '\0';
    return (str){out, digits};
}
