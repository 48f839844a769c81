#include "command/options.h"
#include "store/source.h"

const option source_option_table[] = {
    OPTION(TEXT, source_options, variant, "variant", "NAME",
           "read that copy of a folder's weights, such as fp16"),
    OPTION(FLAG, source_options, single, "single", NULL,
           "read one shard alone, not the set that it belongs to"),
    OPTION(COUNT, source_options, threads, "threads", "N",
           "use this many threads (default: one for each processor)"),
    OPTION(TEXT, source_options, revision, "revision", "NAME",
           "the branch, tag or commit of a Hub repository (default: main)"),
    OPTION(SIZE, source_options, max_download, "max-download", "SIZE",
           "fetch at most this much of a remote model's values (default: 1GiB)"),
    OPTION(FLAG, source_options, confine, "confine", NULL,
           "refuse paths and URLs outside the Hub and the model stores"),
    END_OF_OPTIONS,
};

const char *assay_source_help(void) {
    return "A source is one of these. One shard stands for its whole set.\n"
           "  PATH                           a file of weights, a model's folder, its config.json or index\n"
           "  org/repo[@REVISION][:QUANT]    a repository on the Hub, or the GGUF of that quantization in "
           "it\n"
           "  hf://org/repo[@REVISION]/PATH  a file or folder of one; so is its address in a browser\n"
           "  https://...                    a file or folder on any web server\n"
           "  ollama://name[:tag]            a model in Ollama's store\n"
           "From a server, only the bytes that the command needs are fetched.";
}
