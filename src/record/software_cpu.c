#include "record/software_cpu.h"

#include <stdlib.h>

static bool write_packets(void *self, struct aux_bytes packets)
{
    struct aux_cpu *cpu = self;
    struct aux_rings *rings = &cpu->rings;
    aux_link_tell_time(rings->setup->link, cpu->encoder->time);
    if (cpu->etr)
        return aux_etr_write(cpu->etr, rings->ring.queue, packets);
    if (!aux_rings_admit(rings, packets.size))
        return false;
    if (aux_rings_write(rings, packets) && !rings->setup->snapshot) {
        rings->report_due = true;
        eventfd_write(rings->setup->link->attention, 1);
    }
    return true;
}

struct aux_error *aux_cpu_init(struct aux_cpu *cpu, uint32_t index,
                               const struct aux_software_event *event,
                               const struct aux_rings_setup *setup, struct aux_etr *etr)
{
    *cpu = (struct aux_cpu){.etr = etr,
                            .encoder = event->model->create_encoder(
                                event, (struct aux_packet_output){write_packets, cpu})};
    AUX_TRY_ALLOC(cpu->encoder);
    return aux_rings_init(&cpu->rings, index, etr ? AUX_RINGS_NO_TRACE : AUX_RINGS_TOPA, setup);
}

void aux_cpu_deinit(struct aux_cpu *cpu)
{
    free(cpu->encoder);
    aux_rings_deinit(&cpu->rings);
}

/* Linux starts an ETM afresh for each thread. */
void aux_cpu_switch_in(struct aux_cpu *cpu, int32_t tid)
{
    cpu->encoder->context = (uint32_t)tid;
    if (cpu->etr) {
        aux_etr_attach(cpu->etr, cpu->rings.ring.queue);
        cpu->encoder->type->flush(cpu->encoder, true);
    }
}

void aux_cpu_switch_out(struct aux_cpu *cpu, struct aux_stamp stamp)
{
    if (cpu->etr && aux_etr_detach(cpu->etr, cpu->rings.ring.queue))
        aux_cpu_report_trace(cpu, stamp);
}

void aux_cpu_report_trace(struct aux_cpu *cpu, struct aux_stamp stamp)
{
    if (cpu->rings.setup->snapshot)
        return;
    if (cpu->etr)
        aux_etr_report(cpu->etr, stamp);
    else if (aux_rings_have_news(&cpu->rings))
        aux_rings_report(&cpu->rings, stamp);
}
