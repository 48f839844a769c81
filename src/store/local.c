/* Files are read with pread, not mapped: memory stays bounded, and a file that shrinks is an error instead
 * of a signal. Only a few descriptors are kept open, so that any number of shards fits the
 * process's limit. */
#include "store/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/names.h"
#include "store/records.h"

#define KEPT_DESCRIPTORS 8

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

typedef struct {
    store_file file;
    const char *path;       /* as the user would type it, for messages */
    const char *fixed_path; /* still right after the process changes its folder */
    struct timespec modified;
} local_file;

typedef struct {
    file_identity identity;
    int fd;
} descriptor;

/* A thread takes a descriptor out of `idle` while it reads, so threads never contend for one in
 * the kernel. */
typedef struct {
    store store;
    const char *folder, *fixed_folder;
    pthread_mutex_t lock;
    descriptor idle[KEPT_DESCRIPTORS]; /* the most recently used last */
    size_t idle_count;
} local_store;

static file_identity identity_of(const struct stat *status) {
    return (file_identity){(uint64_t)status->st_dev, (uint64_t)status->st_ino};
}

static int remove_idle(local_store *s, size_t at) {
    int fd = s->idle[at].fd;
    memmove(s->idle + at, s->idle + at + 1, (--s->idle_count - at) * sizeof *s->idle);
    return fd;
}

static int take_idle(local_store *s, file_identity identity) {
    int fd = -1;
    pthread_mutex_lock(&s->lock);
    for (size_t at = s->idle_count; fd < 0 && at-- > 0;)
        if (same_identity(s->idle[at].identity, identity))
            fd = remove_idle(s, at);
    pthread_mutex_unlock(&s->lock);
    return fd;
}

static void give_back(local_store *s, descriptor d) {
    pthread_mutex_lock(&s->lock);
    int oldest = s->idle_count == KEPT_DESCRIPTORS ? remove_idle(s, 0) : -1;
    s->idle[s->idle_count++] = d;
    pthread_mutex_unlock(&s->lock);
    if (oldest >= 0)
        close(oldest);
}

/* O_NONBLOCK keeps a FIFO from hanging the call; it means nothing for a regular file. */
static assay_status open_regular(const local_file *f, descriptor *out, struct stat *status,
                                 assay_error *err) {
    int fd = open(f->fixed_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail_errno(err, f->path, errno);
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode)) {
        close(fd);
        return FAIL(err, ASSAY_UNREACHABLE, "%s: not a regular file: a folder, pipe or device", f->path);
    }
    *out = (descriptor){identity_of(status), fd};
    return ASSAY_OK;
}

static assay_status local_open(store *base, arena *a, const char *name, store_file **out, assay_error *err) {
    local_store *s = (local_store *)base;
    local_file *f = NEW(a, local_file);
    f->file.store = base;
    f->path = path_join(a, s->folder, name);
    f->fixed_path = path_join(a, s->fixed_folder, name);
    descriptor d = {.fd = -1};
    struct stat status = {0};
    TRY(open_regular(f, &d, &status, err));
    f->file.size = (uint64_t)status.st_size;
    f->modified = status.st_mtim;
    f->file.identity = d.identity;
    give_back(s, d);
    *out = &f->file;
    return ASSAY_OK;
}

static assay_status read_fully(const local_file *f, int fd, uint64_t offset, size_t size, char *out,
                               assay_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return FAIL(err, ASSAY_UNREACHABLE, "%s: the file shrank while it was being read", f->path);
        if (got < 0 && errno != EINTR)
            return fail_errno(err, f->path, errno);
        done += got > 0 ? (size_t)got : 0;
    }
    return ASSAY_OK;
}

static bool is_as_opened(const local_file *f, int fd) {
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_mtim.tv_sec == f->modified.tv_sec &&
           now.st_mtim.tv_nsec == f->modified.tv_nsec;
}

