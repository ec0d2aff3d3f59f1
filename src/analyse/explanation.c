#include "analyse/explanation.h"

#include "analyse/ledger.h"
#include "analyse/partings.h"

struct inquiry {
    struct aux_explanation *explanation;
    const struct aux_revisit_source *source;
    struct aux_revisit revisits[AUX_SIDES];
    struct aux_path paths[AUX_SIDES];
    struct aux_ledger ledger;
    struct aux_sites sites;
};

void aux_explanation_deinit(struct aux_explanation *explanation)
{
    free(explanation->callees.items);
    free(explanation->waits.items);
    free(explanation->partings.items);
}

static void start_over(struct inquiry *inquiry)
{
    aux_ledger_deinit(&inquiry->ledger);
    inquiry->ledger = (struct aux_ledger){.sites = &inquiry->sites};
    for (size_t side = 0; side < AUX_SIDES; side++) {
        aux_revisit_deinit(&inquiry->revisits[side]);
        inquiry->revisits[side] = (struct aux_revisit){.source = inquiry->source,
                                                       .call = &inquiry->explanation->calls[side]};
    }
}

static struct aux_error *enter_costs(struct inquiry *inquiry, bool *found)
{
    AUX_TRY(aux_ledger_enter(&inquiry->ledger, AUX_SLOW, &inquiry->revisits[AUX_SLOW], found));
    return *found ? aux_ledger_enter(&inquiry->ledger, AUX_MEDIAN, &inquiry->revisits[AUX_MEDIAN],
                                     found)
                  : NULL;
}

/* A seek misses where the clock goes back, or the call ends by a jump to a frame it did not see. */
static struct aux_error *find_costs(struct inquiry *inquiry)
{
    bool found;
    start_over(inquiry);
    AUX_TRY(aux_revisits_seek(inquiry->revisits, AUX_SIDES));
    AUX_TRY(enter_costs(inquiry, &found));
    if (found)
        return NULL;
    start_over(inquiry);
    AUX_TRY(enter_costs(inquiry, &found));
    return found ? NULL
                 : aux_error_create(AUX_ERROR_INPUT,
                                    "%s or its binaries changed while they were being read",
                                    inquiry->source->session->name);
}

/* A path is charged for the system calls on it, so it wins when it accounts for half. */
static void judge(struct aux_explanation *explanation, const struct aux_path_extras *extras)
{
    int64_t most = explanation->stall;
    explanation->cause = AUX_SLOW_BY_STALL;
    for (enum aux_expense expense = 0; expense < AUX_EXPENSE_COUNT; expense++)
        if (expense != AUX_SPENT_RUNNING &&
            aux_extra(explanation->spent[expense]) > AUX_MAX(most, 0)) {
            most = aux_extra(explanation->spent[expense]);
            explanation->cause = AUX_SLOW_BY_EXPENSE;
            explanation->expense = expense;
        }
    const int64_t half = aux_explanation_extra(explanation) / 2;
    if (explanation->partings.count &&
        extras->parted >= AUX_MIN(AUX_MAX(most, extras->uncompared), half))
        explanation->cause = AUX_SLOW_BY_PATH;
    else if (extras->uncompared > most && most < half)
        explanation->cause = AUX_SLOW_BY_UNKNOWN;
}

static struct aux_error *inquire(struct inquiry *inquiry)
{
    struct aux_explanation *explanation = inquiry->explanation;
    struct aux_scopes *scopes = inquiry->source->scopes;
    AUX_TRY(find_costs(inquiry));
    AUX_TRY_ALLOC(aux_ledger_close(&inquiry->ledger, scopes, explanation));
    for (enum aux_side side = 0; side < AUX_SIDES; side++)
        AUX_TRY(aux_path_record(&inquiry->paths[side], &inquiry->revisits[side], &inquiry->sites,
                                explanation, side));
    struct aux_path_extras extras = {0};
    AUX_TRY_ALLOC(!inquiry->sites.out_of_memory &&
                  aux_compare_paths(inquiry->paths, &inquiry->sites, scopes, explanation, &extras));
    judge(explanation, &extras);
    return NULL;
}

struct aux_error *aux_explain(struct aux_explanation *explanation,
                              const struct aux_revisit_source *source, const struct aux_call *slow,
                              const struct aux_call *median)
{
    explanation->calls[AUX_SLOW] = *slow;
    explanation->calls[AUX_MEDIAN] = *median;
    struct inquiry inquiry = {.explanation = explanation, .source = source};
    struct aux_error *error = inquire(&inquiry);
    for (size_t side = 0; side < AUX_SIDES; side++) {
        aux_revisit_deinit(&inquiry.revisits[side]);
        aux_path_deinit(&inquiry.paths[side]);
    }
    aux_ledger_deinit(&inquiry.ledger);
    aux_sites_deinit(&inquiry.sites);
    return error;
}
