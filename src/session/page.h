/* A batch of events on its way through the engine, and a pool to use its memory again. */
#pragma once

#include "flow/event.h"

struct aux_page {
    struct aux_batch batch;
    struct aux_page *next; /* In whichever list holds it. */
    unsigned holders;
};

/* All zeros is an empty pool. One thread at a time. */
struct aux_page_pool {
    struct aux_page *spare;
};

void aux_page_pool_deinit(struct aux_page_pool *pool);

/* An empty page with one holder, or NULL. */
struct aux_page *aux_page_acquire(struct aux_page_pool *pool);
/* The last holder returns the page to the pool. */
void aux_page_release(struct aux_page_pool *pool, struct aux_page *page);
