#include "analyse/flame.h"

#include "analyse/shortening.h"

static int descending(const void *a, const void *b)
{
    return AUX_COMPARE(*(const float *)b, *(const float *)a);
}

static float share_of(uint64_t part, uint64_t whole)
{
    return whole ? (float)part / (float)whole : 0;
}

/* The nodes are in preorder, so a parent comes before all that it holds. */
static void measure(struct aux_flame *flame)
{
    const struct aux_profile_node *nodes = flame->profile.nodes.items;
    const size_t count = flame->profile.nodes.count;
    const struct aux_cost all = aux_profile_total(&flame->profile);
    for (size_t i = count; i--;) {
        struct aux_flame_frame *frame = &flame->frames[i];
        aux_cost_add(&frame->total, nodes[i].self);
        if (nodes[i].parent != AUX_NO_NODE)
            aux_cost_add(&flame->frames[nodes[i].parent].total, frame->total);
        flame->shares[i] = frame->share =
            AUX_MAX(share_of(frame->total.instructions, all.instructions),
                    share_of(frame->total.time, all.time));
    }
    for (size_t i = 0; i < count; i++)
        if (nodes[i].parent != AUX_NO_NODE)
            flame->frames[i].depth = flame->frames[nodes[i].parent].depth + 1;
    qsort(flame->shares, count, sizeof *flame->shares, descending);
}

struct aux_error *aux_flame_compute(struct aux_flame *flame, const struct aux_profile *profile)
{
    struct aux_profile_builder builder = {0};
    struct aux_profile shorter = {0};
    const bool joined = aux_profile_shorten(profile, &shorter, &flame->too_deep) &&
                        aux_profile_add(&builder, flame->too_deep ? &shorter : profile, true) &&
                        aux_profile_finish(&builder, &flame->profile);
    aux_profile_deinit(&shorter);
    aux_profile_builder_deinit(&builder);
    AUX_TRY_ALLOC(joined);
    flame->frames = calloc(flame->profile.nodes.count + 1, sizeof *flame->frames);
    flame->shares = calloc(flame->profile.nodes.count + 1, sizeof *flame->shares);
    AUX_TRY_ALLOC(flame->frames && flame->shares);
    measure(flame);
    return NULL;
}

void aux_flame_deinit(struct aux_flame *flame)
{
    aux_profile_deinit(&flame->profile);
    free(flame->frames);
    free(flame->shares);
}
