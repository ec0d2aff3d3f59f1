#include "analyse/report.h"

#include <string.h>

struct open_link {
    struct aux_report_link link;
    size_t depth; /* How often it is on the stack. */
};

/* A node on the way from a root to the present one. */
struct step {
    uint32_t node, row;
    struct open_link *link; /* That led to it, or NULL. */
    struct aux_cost before; /* The sum of all the nodes before it. */
};

struct summer {
    struct aux_report *report;
    const struct aux_profile *profile;
    uint32_t *row_of_site;
    uint32_t *depth_of_row;
    struct aux_table link_of_rows;
    AUX_VEC(struct step) path;
};

/* Code with no line stays with its function. */
static int compare_keys(enum aux_report_key key, const struct aux_profile_site *a,
                        const struct aux_profile_site *b)
{
    int order = strcmp(a->binary, b->binary);
    if (order || key == AUX_REPORT_BY_BINARY)
        return order;
    if (key == AUX_REPORT_BY_FUNCTION || (!*a->file && !*b->file))
        return strcmp(a->name, b->name);
    order = strcmp(a->file, b->file);
    return order ? order : AUX_COMPARE(a->line, b->line);
}

static int by_key(const void *a, const void *b, void *self)
{
    const struct summer *summer = self;
    const struct aux_profile_site *sites = summer->profile->sites.items;
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    const int order = compare_keys(summer->report->options.key, &sites[first], &sites[second]);
    return order ? order : AUX_COMPARE(first, second);
}

/* `order` has room for each site. */
static void group_sites(struct summer *summer, uint32_t *order)
{
    struct aux_report *report = summer->report;
    const size_t count = summer->profile->sites.count;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_key, summer);
    struct aux_report_row *row = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct aux_profile_site *site = &summer->profile->sites.items[order[i]];
        if (!row || compare_keys(report->options.key, row->site, site))
            row = &report->storage[report->stored++];
        if (!row->site || site->kind < row->site->kind)
            row->site = site;
        summer->row_of_site[order[i]] = (uint32_t)(row - report->storage);
    }
}

static struct open_link *link_between(struct summer *summer, uint32_t from, uint32_t to)
{
    const uint64_t key = (uint64_t)from << 32 | to;
    struct open_link *open = aux_table_get(&summer->link_of_rows, key);
    if (open)
        return open;
    struct aux_report_row *caller = &summer->report->storage[from];
    struct aux_report_row *callee = &summer->report->storage[to];
    open = aux_arena_alloc(&summer->report->links, sizeof *open);
    if (!open || !aux_table_put(&summer->link_of_rows, key, open) ||
        !AUX_PUSH(&caller->callees, &open->link) || !AUX_PUSH(&callee->callers, &open->link))
        return NULL;
    open->link = (struct aux_report_link){.caller = caller, .callee = callee};
    return open;
}

static bool enter(struct summer *summer, uint32_t index)
{
    struct aux_report *report = summer->report;
    const struct aux_profile_node *node = &summer->profile->nodes.items[index];
    struct step step = {index, summer->row_of_site[node->site], NULL, report->total};
    if (report->options.links && summer->path.count) {
        if (!(step.link = link_between(summer, AUX_LAST(&summer->path).row, step.row)))
            return false;
        step.link->depth++;
        step.link->link.calls += node->calls;
    }
    summer->depth_of_row[step.row]++;
    aux_cost_add(&report->storage[step.row].self, node->self);
    report->storage[step.row].calls += node->calls;
    aux_cost_add(&report->total, node->self);
    return AUX_PUSH(&summer->path, step);
}

/* Only the outermost turn of a recursion adds its subtree. */
static void leave(struct summer *summer)
{
    const struct step *step = &summer->path.items[--summer->path.count];
    const struct aux_cost now = summer->report->total;
    const struct aux_cost subtree = {now.instructions - step->before.instructions,
                                     now.time - step->before.time};
    if (!--summer->depth_of_row[step->row])
        aux_cost_add(&summer->report->storage[step->row].total, subtree);
    if (step->link && !--step->link->depth)
        aux_cost_add(&step->link->link.total, subtree);
}

static bool walk(struct summer *summer)
{
    for (uint32_t i = 0; i < summer->profile->nodes.count; i++) {
        const uint32_t parent = summer->profile->nodes.items[i].parent;
        while (summer->path.count && AUX_LAST(&summer->path).node != parent)
            leave(summer);
        if (parent != AUX_NO_NODE && !enter(summer, i))
            return false;
    }
    while (summer->path.count)
        leave(summer);
    return true;
}

static bool sum_by_site(struct aux_report *report, const struct aux_profile *profile)
{
    const size_t count = profile->sites.count;
    uint32_t *scratch = calloc(3 * count + 1, sizeof *scratch);
    if (!scratch)
        return false;
    struct summer summer = {.report = report,
                            .profile = profile,
                            .row_of_site = scratch,
                            .depth_of_row = scratch + count};
    group_sites(&summer, scratch + 2 * count);
    const bool summed = walk(&summer);
    aux_table_deinit(&summer.link_of_rows);
    free(summer.path.items);
    free(scratch);
    return summed;
}

