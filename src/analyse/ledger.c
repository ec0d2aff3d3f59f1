#include "analyse/ledger.h"

enum {
    MOST_ROWS = 12,
    ROW_DIVISOR = 20, /* A row has at least this fraction of the difference. */
    MOST_WAITS = 3,
    /* Beyond these, a callee's costs go to its caller. No report would reach one so deep. */
    MOST_DEPTH = MOST_ROWS,
    MOST_ACCOUNTS = 1 << 17,
};

/* Costs are entered at expenses, which are the leaves, and are added up at the end. */
struct aux_account {
    struct aux_callee_row row;
    struct aux_account *parent;
    struct aux_account *own; /* Its child for running, once it has one. */
    uint32_t index;
    bool is_shown;
};

struct aux_absence_account {
    struct aux_wait wait;
    uint32_t site;
    bool is_after;
};

struct clerk {
    struct aux_ledger *ledger;
    enum aux_side side;
    AUX_VEC(struct aux_account *) frames; /* By depth. */
    struct aux_account *payer;            /* Of the time up to the next event. */
    enum aux_expense expense;
    struct aux_absence_account *absence; /* Pays too, unless it is NULL. */
    bool is_in_syscall;                  /* Or was, when it was last out of sight. */
    bool was_off_cpu;                    /* Until the last event. */
    AUX_VEC(bool) in_kernel;             /* By depth. */
};

void aux_ledger_deinit(struct aux_ledger *ledger)
{
    free(ledger->accounts.items);
    free(ledger->absences.items);
    aux_table_deinit(&ledger->account_table);
    aux_table_deinit(&ledger->absence_table);
    aux_arena_deinit(&ledger->arena);
}

static struct aux_account *open_account(struct aux_ledger *ledger, struct aux_account *parent,
                                        struct aux_callee_row row)
{
    struct aux_account *account = aux_arena_alloc(&ledger->arena, sizeof *account);
    if (!account || !AUX_PUSH(&ledger->accounts, account))
        return NULL;
    row.depth = parent ? parent->row.depth + 1 : 0;
    *account = (struct aux_account){row, parent, .index = (uint32_t)ledger->accounts.count - 1};
    return account;
}

/* NULL when memory runs out. A recursion stays in one account. */
static struct aux_account *child_of(struct aux_ledger *ledger, struct aux_account *parent,
                                    const struct aux_function *function, enum aux_expense expense)
{
    if (function && function == parent->row.function)
        return parent;
    const uint64_t key =
        (uint64_t)parent->index << 32 | (function ? AUX_EXPENSE_COUNT + function->index : expense);
    struct aux_account *child = aux_table_get(&ledger->account_table, key);
    if (child)
        return child;
    if (function && (parent->row.depth >= MOST_DEPTH || ledger->accounts.count >= MOST_ACCOUNTS))
        return parent;
    child = open_account(ledger, parent, (struct aux_callee_row){function, .expense = expense});
    return child && aux_table_put(&ledger->account_table, key, child) ? child : NULL;
}

static bool run_in_frame(struct clerk *clerk)
{
    struct aux_account *frame = AUX_LAST(&clerk->frames);
    if (!frame->own)
        frame->own = child_of(clerk->ledger, frame, NULL, AUX_SPENT_RUNNING);
    clerk->payer = frame->own;
    clerk->expense = AUX_LAST(&clerk->in_kernel) && !clerk->in_kernel.items[0] ? AUX_SPENT_IN_KERNEL
                                                                               : AUX_SPENT_RUNNING;
    clerk->absence = NULL;
    return clerk->payer;
}

