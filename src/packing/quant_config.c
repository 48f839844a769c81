#include "packing/quant_config.h"

quant_config quant_config_read(arena *a, const quant_sources *sources) {
    (void)a;
    const datum *settings = datum_get(sources->config, "quantization_config");
    return (quant_config){.settings = settings,
                          .where = settings ? "quantization_config" : NULL,
                          .method = datum_string(datum_get(settings, "quant_method")),
                          .layers = UNKNOWN_COUNT};
}
