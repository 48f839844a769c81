/* The kinds of damage that files of every format share. */
#ifndef ASSAY_FORMAT_DAMAGE_H
#define ASSAY_FORMAT_DAMAGE_H

#include "format/container.h"

extern const rule rule_truncated, rule_bad_header, rule_over_limit, rule_unknown_type, rule_tensor_size,
    rule_tensor_layout, rule_duplicate_tensor;

void sort_by_offset(reader_scratch *scratch);

/* Marks the tensors that end past the end of the file, and says how much is missing. */
void note_truncation(const container *c, tensor_list *tensors, const defect_log *log);

/* Marks tensors, in on-disk order, that share bytes: at most one of them can be right. */
void mark_overlaps(tensor_list *tensors);

#endif
