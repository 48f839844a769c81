#ifndef ASSAY_FORMAT_PYTORCH_IMPORTS_H
#define ASSAY_FORMAT_PYTORCH_IMPORTS_H

#include "base/defect.h"

/* Says what loading a pickle would import beyond torch's own names. No outcome calls the pickle safe. */
void log_imports(const defect_log *log, const str_list *imports, bool is_torchscript);

#endif