/* What the call's own frame jumps to counts as its callee. */
static bool enter(struct clerk *clerk, const struct aux_revisited *revisited)
{
    struct aux_ledger *ledger = clerk->ledger;
    const struct aux_function *function = revisited->event->scope->function;
    const bool is_first = !clerk->payer;
    if (!ledger->accounts.count &&
        !open_account(ledger, NULL, (struct aux_callee_row){.function = function}))
        return false;
    struct aux_account *parent =
        clerk->frames.count ? AUX_LAST(&clerk->frames) : ledger->accounts.items[0];
    struct aux_account *account = is_first ? parent : child_of(ledger, parent, function, 0);
    if (!account || !AUX_PUSH(&clerk->frames, account) ||
        !AUX_PUSH(&clerk->in_kernel, function->in_kernel))
        return false;
    account->row.count[clerk->side] += is_first || account->row.function == function;
    return run_in_frame(clerk);
}

static bool leave(struct clerk *clerk)
{
    clerk->in_kernel.count--;
    return !--clerk->frames.count || run_in_frame(clerk);
}

static struct aux_absence_account *absence_at(struct aux_ledger *ledger, enum aux_absence absence,
                                              uint32_t site, bool is_after)
{
    const uint64_t key = (uint64_t)site << 32 | absence;
    struct aux_absence_account *account = aux_table_get(&ledger->absence_table, key);
    if (account)
        return account;
    account = aux_arena_alloc(&ledger->arena, sizeof *account);
    if (!account || !AUX_PUSH(&ledger->absences, account))
        return NULL;
    *account = (struct aux_absence_account){{.absence = absence}, site, is_after};
    return aux_table_put(&ledger->absence_table, key, account) ? account : NULL;
}

static bool is_off_cpu(enum aux_absence absence)
{
    return absence == AUX_AWAY_BLOCKED || absence == AUX_AWAY_PREEMPTED;
}

/* A thread leaves the CPU in the middle of a system call or an interrupt, which then goes on. */
static bool go_away(struct clerk *clerk, const struct aux_revisited *revisited, bool goes_on)
{
    struct aux_ledger *ledger = clerk->ledger;
    const enum aux_absence absence = revisited->event->absence;
    if (!is_off_cpu(absence))
        clerk->is_in_syscall = absence != AUX_AWAY_INTERRUPT;
    const uint64_t address = clerk->expense == AUX_SPENT_IN_KERNEL ? 0 : revisited->event->address;
    clerk->expense = (enum aux_expense)absence;
    clerk->payer = child_of(ledger, AUX_LAST(&clerk->frames), NULL, clerk->expense);
    clerk->absence =
        absence_at(ledger, absence, aux_site_number(ledger->sites, revisited->view, address),
                   clerk->is_in_syscall);
    if (!clerk->payer || !clerk->absence)
        return false;
    clerk->payer->row.count[clerk->side] += !goes_on;
    clerk->absence->wait.count[clerk->side] += !goes_on;
    return true;
}

static bool take(struct clerk *clerk, const struct aux_revisited *revisited)
{
    const struct aux_call_event *event = revisited->event;
    if (clerk->payer)
        clerk->payer->row.cost[clerk->side] += revisited->elapsed;
    if (clerk->absence)
        clerk->absence->wait.cost[clerk->side] += revisited->elapsed;
    clerk->ledger->spent[clerk->expense][clerk->side] += revisited->elapsed;

    const bool was_off_cpu = clerk->was_off_cpu;
    clerk->was_off_cpu = event->type == AUX_CALL_BACK && is_off_cpu(event->absence);
    return event->type == AUX_CALL_ENTER   ? enter(clerk, revisited)
           : event->type == AUX_CALL_LEAVE ? leave(clerk)
           : event->type == AUX_CALL_AWAY  ? go_away(clerk, revisited, was_off_cpu)
           : event->type == AUX_CALL_BACK  ? run_in_frame(clerk)
                                           : true;
}

static struct aux_error *see(void *self, struct aux_replay *replay)
{
    for (struct aux_revisited revisited; aux_replay_next(replay, &revisited);)
        AUX_TRY_ALLOC(take(self, &revisited));
    return NULL;
}

struct aux_error *aux_ledger_enter(struct aux_ledger *ledger, enum aux_side side,
                                   struct aux_revisit *revisit, bool *is_whole)
{
    struct clerk clerk = {.ledger = ledger, .side = side, .expense = AUX_SPENT_RUNNING};
    struct aux_error *error = aux_revisit_run(
        revisit, &(struct aux_revisit_visitor){.self = &clerk, .see = see}, is_whole);
    free(clerk.frames.items);
    free(clerk.in_kernel.items);
    return error;
}

