#include "analyse/partings.h"

#include "analyse/junctions.h"

enum {
    MOST_PARTINGS = 3,
    STALL_LOCUS_DIVISOR = 4, /* One place is named if it has this fraction of the stall. */
};

/* What happened at one site. */
struct tally {
    uint64_t cost[AUX_SIDES], runs[AUX_SIDES], times;
    uint32_t goes_to[AUX_SIDES]; /* The time that it cost the most, */
    int64_t most;                /* and how much. */
    bool is_loop, is_listed;
    int64_t stall; /* In the instructions that lead up to it. */
};

struct walk {
    const struct aux_path *paths;
    const struct aux_path_step *at[AUX_SIDES]; /* The same branch, in the same frame. */
    const uint32_t *junctions;
    struct tally *tallies;     /* By site. */
    AUX_VEC(uint32_t) anchors; /* The latest site of each open frame. */
    uint32_t first_parting;
    struct aux_explanation *explanation;
    struct aux_path_extras *extras;
};

static bool stops_short(const struct walk *walk, enum aux_side side)
{
    return !walk->paths[side].is_whole && walk->at[side] + 1 == &AUX_LAST(&walk->paths[side]);
}

static void step_together(struct walk *walk)
{
    const struct aux_path_step *slow = walk->at[AUX_SLOW]++, *median = walk->at[AUX_MEDIAN]++;
    const int64_t stall = (int64_t)(aux_path_running_after(&walk->paths[AUX_SLOW], slow) -
                                    aux_path_running_after(&walk->paths[AUX_MEDIAN], median));
    walk->tallies[slow[1].depth ? slow[1].site : slow->site].stall += stall;
    walk->explanation->stall += stall;
}

/* Goes on to `goal` in the frame at `depth`, or else out of that frame. Says which. */
static bool go_to(const struct aux_path_step **at, uint32_t depth, uint32_t goal)
{
    while ((*at)->depth > depth || ((*at)->depth == depth && (*at)->site != goal))
        (*at)++;
    return (*at)->depth == depth;
}

/* If a frame ends before the paths meet in it, they meet in one further out. */
static void rejoin(struct walk *walk)
{
    uint32_t depth = walk->at[AUX_SLOW]->depth;
    walk->at[AUX_SLOW]++;
    walk->at[AUX_MEDIAN]++;
    for (; depth; depth--) {
        const uint32_t goal = walk->junctions[walk->anchors.items[depth]];
        const bool slow_arrives = go_to(&walk->at[AUX_SLOW], depth, goal);
        if (go_to(&walk->at[AUX_MEDIAN], depth, goal) && slow_arrives)
            return;
    }
    for (size_t side = 0; side < AUX_SIDES; side++)
        walk->at[side] = &AUX_LAST(&walk->paths[side]);
}

static bool comes_round(const struct aux_path_step *from, const struct aux_path_step *to)
{
    for (const struct aux_path_step *step = from + 1; step < to && step->depth >= from->depth;
         step++)
        if (step->depth == from->depth && step->site == from->site)
            return true;
    return false;
}

/* What one call has spent between `from` and where the walk is. */
static struct aux_path_reading spent_since(const struct walk *walk, enum aux_side side,
                                           const struct aux_path_step *from)
{
    const struct aux_path_reading then = aux_path_read(&walk->paths[side], from);
    const struct aux_path_reading now = aux_path_read(&walk->paths[side], walk->at[side]);
    return (struct aux_path_reading){now.chosen - then.chosen, now.running - then.running,
                                     now.syscalls - then.syscalls};
}

static void give_up(struct walk *walk, const struct aux_path_step *const from[AUX_SIDES])
{
    uint64_t rest[AUX_SIDES];
    for (enum aux_side side = 0; side < AUX_SIDES; side++) {
        walk->at[side] = &AUX_LAST(&walk->paths[side]);
        rest[side] = spent_since(walk, side, from[side]).chosen;
    }
    walk->extras->uncompared = aux_extra(rest);
}

/* A parting that is open where a path stops takes the rest only if it has had most of that path. */
static bool is_cut_off(const struct walk *walk, const struct aux_path_step *const from[AUX_SIDES])
{
    for (size_t side = 0; side < AUX_SIDES; side++) {
        const struct aux_path *path = &walk->paths[side];
        if (!path->is_whole && !walk->at[side]->depth &&
            (side == AUX_MEDIAN || (size_t)(from[side] - path->items) > path->count / 2))
            return true;
    }
    return false;
}

/* Then the branch did not choose the wait: glibc's wrappers have a way of their own for threads. */
static bool make_same_syscalls(const struct walk *walk,
                               const struct aux_path_reading spent[AUX_SIDES])
{
    return spent[AUX_SLOW].syscalls && spent[AUX_SLOW].syscalls == spent[AUX_MEDIAN].syscalls &&
           walk->paths[AUX_SLOW].is_whole && walk->paths[AUX_MEDIAN].is_whole;
}

