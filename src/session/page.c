#include "session/page.h"

void aux_page_pool_deinit(struct aux_page_pool *pool)
{
    while (pool->spare) {
        struct aux_page *page = pool->spare;
        pool->spare = page->next;
        aux_batch_deinit(&page->batch);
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
    aux_batch_clear(&page->batch);
    return page;
}

void aux_page_release(struct aux_page_pool *pool, struct aux_page *page)
{
    if (--page->holders)
        return;
    page->next = pool->spare;
    pool->spare = page;
}
