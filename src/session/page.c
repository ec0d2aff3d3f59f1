#include "session/page.h"

void aux_page_pool_deinit(struct aux_page_pool *pool)
{
    while (pool->spare) {
        struct aux_page *page = pool->spare;
        pool->spare = page->next;
        free(page->batch.events.items);
        free(page->batch.stints.items);
        free(page);
    }
}

struct aux_page *aux_page_acquire(struct aux_page_pool *pool)
{
    struct aux_page *page = pool->spare ? pool->spare : calloc(1, sizeof *page);
    if (!page)
        return NULL;
    pool->spare = page->next;
    page->next = NULL;
    page->holders = 1;
    page->batch.events.count = 0;
    page->batch.stints.count = 0;
    page->batch.has_gaps = false;
    return page;
}

void aux_page_release(struct aux_page_pool *pool, struct aux_page *page)
{
    if (--page->holders)
        return;
    page->next = pool->spare;
    pool->spare = page;
}

size_t aux_page_bytes(const struct aux_page *page)
{
    const struct aux_batch *batch = &page->batch;
    return sizeof *page + batch->events.capacity * sizeof *batch->events.items +
           batch->stints.capacity * sizeof *batch->stints.items;
}
