#include "codec/kernels.h"
#include "codec/vector.h"

unpacker_table ISA(block_unpackers) = {0};
