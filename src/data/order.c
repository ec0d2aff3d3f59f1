/*
 * Records in the order of time. In each round the recorder empties every ring once, so nothing in
 * a round is older than the newest record of the round before the last.
 */
#include "data/directory.h"
#include "data/parse.h"
#include "data/pass.h"

struct held_record {
    struct aux_record record;
    void *copy; /* Of its bytes, if they are not the file's. */
};

/* Small, because these are what the sort moves. */
struct key {
    uint64_t time;
    size_t index; /* In `held`, which is in the order of arrival. */
};

struct sorter {
    aux_record_visitor *visit;
    void *self;
    AUX_VEC(struct held_record) held;
    AUX_VEC(struct key) due;
    uint64_t newest;  /* Of this round. */
    uint64_t settled; /* No later round has an older record. */
    bool merging;     /* The records come from several files, which rounds say nothing about. */
    size_t left;      /* How many records the last flush left. */
};

static struct aux_error *hold(struct sorter *sorter, const struct aux_record *record)
{
    AUX_TRY_ALLOC(AUX_PUSH(&sorter->held, (struct held_record){.record = *record}));
    sorter->newest = AUX_MAX(sorter->newest, record->origin.time);
    if (record->lasting)
        return NULL;
    struct held_record *held = &AUX_LAST(&sorter->held);
    held->copy = malloc(record->bytes.size);
    AUX_TRY_ALLOC(held->copy);
    aux_record_move(&held->record, memcpy(held->copy, record->bytes.data, record->bytes.size));
    return NULL;
}

static void drop_until(struct sorter *sorter, uint64_t time)
{
    size_t kept = 0;
    AUX_EACH (held, &sorter->held) {
        if (held->record.origin.time > time)
            sorter->held.items[kept++] = *held;
        else
            free(held->copy);
    }
    sorter->held.count = kept;
}

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = left, *b = right;
    return a->time != b->time ? AUX_COMPARE(a->time, b->time) : AUX_COMPARE(a->index, b->index);
}

static struct aux_error *flush_until(struct sorter *sorter, uint64_t time)
{
    sorter->due.count = 0;
    for (size_t i = 0; i < sorter->held.count; i++) {
        const struct key key = {sorter->held.items[i].record.origin.time, i};
        if (key.time <= time)
            AUX_TRY_ALLOC(AUX_PUSH(&sorter->due, key));
    }
    AUX_SORT(&sorter->due, compare_keys);
    AUX_EACH (key, &sorter->due)
        AUX_TRY(sorter->visit(sorter->self, &sorter->held.items[key->index].record));
    drop_until(sorter, time);
    sorter->left = sorter->held.count;
    return NULL;
}

static struct aux_error *sort_record(void *self, const struct aux_record *record)
{
    struct sorter *sorter = self;
    if (record->origin.time)
        return hold(sorter, record);
    if (record->type != AUX_RECORD_FINISHED_ROUND || sorter->merging)
        return sorter->visit(sorter->self, record);
    struct aux_record round = *record;
    round.origin.time = sorter->settled;
    AUX_TRY(flush_until(sorter, sorter->settled));
    sorter->settled = AUX_MAX(sorter->settled, sorter->newest);
    sorter->newest = 0;
    return sorter->visit(sorter->self, &round);
}

/* A flush looks at all that is held, so this waits until that has doubled. */
static struct aux_error *settle(void *self, uint64_t time)
{
    struct sorter *sorter = self;
    return sorter->held.count > 2 * sorter->left ? flush_until(sorter, time) : NULL;
}

struct aux_error *aux_recording_read_ordered(struct aux_recording *recording,
                                             aux_record_visitor *visit, void *self)
{
    struct sorter sorter = {.visit = visit, .self = self, .merging = recording->parts.count};
    struct aux_error *error = aux_pass_main(recording, sort_record, &sorter);
    if (!error)
        error = aux_parts_merge(recording, sort_record, settle, &sorter);
    if (!error)
        error = flush_until(&sorter, UINT64_MAX);
    drop_until(&sorter, UINT64_MAX);
    free(sorter.held.items);
    free(sorter.due.items);
    return error;
}
