/* The guest's signal handlers. qemu shows a signal only as a jump to one of them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    AUX_SIGNALS = 65,
    AUX_HANDLER_HINTS = 4096,
};

/* All zeros is none. Any thread may use it. */
struct aux_handlers {
    _Atomic bool hints[AUX_HANDLER_HINTS]; /* By the low bits of an address. */
    _Atomic uint64_t addresses[AUX_SIGNALS];
    _Atomic uint64_t flags[AUX_SIGNALS];
};

/* Call it before sigaction takes effect, as another thread may get the signal at once. */
void aux_handlers_expect(struct aux_handlers *handlers, uint64_t address);
/* Call it afterwards. */
void aux_handlers_set(struct aux_handlers *handlers, uint64_t signal, uint64_t address,
                      uint64_t flags);

/* Quick, and never wrongly false. */
static inline bool aux_handlers_may_hold(const struct aux_handlers *handlers, uint64_t address)
{
    return atomic_load_explicit(&handlers->hints[address % AUX_HANDLER_HINTS],
                                memory_order_relaxed);
}

bool aux_handlers_hold(const struct aux_handlers *handlers, uint64_t address);
/* Whether it handles a signal that an instruction raises. */
bool aux_handlers_hold_for_fault(const struct aux_handlers *handlers, uint64_t address);
/* False if this thread, which is at `address`, is sure not to have come there by a signal. */
bool aux_handlers_entered(const struct aux_handlers *handlers, uint64_t address);
