/* What `assay stats` is raced against, on a GGUF of one type: stats read|ggml pread|mmap THREADS FILE
 *
 *   read   only brings the bytes to the processor
 *   ggml   ggml's to_float, a row at a time, and a vectorized l2, max and mean abs of each row while it is
 * hot */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ggml.h>
#include <gguf.h>

/* Exported, but missing from ggml's table of types. */
void dequantize_row_q8_K(const void *stored, float *out, int64_t count);

enum { ROW = 4096, WIDTH = 64, CACHE_LINE = 64, TASK_BYTES = 256 << 10, MOST_THREADS = 256 };

typedef struct {
    double squares, magnitudes, largest;
} norms;

typedef struct {
    const char *path, *mapped;
    ggml_to_float_t to_float;
    bool decodes;
    size_t row_bytes, task_bytes, end;
    atomic_size_t next;
} job;

typedef struct {
    job *job;
    pthread_t thread;
    norms result;
} worker;

/* WIDTH independent sums, which the compiler keeps in several vector registers. */
static void reduce(norms *n, const float *row) {
    float squares[WIDTH] = {0}, magnitudes[WIDTH] = {0}, largest[WIDTH] = {0}, total[3] = {0};
    for (int i = 0; i < ROW; i += WIDTH) {
        for (int j = 0; j < WIDTH; j++) {
            float magnitude = fabsf(row[i + j]);
            squares[j] += magnitude * magnitude;
            magnitudes[j] += magnitude;
            largest[j] = fmaxf(largest[j], magnitude);
        }
    }
    for (int j = 0; j < WIDTH; j++) {
        total[0] += squares[j];
        total[1] += magnitudes[j];
        total[2] = fmaxf(total[2], largest[j]);
    }
    *n = (norms){n->squares + total[0], n->magnitudes + total[1], fmax(n->largest, total[2])};
}

static void process(const job *j, const char *bytes, size_t size, norms *n) {
    _Alignas(CACHE_LINE) float row[ROW];
    for (size_t at = 0; j->decodes && at < size; at += j->row_bytes) {
        if (j->to_float)
            j->to_float(bytes + at, row, ROW);
        reduce(n, j->to_float ? row : (const float *)(bytes + at));
    }
    for (size_t at = 0; !j->decodes && j->mapped && at < size; at += CACHE_LINE)
        (void)*(const volatile char *)(bytes + at);
}

static void *work(void *context) {
    worker *w = context;
    job *j = w->job;
    norms result = {0};
    char *buffer = aligned_alloc(CACHE_LINE, TASK_BYTES);
    int fd = open(j->path, O_RDONLY);
    for (size_t at; (at = atomic_fetch_add(&j->next, j->task_bytes)) < j->end;) {
        size_t size = j->end - at < j->task_bytes ? j->end - at : j->task_bytes;
        if (!j->mapped && pread(fd, buffer, size, (off_t)at) != (ssize_t)size)
            abort();
        process(j, j->mapped ? j->mapped + at : buffer, size, &result);
    }
    w->result = result;
    close(fd);
    free(buffer);
    return NULL;
}

int main(int argc, char **argv) {
    struct gguf_context *file =
        argc == 5 ? gguf_init_from_file(argv[4], (struct gguf_init_params){true, NULL}) : NULL;
    if (!file)
        return 2;
    enum ggml_type type = gguf_get_tensor_type(file, 0);
    int64_t last = gguf_get_n_tensors(file) - 1;
    job j = {argv[4], .to_float = ggml_get_type_traits(type)->to_float,
             .decodes = strcmp(argv[1], "ggml") == 0};
    if (type == GGML_TYPE_Q8_K)
        j.to_float = dequantize_row_q8_K;
    j.row_bytes = ggml_row_size(type, ROW);
    j.task_bytes = TASK_BYTES / j.row_bytes * j.row_bytes;
    j.next = gguf_get_data_offset(file);
    j.end = j.next + gguf_get_tensor_offset(file, last) + gguf_get_tensor_size(file, last);
    if (strcmp(argv[2], "mmap") == 0)
        j.mapped = mmap(NULL, j.end, PROT_READ, MAP_SHARED, open(j.path, O_RDONLY), 0);

    static worker team[MOST_THREADS];
    int threads = atoi(argv[3]);
    for (int i = 0; i < threads; i++) {
        team[i].job = &j;
        pthread_create(&team[i].thread, NULL, work, &team[i]);
    }
    norms all = {0};
    for (int i = 0; i < threads; i++) {
        pthread_join(team[i].thread, NULL);
        all = (norms){all.squares + team[i].result.squares, all.magnitudes + team[i].result.magnitudes,
                      fmax(all.largest, team[i].result.largest)};
    }
    printf("%.9g %.9g %.9g\n", sqrt(all.squares), all.magnitudes, all.largest);
    return 0;
}