static void part(struct walk *walk)
{
    const struct aux_path_step *from[AUX_SIDES] = {walk->at[AUX_SLOW], walk->at[AUX_MEDIAN]};
    struct tally *tally = &walk->tallies[from[AUX_SLOW]->site];
    rejoin(walk);
    if (is_cut_off(walk, from)) {
        give_up(walk, from);
        return;
    }
    if (!walk->explanation->parting_count)
        walk->first_parting = from[AUX_SLOW]->site;
    walk->explanation->parting_count += !tally->times;

    const struct aux_path_reading spent[AUX_SIDES] = {
        spent_since(walk, AUX_SLOW, from[AUX_SLOW]),
        spent_since(walk, AUX_MEDIAN, from[AUX_MEDIAN])};
    const bool waits_alike = make_same_syscalls(walk, spent);
    uint64_t cost[AUX_SIDES];
    for (size_t side = 0; side < AUX_SIDES; side++) {
        cost[side] = waits_alike ? spent[side].running : spent[side].chosen;
        tally->cost[side] += cost[side];
    }
    walk->extras->parted += aux_extra(cost);
    if (tally->times++ && aux_extra(cost) <= tally->most)
        return;
    tally->most = aux_extra(cost);
    tally->is_loop = false;
    /* Where the targets are alike or not known, the next branches tell the ways apart. */
    const bool targets_differ = from[AUX_SLOW]->target != from[AUX_MEDIAN]->target;
    for (size_t side = 0; side < AUX_SIDES; side++) {
        tally->goes_to[side] = targets_differ ? from[side]->target : from[side][1].site;
        tally->is_loop |= comes_round(from[side], walk->at[side]);
    }
}

static bool walk_paths(struct walk *walk)
{
    do {
        const struct aux_path_step *slow = walk->at[AUX_SLOW], *median = walk->at[AUX_MEDIAN];
        if (stops_short(walk, AUX_SLOW) || stops_short(walk, AUX_MEDIAN)) {
            give_up(walk, (const struct aux_path_step *const[]){slow, median});
            break;
        }
        while (walk->anchors.count <= slow->depth)
            if (!AUX_PUSH(&walk->anchors, AUX_NO_SITE))
                return false;
        walk->anchors.count = slow->depth + 1U;
        AUX_LAST(&walk->anchors) = slow->site;
        if (slow->target == median->target && slow[1].site == median[1].site &&
            slow[1].depth == median[1].depth)
            step_together(walk);
        else
            part(walk);
    } while (walk->at[AUX_SLOW]->depth);
    return true;
}

struct namer {
    const struct aux_sites *sites;
    struct aux_scopes *scopes;
};

static bool name_site(struct namer namer, uint32_t site, struct aux_locus *locus)
{
    const struct aux_whence whence = aux_site_whence(namer.sites, site);
    return aux_locus_find(namer.scopes, &whence, locus);
}

static bool describe(const struct walk *walk, struct namer namer, uint32_t site,
                     struct aux_parting *parting)
{
    const struct tally *tally = &walk->tallies[site];
    *parting = (struct aux_parting){.times = tally->times, .is_loop = tally->is_loop};
    memcpy(parting->cost, tally->cost, sizeof tally->cost);
    memcpy(parting->runs, tally->runs, sizeof tally->runs);
    return name_site(namer, site, &parting->branch) &&
           name_site(namer, tally->goes_to[AUX_SLOW], &parting->goes_to[AUX_SLOW]) &&
           name_site(namer, tally->goes_to[AUX_MEDIAN], &parting->goes_to[AUX_MEDIAN]);
}

/* Where many partings add up to a fair share, the costliest is listed though it has none itself. */
static bool list_partings(const struct walk *walk, struct namer namer)
{
    struct aux_explanation *explanation = walk->explanation;
    while (explanation->partings.count < MOST_PARTINGS) {
        struct tally *best = NULL;
        for (struct tally *tally = walk->tallies;
             tally < walk->tallies + aux_site_count(namer.sites); tally++)
            if (tally->times && !tally->is_listed &&
                (!best || aux_extra(tally->cost) > aux_extra(best->cost)))
                best = tally;
        if (!best || !(aux_is_fair_share(explanation, aux_extra(best->cost)) ||
                       (!explanation->partings.count &&
                        aux_is_fair_share(explanation, walk->extras->parted))))
            break;
        best->is_listed = true;
        struct aux_parting parting;
        if (!describe(walk, namer, (uint32_t)(best - walk->tallies), &parting) ||
            !AUX_PUSH(&explanation->partings, parting))
            return false;
    }
    return !explanation->parting_count ||
           describe(walk, namer, walk->first_parting, &explanation->first_parting);
}

static bool place_stall(const struct walk *walk, struct namer namer)
{
    struct aux_explanation *explanation = walk->explanation;
    uint32_t worst = AUX_NO_SITE;
    for (uint32_t site = 1; site < aux_site_count(namer.sites); site++)
        if (walk->tallies[site].stall > walk->tallies[worst].stall)
            worst = site;
    return !aux_is_fair_share(explanation, explanation->stall) ||
           walk->tallies[worst].stall < explanation->stall / STALL_LOCUS_DIVISOR ||
           name_site(namer, worst, &explanation->stall_locus);
}

static bool compare(struct walk *walk, struct namer namer)
{
    for (size_t side = 0; side < AUX_SIDES; side++) {
        walk->at[side] = walk->paths[side].items;
        AUX_EACH (step, &walk->paths[side])
            walk->tallies[step->site].runs[side] += step->depth > 0;
    }
    return walk_paths(walk) && list_partings(walk, namer) && place_stall(walk, namer);
}

bool aux_compare_paths(const struct aux_path paths[AUX_SIDES], const struct aux_sites *sites,
                       struct aux_scopes *scopes, struct aux_explanation *explanation,
                       struct aux_path_extras *extras)
{
    uint32_t *junctions = aux_find_junctions(paths, aux_site_count(sites));
    struct walk walk = {.paths = paths,
                        .junctions = junctions,
                        .tallies = calloc(aux_site_count(sites), sizeof *walk.tallies),
                        .explanation = explanation,
                        .extras = extras};
    explanation->is_compared_whole = paths[AUX_SLOW].is_whole && paths[AUX_MEDIAN].is_whole;
    const bool compared =
        junctions && walk.tallies && compare(&walk, (struct namer){sites, scopes});
    free(junctions);
    free(walk.tallies);
    free(walk.anchors.items);
    return compared;
}
