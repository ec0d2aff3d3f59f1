/* Where two calls spend their time: in which callees, and on which absences. */
#pragma once

#include "analyse/explanation.h"
#include "analyse/sites.h"

/* All zeros, and then `sites`, is an empty one. Its memory follows the code, not the calls. */
struct aux_ledger {
    struct aux_sites *sites;
    uint64_t spent[AUX_EXPENSE_COUNT][AUX_SIDES];
    AUX_VEC(struct aux_account *) accounts; /* A tree, with each after its parent. */
    AUX_VEC(struct aux_absence_account *) absences;
    struct aux_table account_table, absence_table;
    struct aux_arena arena;
};

void aux_ledger_deinit(struct aux_ledger *ledger);

/* Enters the costs of one call. `is_whole` is as for aux_revisit_run(). */
AUX_MUST_USE struct aux_error *aux_ledger_enter(struct aux_ledger *ledger, enum aux_side side,
                                                struct aux_revisit *revisit, bool *is_whole);
/* After both calls, fills in `spent`, `callees` and `waits`. False when memory runs out. */
AUX_MUST_USE bool aux_ledger_close(struct aux_ledger *ledger, struct aux_scopes *scopes,
                                   struct aux_explanation *explanation);
