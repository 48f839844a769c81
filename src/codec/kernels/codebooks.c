#include "codec/kernels.h"
#include "codec/vector.h"

unpacker_table ISA(codebook_unpackers) = {0};