/* A thread's own time is that in which we saw it run. */
static void sum_by_thread(struct aux_report *report, const struct aux_profile *profile)
{
    struct aux_report_row *row = report->storage;
    report->stored = profile->threads.count;
    AUX_EACH (node, &profile->nodes) {
        if (node->parent == AUX_NO_NODE) {
            row = &report->storage[node->site];
            row->thread = &profile->threads.items[node->site];
            continue;
        }
        if (profile->sites.items[node->site].kind != AUX_PROFILE_AWAY)
            aux_cost_add(&row->self, node->self);
        aux_cost_add(&row->total, node->self);
        aux_cost_add(&report->total, node->self);
        row->calls += node->calls;
    }
}

static uint64_t weight(enum aux_report_order order, struct aux_cost self, struct aux_cost total,
                       uint64_t calls)
{
    const uint64_t weights[] = {
        [AUX_ORDER_SELF] = self.instructions,
        [AUX_ORDER_TOTAL] = total.instructions,
        [AUX_ORDER_SELF_TIME] = self.time,
        [AUX_ORDER_TOTAL_TIME] = total.time,
        [AUX_ORDER_CALLS] = calls,
    };
    return weights[order];
}

/* Rows are stored in the order of their keys, which settles a tie. */
static int by_row_weight(const void *a, const void *b, void *order)
{
    const struct aux_report_row *first = *(const struct aux_report_row *const *)a;
    const struct aux_report_row *second = *(const struct aux_report_row *const *)b;
    const enum aux_report_order by = *(const enum aux_report_order *)order;
    const uint64_t one = weight(by, first->self, first->total, first->calls);
    const uint64_t other = weight(by, second->self, second->total, second->calls);
    return one != other ? AUX_COMPARE(other, one) : AUX_COMPARE(first, second);
}

static int by_link_weight(const void *a, const void *b, void *order)
{
    const struct aux_report_link *first = *(const struct aux_report_link *const *)a;
    const struct aux_report_link *second = *(const struct aux_report_link *const *)b;
    const enum aux_report_order by = *(const enum aux_report_order *)order;
    const uint64_t one = weight(by, first->total, first->total, first->calls);
    const uint64_t other = weight(by, second->total, second->total, second->calls);
    return one != other                      ? AUX_COMPARE(other, one)
           : first->caller != second->caller ? AUX_COMPARE(first->caller, second->caller)
                                             : AUX_COMPARE(first->callee, second->callee);
}

static void sort_links(const struct aux_report_link **links, size_t count,
                       enum aux_report_order order)
{
    if (count)
        qsort_r(links, count, sizeof(const struct aux_report_link *), by_link_weight, &order);
}

struct aux_error *aux_report_compute(struct aux_report *report, const struct aux_profile *profile,
                                     struct aux_report_options options)
{
    const size_t most = profile->sites.count + profile->threads.count + 1;
    report->options = options;
    report->storage = calloc(most, sizeof *report->storage);
    AUX_TRY_ALLOC(report->storage && AUX_RESERVE(&report->rows, most));
    if (options.key == AUX_REPORT_BY_THREAD)
        sum_by_thread(report, profile);
    else
        AUX_TRY_ALLOC(sum_by_site(report, profile));

    for (struct aux_report_row *row = report->storage; row < report->storage + report->stored;
         row++) {
        sort_links(row->callers.items, row->callers.count, options.order);
        sort_links(row->callees.items, row->callees.count, options.order);
        report->rows.items[report->rows.count++] = row;
    }
    qsort_r(report->rows.items, report->rows.count, sizeof(const struct aux_report_row *),
            by_row_weight, &options.order);
    return NULL;
}

void aux_report_deinit(struct aux_report *report)
{
    for (size_t i = 0; i < report->stored; i++) {
        free(report->storage[i].callers.items);
        free(report->storage[i].callees.items);
    }
    free(report->storage);
    free(report->rows.items);
    aux_arena_deinit(&report->links);
}

const char *aux_report_key_name(enum aux_report_key key)
{
    static const char *const names[] = {[AUX_REPORT_BY_FUNCTION] = "function",
                                        [AUX_REPORT_BY_BINARY] = "binary",
                                        [AUX_REPORT_BY_THREAD] = "thread",
                                        [AUX_REPORT_BY_LINE] = "line"};
    return names[key];
}

static bool is_among(const char *name, const struct aux_named_functions *symbols)
{
    AUX_EACH (each, symbols)
        if (strcmp(each->symbol.name, name) == 0)
            return true;
    return false;
}

/* `names` and `fits` have room for each row. */
static struct aux_error *keep(struct aux_report *report, const char *name,
                              const struct aux_named_functions *symbols, const char **names,
                              bool *fits)
{
    const size_t count = report->rows.count;
    for (size_t i = 0; i < count; i++)
        names[i] = report->rows.items[i]->site->name;
    struct aux_error *error = aux_match_function_names(name, names, count, fits);
    if (error && (!symbols->count || error->code == AUX_ERROR_MEMORY))
        return error;
    aux_error_destroy(error);
    report->rows.count = 0;
    for (size_t i = 0; i < count; i++)
        if (fits[i] || is_among(names[i], symbols))
            report->rows.items[report->rows.count++] = report->rows.items[i];
    return NULL;
}

struct aux_error *aux_report_keep(struct aux_report *report, const char *name,
                                  const struct aux_named_functions *symbols)
{
    const char **names = calloc(report->rows.count + 1, sizeof *names);
    bool *fits = calloc(report->rows.count + 1, sizeof *fits);
    struct aux_error *error =
        names && fits ? keep(report, name, symbols, names, fits) : aux_error_memory();
    free(names);
    free(fits);
    return error;
}
