/* Asks llama.cpp about GGUF files.
 *   llama_loader tensors FILE    the name and extents of each tensor that it would build from the file's keys
 *   llama_loader load FILE...    a line for each: "loads", or "refused" and why */
#include <gguf.h>
#include <inttypes.h>
#include <llama.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void refuse(const char *why) {
    printf("refused %.*s\n", (int)strcspn(why, "\n"), why);
    fflush(stdout);
    _exit(0);
}

static void on_log(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR)
        refuse(text);
}

static void print_tensor(struct ggml_tensor *t, void *unused) {
    (void)unused;
    printf("%s", t->name);
    for (int axis = 0; axis < ggml_n_dims(t); axis++)
        printf(" %" PRId64, t->ne[axis]);
    printf("\n");
}

static struct llama_model_params on_cpu(void) {
    static ggml_backend_dev_t no_devices[] = {NULL};
    struct llama_model_params params = llama_model_default_params();
    params.devices = no_devices;
    params.use_extra_bufts = false;
    return params;
}

/* Running a token finds faults that loading lets through. */
static void load(const char *path) {
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = params.n_ubatch = 32;
    params.n_threads = params.n_threads_batch = 1;
    params.embeddings = true;
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
    struct llama_model *model = llama_model_load_from_file(path, on_cpu());
    struct llama_context *context = model ? llama_init_from_model(model, params) : NULL;
    if (!context || llama_decode(context, llama_batch_get_one(&(llama_token){0}, 1)) != 0)
        refuse("without a message");
    printf("loads\n");
    fflush(stdout);
    _exit(0);
}

int main(int count, char **arguments) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    llama_log_set(on_log, NULL);
    ggml_set_abort_callback(refuse);
    llama_backend_init();
    if (count == 3 && strcmp(arguments[1], "tensors") == 0) {
        struct gguf_context *keys = gguf_init_from_file(arguments[2], (struct gguf_init_params){true, NULL});
        return !llama_model_init_from_user(keys, print_tensor, NULL, on_cpu());
    }
    for (int i = 2, status; i < count; i++) { /* a process for each, as some faults crash it */
        if (fork() == 0)
            load(arguments[i]);
        if (wait(&status) > 0 && status != 0)
            printf("refused by crashing\n");
        fflush(stdout);
    }
    return 0;
}
