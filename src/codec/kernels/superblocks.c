#include "codec/kernels.h"
#include "codec/vector.h"

unpacker_table ISA(superblock_unpackers) = {0};
