#include "analyse/shortening.h"

/* What is known of each node of the whole profile. */
struct place {
    uint32_t depth;
    uint32_t anchor; /* The copy of it or, if it is too deep, of the last above it that is not. */
};

static size_t measure(const struct aux_profile *profile, struct place *places)
{
    size_t too_deep = 0;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const uint32_t parent = profile->nodes.items[i].parent;
        places[i].depth = parent == AUX_NO_NODE ? 0 : places[parent].depth + 1;
        too_deep += places[i].depth > AUX_SPELLED_DEPTH;
    }
    return too_deep;
}

/* Returns the node that takes the costs of the one at `index`. */
static uint32_t copy_node(struct aux_profile_builder *builder, const struct aux_profile *profile,
                          struct place *places, size_t index)
{
    static const struct aux_profile_site deeper = {"[deeper frames]", "", "", 0,
                                                   AUX_PROFILE_CALLED};
    const struct aux_profile_node *node = &profile->nodes.items[index];
    struct place *place = &places[index];
    if (node->parent == AUX_NO_NODE)
        return place->anchor = aux_profile_thread(builder, profile->threads.items[node->site]);
    const uint32_t site = aux_profile_site(builder, profile->sites.items[node->site]);
    place->anchor = places[node->parent].anchor;
    if (place->depth <= AUX_SPELLED_DEPTH)
        return place->anchor = aux_profile_child(builder, place->anchor, site);
    return aux_profile_child(
        builder, aux_profile_child(builder, place->anchor, aux_profile_site(builder, deeper)),
        site);
}

static bool copy(struct aux_profile_builder *builder, const struct aux_profile *profile,
                 struct place *places)
{
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const uint32_t node = copy_node(builder, profile, places, i);
        if (node == AUX_NO_NODE)
            return false;
        aux_cost_add(&builder->profile.nodes.items[node].self, profile->nodes.items[i].self);
        builder->profile.nodes.items[node].calls += profile->nodes.items[i].calls;
    }
    return true;
}

bool aux_profile_shorten(const struct aux_profile *profile, struct aux_profile *shorter,
                         size_t *too_deep)
{
    struct place *places = calloc(profile->nodes.count + 1, sizeof *places);
    if (!places)
        return false;
    *too_deep = measure(profile, places);
    struct aux_profile_builder builder = {0};
    const bool done =
        !*too_deep || (copy(&builder, profile, places) && aux_profile_finish(&builder, shorter));
    aux_profile_builder_deinit(&builder);
    free(places);
    return done;
}
