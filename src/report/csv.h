#ifndef ASSAY_REPORT_CSV_H
#define ASSAY_REPORT_CSV_H

#include "base/builder.h"

/* One field, on one line, that no spreadsheet runs as a formula. Unless it `is_text`, it is a number
 * or JSON. */
void put_csv_field(builder *b, str field, bool is_text);

#endif
