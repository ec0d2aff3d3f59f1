/* The architectures that the software unit models, each with the one event that it offers. */
#pragma once

#include "encode/encoder.h"
#include "record/unit.h"

enum {
    AUX_SOFTWARE_PMU_TYPE = 8, /* Any that is not one of the kernel's fixed types. */
    AUX_SOFTWARE_TERMS = 9,
    AUX_NOT_IN_CONFIG = UINT8_MAX,
};

/* A term of an event: where it lies in attr.config, its range, and its defaults. */
struct aux_software_term {
    const char *name;
    uint8_t shift, least, most, usual, for_snapshots;
};

struct aux_software_event {
    const struct aux_software_model *model;
    uint8_t values[AUX_SOFTWARE_TERMS]; /* In the order of the model's terms. */
    struct perf_event_attr attr;
    const char *name;
    struct aux_text info; /* The words of AUXTRACE_INFO. */
    bool hides_filters;   /* Those cannot hold the address filters. */
};

struct aux_software_model {
    uint16_t machine; /* ELF's number. */
    const char *arch; /* As in uname(), and in the name of its qemu. */
    /* Where Debian keeps its libraries on other machines, or NULL to use this machine's. */
    const char *library_root;
    const char *older_cpu; /* A compiler option under which qemu has every instruction. */
    const char *description, *cpuid;

    uint32_t trace_type;
    const char *pmu, *usual_event;
    const char *term_names; /* Those worth setting, for a message. */
    const struct aux_software_term *terms;
    size_t term_count;
    bool shares_etr; /* Otherwise each CPU has a ToPA sink. */

    /* Sets `info`. */
    void (*describe)(struct aux_software_event *event, const struct aux_unit_request *request,
                     uint32_t cpu_count);
    /* NULL when memory runs out. */
    struct aux_encoder *(*create_encoder)(const struct aux_software_event *event,
                                          struct aux_packet_output output);
};

extern const struct aux_software_model aux_x86_64_model, aux_aarch64_model;

/* That of the program, or of the interpreter of a script. NULL if there is none. */
const struct aux_software_model *aux_software_model_of(const char *program);

AUX_MUST_USE struct aux_error *aux_software_event_init(struct aux_software_event *event,
                                                       const struct aux_software_model *model,
                                                       const struct aux_unit_request *request,
                                                       uint32_t cpu_count);
void aux_software_event_deinit(struct aux_software_event *event);