static void add_up(struct aux_ledger *ledger)
{
    for (size_t i = ledger->accounts.count; i-- > 1;) {
        const struct aux_account *account = ledger->accounts.items[i];
        for (size_t side = 0; side < AUX_SIDES; side++)
            account->parent->row.cost[side] += account->row.cost[side];
    }
}

/* Of the accounts whose parents are shown, the next to show. NULL if none is worth it. */
static struct aux_account *next_to_show(const struct aux_ledger *ledger,
                                        const struct aux_explanation *explanation)
{
    struct aux_account *best = NULL;
    AUX_EACH (each, &ledger->accounts) {
        struct aux_account *account = *each;
        const int64_t extra = aux_extra(account->row.cost);
        if (!account->is_shown && (!account->parent || account->parent->is_shown) && extra > 0 &&
            extra >= aux_explanation_extra(explanation) / ROW_DIVISOR &&
            (!best || extra > aux_extra(best->row.cost)))
            best = account;
    }
    return best;
}

/* Puts it after all that its parent has so far. */
static void show(const struct aux_account *shown[MOST_ROWS], size_t count,
                 const struct aux_account *account)
{
    size_t at = 0;
    while (at < count && shown[at++] != account->parent)
        continue;
    while (at < count && shown[at]->row.depth >= account->row.depth)
        at++;
    memmove(&shown[at + 1], &shown[at], (count - at) * sizeof *shown);
    shown[at] = account;
}

static bool list_callees(const struct aux_ledger *ledger, struct aux_explanation *explanation)
{
    const struct aux_account *shown[MOST_ROWS];
    size_t count = 0;
    for (struct aux_account *next;
         count < MOST_ROWS && (next = next_to_show(ledger, explanation));) {
        next->is_shown = true;
        show(shown, count++, next);
    }
    /* A function's own code needs a row only beside others. */
    for (size_t i = 0; i < count; i++) {
        const bool is_alone = i && shown[i - 1]->own == shown[i] &&
                              (i + 1 == count || shown[i + 1]->parent != shown[i]->parent);
        if (!is_alone && !AUX_PUSH(&explanation->callees, shown[i]->row))
            return false;
    }
    return true;
}

static int by_extra(const void *a, const void *b)
{
    const struct aux_absence_account *one = *(struct aux_absence_account *const *)a;
    const struct aux_absence_account *other = *(struct aux_absence_account *const *)b;
    const int order = AUX_COMPARE(aux_extra(other->wait.cost), aux_extra(one->wait.cost));
    return order                      ? order
           : one->site != other->site ? AUX_COMPARE(one->site, other->site)
                                      : AUX_COMPARE(one->wait.absence, other->wait.absence);
}

static bool list_waits(struct aux_ledger *ledger, struct aux_scopes *scopes,
                       struct aux_explanation *explanation)
{
    AUX_SORT(&ledger->absences, by_extra);
    AUX_EACH (each, &ledger->absences) {
        struct aux_wait wait = (*each)->wait;
        if (explanation->waits.count == MOST_WAITS ||
            !aux_is_fair_share(explanation, aux_extra(wait.cost)))
            break;
        struct aux_whence whence = aux_site_whence(ledger->sites, (*each)->site);
        whence.is_after = (*each)->is_after;
        if (!aux_locus_find(scopes, &whence, &wait.locus) || !AUX_PUSH(&explanation->waits, wait))
            return false;
    }
    return true;
}

bool aux_ledger_close(struct aux_ledger *ledger, struct aux_scopes *scopes,
                      struct aux_explanation *explanation)
{
    memcpy(explanation->spent, ledger->spent, sizeof ledger->spent);
    add_up(ledger);
    return list_callees(ledger, explanation) && list_waits(ledger, scopes, explanation);
}
