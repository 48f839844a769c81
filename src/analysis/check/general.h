/* The checks that need no architecture rules, each in the file of its topic. check.c says which kinds of
 * model each is for. */
#ifndef ASSAY_ANALYSIS_CHECK_GENERAL_H
#define ASSAY_ANALYSIS_CHECK_GENERAL_H

#include "analysis/check/checker.h"
#include "model/adapter.h"

assay_status check_damage(checker *ck, assay_error *err);      /* files.c: what opening the model met */
assay_status check_weight_sets(checker *ck, assay_error *err); /* files.c: none, or rival ones */
assay_status check_saving(checker *ck, assay_error *err);      /* saves.c */
assay_status check_gguf_tokenizer(checker *ck, assay_error *err);
assay_status check_tokens(checker *ck, assay_error *err);
assay_status check_settings(checker *ck, assay_error *err);
assay_status check_adapter(checker *ck, assay_error *err);
assay_status check_projector(checker *ck, assay_error *err); /* companions.c */
assay_status check_imatrix(checker *ck, assay_error *err);   /* companions.c */
assay_status check_reference(checker *ck, assay_error *err);
assay_status check_runtime_needs(checker *ck, assay_error *err);
assay_status check_values(checker *ck, assay_error *err);

/* ---- What they share ---- */

/* One finding for each cause among these. */
void report_defects(checker *ck, const defect_list *defects);

/* The model that an adapter, projector or importance matrix is to be fitted to; NULL if --against
 * names none. */
const model *check_base(const checker *ck);

/* Says that the file is `what` and how to `use` it, unless it is being fitted to a base. */
void report_companion(checker *ck, const char *what, const char *use);

/* `config` is as it was written. The model's own settings are as they were meant. */
void check_setting_types(checker *ck, const datum *config);

void add_factor_names(arena *a, str_list *names, const lora_pair *pair);

/* The part of check_adapter that needs that base. */
void check_adapter_fit(checker *ck, const adapter *lora, const model *base);

/* The matrix with a row for each token; NULL if its name is none of the usual ones. */
const weight *token_embedding(arena *a, const model *m);

/* Whether the weight has a row for each token or position, so that unused rows may well be zero. */
bool name_is_table(str name);

/* Whether the model puts a picture or a sound in the token's place, and so never looks up its row. */
bool token_is_placeholder(str text);

#endif
