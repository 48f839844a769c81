#include "store/source.h"

#include <errno.h>
#include <sys/stat.h>

#include "store/local.h"
#include "store/url.h"

const char *source_shown(arena *a, const char *source) {
    return is_url(str_of(source)) ? url_shown(a, str_of(source)) : str_copy(a, str_of(source)).data;
}

assay_status source_resolve(arena *a, const char *source, const source_options *options, source_place *out,
                            assay_error *err) {
    (void)options;
    struct stat status;
    *out = (source_place){0};
    if (source[0] == '\0')
        return FAIL(err, ASSAY_NOT_FOUND, "the source's name is empty");
    if (stat(source, &status) != 0)
        return fail_errno(err, source, errno);
    if (S_ISDIR(status.st_mode))
        return local_store_open(a, source, &out->store, err);

    /* A link's siblings are those of the link, not of its target: in the Hub's cache the target has none. */
    str path = str_of(source), file = str_after_last(path, '/');
    out->file = str_copy(a, file).data;
    return local_store_open(a, str_copy(a, str_take(path, path.size - file.size)).data, &out->store, err);
}
