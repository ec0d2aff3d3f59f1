/*
 * The hardware unit's trigger. It has rings of its own, so its samples stay out of the recording.
 * A running process gets a breakpoint, which needs no privilege. But an address is not known before
 * execve(), and a breakpoint cannot see a return, so the other cases take a uprobe.
 */
#pragma once

#include "record/plan.h"

#include <poll.h>

typedef AUX_VEC(struct pollfd) aux_poll_list;

struct aux_trigger;

/* `threads` are those that are traced, or just -1 for all. `watched` gets descriptors to poll. */
AUX_MUST_USE struct aux_error *aux_trigger_create(const struct aux_plan *plan,
                                                  const aux_id_list *threads,
                                                  aux_poll_list *watched,
                                                  struct aux_trigger **result);
void aux_trigger_destroy(struct aux_trigger *trigger);

/* Arms it once the warm-up is over. Gives the milliseconds until it next needs a look, or INT_MAX.
 */
int aux_trigger_tend(struct aux_trigger *trigger);
/* Reads on to the next time that it fired, if any. */
AUX_MUST_USE struct aux_error *aux_trigger_poll(struct aux_trigger *trigger,
                                                struct aux_unit_news *news);
