/* What torch.load would make of a pickle. */
#ifndef ASSAY_FORMAT_PYTORCH_IMPORTS_H
#define ASSAY_FORMAT_PYTORCH_IMPORTS_H

#include "base/defect.h"

/* Says what loading a pickle would import beyond torch's own names. No outcome calls the pickle safe. */
void log_imports(const defect_log *log, const str_list *imports, bool is_torchscript);

/* By default it also refuses the legacy layout, and opcodes beyond those that protocols 2 and 3 need. */
void log_refused_form(const defect_log *log, bool is_legacy, int64_t protocol);

#endif
