#include "server/secret.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

assay_status secret_make(secret *out, assay_error *err) {
    static const char device[] = "/dev/urandom";
    uint64_t bits[2];
    FILE *random = fopen(device, "rb");
    bool filled = random && fread(bits, sizeof bits, 1, random) == 1;
    int cause = errno;
    if (random)
        fclose(random);
    if (!filled)
        return fail_errno(err, device, cause);
    snprintf(out->digits, sizeof out->digits, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return ASSAY_OK;
}

bool secret_opens(const secret *s, const char *path) {
    if (strlen(path) < SECRET_DIGITS + 2 || path[0] != '/' || path[SECRET_DIGITS + 1] != '/')
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < SECRET_DIGITS; i++)
        difference |= s->digits[i] ^ path[i + 1];
    return difference == 0;
}
