/* The page as one file: its style, icon and modules inline, and answers in the place of a server. */
#ifndef ASSAY_SERVER_SINGLE_PAGE_H
#define ASSAY_SERVER_SINGLE_PAGE_H

#include "server/text.h"

/* How every such file begins. */
#define SINGLE_PAGE_START "<!doctype html>\n<!-- assay report -->\n"

/* `answers` is HTML: a <script type="application/json"> for each. */
assay_status put_single_page(text *out, const text *answers, assay_error *err);

#endif
