#include "base/guard.h"

#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static _Thread_local jmp_buf *nearest;

static locale_t c_locale;
static pthread_once_t c_locale_once = PTHREAD_ONCE_INIT;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static assay_status run_to_jump(jmp_buf *target, guarded_fn work, void *context, assay_error *err) {
    if (setjmp(*target) != 0)
        return FAIL(err, ASSAY_NO_MEMORY, "out of memory");
    return work(context, err);
}

assay_status guard_run(guarded_fn work, void *context, assay_error *err) {
    pthread_once(&c_locale_once, make_c_locale);
    locale_t outer_locale = uselocale(c_locale);
    jmp_buf target, *outer = nearest;
    nearest = &target;
    assay_status status = run_to_jump(&target, work, context, err);
    nearest = outer;
    uselocale(outer_locale);
    return status;
}

_Noreturn void guard_out_of_memory(void) {
    if (!nearest)
        abort(); /* a bug: an entry point of the library has no guard */
    longjmp(*nearest, 1);
}
