#include "base/dynamic.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

_Static_assert(sizeof(void *) == sizeof(void (*)(void)), "POSIX: dlsym's result holds a function pointer");

static bool bind_functions(const dynamic_library *library) {
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
#ifdef ASSAY_BUNDLED_LIBRARIES /* a wheel's own copies serve only where the system has none */
    char bundled[256];
    snprintf(bundled, sizeof bundled, "%s/%s", ASSAY_BUNDLED_LIBRARIES, library->file);
    handle = handle ? handle : dlopen(bundled, RTLD_LAZY | RTLD_LOCAL);
#endif
    for (size_t i = 0; handle && library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return false;
        memcpy((char *)library->pointers + i * sizeof function, &function, sizeof function);
    }
    return handle != NULL;
}

assay_status dynamic_load(dynamic_library *library, assay_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = library->loaded = library->loaded || bind_functions(library);
    pthread_mutex_unlock(&lock);
    if (loaded)
        return ASSAY_OK;
    return FAIL(err, ASSAY_UNREACHABLE, "%s needs %s, which can't be loaded: %s", library->purpose,
                library->file, dlerror());
}
