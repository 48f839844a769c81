/* A model's defects, one for each cause. */
#ifndef ASSAY_ANALYSIS_DAMAGE_H
#define ASSAY_ANALYSIS_DAMAGE_H

#include "model/model.h"

typedef struct {
    const rule *rule;
    const char *severity, *id;
    str message; /* that of the first, and how many more there are */
    str_list files, tensors;
} damage;

typedef LIST(damage) damage_list;

/* Those of `least` severity or worse, the worst first. */
damage_list damage_of(arena *a, const model *m, severity least);
damage_list damage_among(arena *a, const defect_list *defects);

#endif
