#include "command/dump_npy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"
#define HEADER_ALIGNMENT 64

static const char *stored_dtype(const weight *w) {
    static const char *const dtypes[TYPE_FOREIGN + 1] = {
        [TYPE_BOOL] = "|b1", [TYPE_U8] = "|u1",  [TYPE_I8] = "|i1",  [TYPE_U16] = "<u2",
        [TYPE_I16] = "<i2",  [TYPE_U32] = "<u4", [TYPE_I32] = "<i4", [TYPE_U64] = "<u8",
        [TYPE_I64] = "<i8",  [TYPE_F64] = "<f8", [TYPE_C64] = "<c8",
    };
    return w->packed ? NULL : dtypes[w->data->type->id];
}

bool keeps_its_type(const weight *w) {
    return stored_dtype(w) != NULL;
}

/* Version 1.0: the magic, two bytes of version, two of length, and a Python dictionary. */
static str header_of(arena *a, const slice *s) {
    const char *dtype = stored_dtype(s->weight);
    builder b = {.arena = a};
    put(&b, STR(MAGIC "\1\0\0\0"));
    size_t start = b.size;
    put_format(&b, "{'descr': '%s', 'fortran_order': False, 'shape': (", dtype ? dtype : "<f4");
    for (size_t i = 0; i < s->shape.rank; i++)
        put_format(&b, "%" PRIu64 ", ", s->shape.dims[i]);
    put_c(&b, ")}");
    put_repeated(&b, ' ', HEADER_ALIGNMENT - 1 - b.size % HEADER_ALIGNMENT);
    put_char(&b, '\n');
    b.data[start - 2] = (char)(b.size - start);
    b.data[start - 1] = (char)((b.size - start) >> 8);
    return builder_str(&b);
}

/* To a report, or else to a file. */
typedef struct {
    report *report;
    FILE *file;
    const char *path;
    size_t width;
} destination;

static assay_status cannot_write(const char *path, assay_error *err) {
    fail_errno(err, path, errno);
    return err->status = ASSAY_CANNOT_WRITE;
}

static assay_status emit(const destination *to, str bytes, assay_error *err) {
    if (!to->report)
        return fwrite(bytes.data, 1, bytes.size, to->file) == bytes.size ? ASSAY_OK
                                                                         : cannot_write(to->path, err);
    report_raw(to->report, bytes);
    return report_status(to->report, err);
}

static assay_status emit_values(void *context, const void *values, size_t count, assay_error *err) {
    const destination *to = context;
    return emit(to, (str){values, count * to->width}, err);
}

static assay_status write_npy(arena *a, const slice *s, destination to, assay_error *err) {
    bool stored = keeps_its_type(s->weight);
    to.width = stored ? s->weight->data->type->block_bytes : sizeof(float);
    TRY(emit(&to, header_of(a, s), err));
    return slice_read(a, s, stored ? VALUES_STORED : VALUES_FLOAT, emit_values, &to, err);
}

assay_status report_npy(report *r, const slice *s, assay_error *err) {
    if (!report_is_text(r) || r->output.terminal)
        return FAIL(err, ASSAY_USAGE,
                    "--output - writes a .npy, which is not for a terminal, --json or --csv");
    return write_npy(r->arena, s, (destination){.report = r}, err);
}

/* Formats are told by content, so a name that ends in .npy doesn't show that a file is no checkpoint. */
static bool may_replace(const char *path) {
    struct stat status;
    char start[sizeof MAGIC - 1];
    if (stat(path, &status) != 0)
        return true;
    int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t got = read(fd, start, sizeof start);
    close(fd);
    return got == 0 || (got == sizeof start && memcmp(start, MAGIC, sizeof start) == 0);
}

typedef struct {
    FILE *file;
    const char *path;
} unfinished_file;

static void discard(void *resource) {
    const unfinished_file *f = resource;
    fclose(f->file);
    unlink(f->path); /* it is gone already if it was renamed */
}

assay_status save_npy(arena *a, const slice *s, const char *path, assay_error *err) {
    if (!str_ends(str_of(path), ".npy"))
        return FAIL(err, ASSAY_USAGE,
                    "--output takes a name that ends in .npy, or -. For text, redirect the output");
    if (!may_replace(path))
        return FAIL(err, ASSAY_CANNOT_WRITE, "%s exists and is not a .npy file, so it is left as it is",
                    path);

    arena *scope = arena_child(a);
    unfinished_file *f = NEW(scope, unfinished_file);
    f->path = str_format(scope, "%s.%ld.part", path, (long)getpid()).data;
    f->file = fopen(f->path, "wx");
    if (!f->file)
        return cannot_write(path, err);
    arena_defer(scope, discard, f);
    TRY(write_npy(scope, s, (destination){.file = f->file, .path = path}, err));
    if (fflush(f->file) != 0 || rename(f->path, path) != 0)
        return cannot_write(path, err);
    arena_free(scope);
    return ASSAY_OK;
}
