#include "synth/stack_jump.h"

enum {
    MOST_PARKED = 256,
    MOST_DOUBTED = 8,
    /* How far from its top a parked stack can resume. Go's scheduler runs above a goroutine. */
    PARKED_REACH = 32,
};

/* A frame of a stack on a shelf. */
struct place {
    size_t stack, frame;
};

typedef size_t finder(const struct aux_frames *frames, const struct aux_site *site);

static size_t find_waiter(const struct aux_frames *frames, const struct aux_site *site)
{
    return aux_frames_find_return(frames, site->address, PARKED_REACH);
}

static size_t find_setter(const struct aux_frames *frames, const struct aux_site *site)
{
    return aux_frames_find_setter(frames, site, PARKED_REACH);
}

/* Of several that fit, a fair scheduler runs the one that has waited longest. */
static bool find_oldest(const struct aux_shelf *shelf, finder *find, const struct aux_site *site,
                        struct place *place)
{
    for (place->stack = 0; place->stack < shelf->stacks.count; place->stack++)
        if ((place->frame = find(&shelf->stacks.items[place->stack], site)) != AUX_NO_FRAME)
            return true;
    return false;
}

/* Taking the outermost match can leave out turns of a recursion, but can never pile them up. */
static bool find_doubted(const struct aux_stack *stack, const struct aux_site *site,
                         struct place *place)
{
    return find_oldest(&stack->doubted, aux_frames_find_outer, site, place);
}

/* The doubted stack stays on its shelf, in case this is the wrong frame of it. */
static bool restore(struct aux_stack *stack, struct place place)
{
    aux_shelf_keep(&stack->doubted, place.stack + 1);
    stack->is_restored = true;
    stack->frames.kept = 0;
    return aux_frames_append(&stack->frames, &AUX_LAST(&stack->doubted.stacks), 0, place.frame);
}

static bool park(struct aux_stack *stack)
{
    if (!aux_shelf_put(&stack->parked, &stack->frames))
        return false;
    stack->is_restored = false;
    if (stack->parked.stacks.count > MOST_PARKED)
        aux_shelf_drop(&stack->parked, 0);
    return true;
}

/* Puts `frames` in place of the present ones, and goes on in frame `index`. */
static void adopt(struct aux_stack *stack, struct aux_frames frames, size_t index)
{
    free(stack->frames.list.items);
    stack->frames = frames;
    aux_frames_return(&stack->frames, index);
}

static bool switch_to(struct aux_stack *stack, struct place place)
{
    const struct aux_frames next = aux_shelf_take(&stack->parked, place.stack);
    const bool parked = park(stack);
    adopt(stack, next, place.frame);
    return parked;
}

static bool return_to(struct aux_stack *stack, size_t index)
{
    if (index != AUX_NO_FRAME)
        aux_frames_return(&stack->frames, index);
    return index != AUX_NO_FRAME;
}

bool aux_stack_unwind(struct aux_stack *stack, const struct aux_site *site)
{
    const struct aux_frames *frames = &stack->frames;
    if (return_to(stack, aux_frames_find_catcher(frames, site)) ||
        return_to(stack, aux_frames_find_return(frames, site->address, SIZE_MAX)))
        return true;
    if (!return_to(stack, aux_frames_find_setter(frames, site, SIZE_MAX)))
        return false;
    aux_frames_spend_setjmp(&stack->frames, site);
    return true;
}

bool aux_stack_leap(struct aux_stack *stack, const struct aux_site *site)
{
    const struct aux_frames *frames = &stack->frames;
    struct place place;
    /* A landing pad can also be the return address of a call that never returns. */
    if (return_to(stack, aux_frames_find_catcher(frames, site)))
        return true;
    if (find_oldest(&stack->parked, find_waiter, site, &place))
        return switch_to(stack, place);
    if (aux_stack_unwind(stack, site))
        return true;
    if (find_oldest(&stack->parked, find_setter, site, &place))
        return switch_to(stack, place);
    if (aux_site_may_start_function(site) && !site->follows_call)
        return park(stack);
    /* If no frame was seen to call setjmp(), then the one that did is older than the others. */
    finder *find = site->follows_call ? aux_frames_find_outer : aux_frames_find_inner;
    if (return_to(stack, find(frames, site)))
        return true;
    return park(stack) && aux_stack_recover(stack, site);
}

/*
 * Two coroutines waited at one place, and we took the wrong one for the one that resumed. It still
 * waits, in the frames that both had in common.
 */
static bool exchange(struct aux_stack *stack, struct place place)
{
    const struct aux_frames *right = &stack->parked.stacks.items[place.stack];
    return (!stack->frames.list.count ||
            aux_frames_append(&stack->frames, right, place.frame + 1, right->list.count)) &&
           switch_to(stack, place);
}

bool aux_stack_correct(struct aux_stack *stack, uint64_t ip, const struct aux_site *site)
{
    struct place place;
    if (!stack->frames.list.count && find_doubted(stack, site, &place))
        return restore(stack, place);
    if (find_oldest(&stack->parked, find_waiter, site, &place))
        return exchange(stack, place);
    if (return_to(stack, aux_frames_find_return(&stack->frames, site->address, SIZE_MAX)))
        return true;
    /* PUSH and RET make a jump, and a smashed stack is worth keeping. */
    if (!site->follows_call)
        return true;
    if (stack->is_restored && aux_frames_lead(&stack->frames, &AUX_LAST(&stack->doubted.stacks)))
        aux_frames_clear(&stack->frames); /* The shelf has them all, and more. */
    return aux_stack_doubt(stack, stack->frames.list.count ? ip : 0) &&
           aux_stack_recover(stack, site);
}

bool aux_stack_doubt(struct aux_stack *stack, uint64_t ip)
{
    struct aux_shelf *shelf = &stack->doubted;
    if (ip && !aux_frames_push(&stack->frames, AUX_FRAME_INTERRUPT, ip, 0))
        return false;
    if (stack->is_restored && stack->frames.list.count)
        aux_shelf_keep(shelf, shelf->stacks.count - 1);
    stack->is_restored = false;
    if (!aux_shelf_put(shelf, &stack->frames))
        return false;
    /* The oldest reach furthest out, and the latest are the likeliest to be met again. */
    if (shelf->stacks.count > MOST_DOUBTED)
        aux_shelf_drop(shelf, MOST_DOUBTED / 2);
    return true;
}

bool aux_stack_recover(struct aux_stack *stack, const struct aux_site *site)
{
    struct place place;
    return !find_doubted(stack, site, &place) || restore(stack, place);
}

bool aux_stack_step_over(struct aux_stack *stack, const struct aux_site *site)
{
    struct place place = {stack->doubted.stacks.count - 1, AUX_NO_FRAME};
    /* The innermost frame is the gap's own. */
    if (stack->doubted.stacks.count)
        place.frame = aux_frames_find_return(&AUX_LAST(&stack->doubted.stacks), site->address, 2);
    return place.frame != AUX_NO_FRAME ? restore(stack, place) : aux_stack_recover(stack, site);
}