static assay_status read_at(const local_file *f, uint64_t offset, size_t size, void *out,
                            bool may_have_changed, assay_error *err) {
    local_store *s = (local_store *)f->file.store;
    descriptor d = {f->file.identity, take_idle(s, f->file.identity)};
    if (d.fd < 0)
        TRY(open_regular(f, &d, &(struct stat){0}, err));
    assay_status status =
        same_identity(d.identity, f->file.identity)
            ? read_fully(f, d.fd, offset, size, out, err)
            : FAIL(err, ASSAY_UNREACHABLE, "%s: the file was replaced while it was being read", f->path);
    if (status == ASSAY_OK && !may_have_changed && !is_as_opened(f, d.fd))
        status = FAIL(err, ASSAY_UNREACHABLE, "%s: the file was written to after it was opened", f->path);
    give_back(s, d);
    return status;
}

/* A trainer saves over its checkpoint in place, and the header that was read no longer places the values. */
static assay_status local_read(const store_file *file, uint64_t offset, size_t size, void *out,
                               assay_error *err) {
    return read_at((const local_file *)file, offset, size, out, false, err);
}

/* A download that is under way still has a header to show. */
static assay_status local_read_header(const void *file, uint64_t offset, size_t size, uint64_t limit,
                                      void *out, assay_error *err) {
    (void)limit;
    return read_at(file, offset, size, out, true, err);
}

static void release_directory(void *directory) {
    closedir(directory);
}

static store_entry describe_entry(arena *a, DIR *directory, const char *name) {
    struct stat status;
    str kept = str_copy(a, str_of(name));
    if (fstatat(dirfd(directory), name, &status, 0) != 0)
        return (store_entry){kept, .size = UNKNOWN_COUNT, .leads_nowhere = errno == ENOENT};
    return (store_entry){kept, S_ISDIR(status.st_mode), (uint64_t)status.st_size, identity_of(&status)};
}

static assay_status local_list(store *base, arena *a, const char *folder, store_listing *out,
                               assay_error *err) {
    local_store *s = (local_store *)base;
    const char *path = path_join(a, base->location, folder);
    arena *scope = arena_child(a);
    DIR *directory = opendir(path_join(scope, s->fixed_folder, folder));
    if (!directory)
        return fail_errno(err, path, errno);
    arena_defer(scope, release_directory, directory);
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));)
        PUSH(a, *out, describe_entry(a, directory, entry->d_name));
    assay_status status = errno != 0 ? fail_errno(err, path, errno) : ASSAY_OK;
    arena_free(scope);
    return status;
}

static void release_store(void *resource) {
    local_store *s = resource;
    for (size_t i = 0; i < s->idle_count; i++)
        close(s->idle[i].fd);
    pthread_mutex_destroy(&s->lock);
}

static str local_recorded_digest(const store_file *file, arena *a) {
    return digest_recorded_beside(a, ((const local_file *)file)->fixed_path);
}

assay_status local_store_open(arena *a, const char *folder, store **out, assay_error *err) {
    static const store_methods methods = {.list = local_list,
                                          .open = local_open,
                                          .read = local_read,
                                          .read_header = local_read_header,
                                          .recorded_digest = local_recorded_digest};
    local_store *s = NEW(a, local_store);
    s->folder = str_copy(a, str_of(folder)).data;
    s->store = (store){.methods = &methods, .location = folder[0] != '\0' ? s->folder : "."};

    struct stat status;
    char *fixed = stat(s->store.location, &status) == 0 ? realpath(s->store.location, NULL) : NULL;
    if (!fixed)
        return fail_errno(err, s->store.location, errno);
    s->store.identity = identity_of(&status);
    arena_defer(a, free, fixed);
    s->fixed_folder = fixed;
    s->store.name = name_of_folder(a, str_of(fixed));
    s->store.address = s->store.location;
    pthread_mutex_init(&s->lock, NULL);
    arena_defer(a, release_store, s);
    *out = &s->store;
    return ASSAY_OK;
}

bool is_local_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

str read_local_file(arena *a, const char *path, size_t max_bytes) {
    local_file f = {.path = path, .fixed_path = path};
    char *text = arena_alloc_unzeroed(a, max_bytes + 1, 1);
    assay_error unused;
    descriptor d = {.fd = -1};
    struct stat file = {0};
    if (open_regular(&f, &d, &file, &unused) != ASSAY_OK)
        return (str){0};
    size_t size = (size_t)MIN_OF((uint64_t)file.st_size, max_bytes);
    assay_status status = read_fully(&f, d.fd, 0, size, text, &unused);
    close(d.fd);
    text[size] = '\0';
    return status == ASSAY_OK ? (str){text, size} : (str){0};
}
