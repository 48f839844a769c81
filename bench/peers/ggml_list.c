/* Lists a GGUF's tensors with ggml's own reader. */
#include <stdio.h>

#include <gguf.h>

int main(int argc, char **argv) {
    struct gguf_context *file =
        argc == 2 ? gguf_init_from_file(argv[1], (struct gguf_init_params){.no_alloc = true}) : NULL;
    if (!file)
        return 2;
    for (int64_t i = 0; i < gguf_get_n_tensors(file); i++)
        printf("%s %zu %zu\n", gguf_get_tensor_name(file, i), gguf_get_tensor_size(file, i),
               gguf_get_tensor_offset(file, i));
    return 0;
}
