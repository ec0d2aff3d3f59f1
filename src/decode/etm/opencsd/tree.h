/* OpenCSD's decode tree for one ETMv3 or PTM source, with the packets of both in one form. */
#pragma once

#include "decode/etm/opencsd/etm3.h"

#include <opencsd/c_api/opencsd_c_api.h>

enum aux_etm3_packet_type {
    AUX_ETM3_OTHER,
    AUX_ETM3_I_SYNC,
    AUX_ETM3_BRANCH,
    AUX_ETM3_TIMESTAMP,
    AUX_ETM3_BAD,
};

struct aux_etm3_packet {
    enum aux_etm3_packet_type type;
    size_t offset, size; /* Among the bytes that the tree has been given. */
    uint32_t address;
    enum aux_isa isa; /* AUX_ISA_COUNT for Jazelle and ThumbEE. */
    ocsd_iSync_reason reason;
    ocsd_armv7_exception exception;
    bool has_exception, has_context_id;
    uint32_t context_id;
    uint64_t timestamp;     /* As it is sent, which may be in Gray code. */
    uint8_t timestamp_bits; /* How many of the low ones this packet gives. */
    const void *original;   /* For aux_etm3_describe_packet(). */
};

/* None of these may use a tree. */
struct aux_etm3_listener {
    void *self;
    /* Comes before the elements that the packet causes. */
    void (*packet)(void *self, const struct aux_etm3_packet *packet);
    /* If these two are NULL, the tree only finds packets. */
    void (*element)(void *self, const ocsd_generic_trace_elem *element);
    struct aux_bytes (*code_at)(void *self, uint32_t address);
};

/* It must not move. */
struct aux_etm3_tree {
    const struct aux_etm3 *source;
    struct aux_etm3_listener listener;
    dcd_tree_handle_t handle;
    size_t fed;
    bool out_of_memory; /* That is why OpenCSD has given up. */
};

/* As aux_library_open(). */
void *aux_etm3_open_library(void);

/* False, with nothing to release, if OpenCSD refuses the configuration or memory runs out. */
AUX_MUST_USE bool aux_etm3_tree_init(struct aux_etm3_tree *tree, const struct aux_etm3 *source,
                                     struct aux_etm3_listener listener);
/* May be called again. */
void aux_etm3_tree_deinit(struct aux_etm3_tree *tree);

/* False if OpenCSD gives up. */
bool aux_etm3_tree_feed(struct aux_etm3_tree *tree, struct aux_bytes bytes);
/* Says that no more bytes follow, and so releases what was held back. */
void aux_etm3_tree_finish(struct aux_etm3_tree *tree);

/* For a listener. Appends OpenCSD's words for a packet. */
void aux_etm3_describe_packet(const struct aux_etm3 *source, const struct aux_etm3_packet *packet,
                              struct aux_text *text);

static inline enum aux_isa aux_etm3_isa(ocsd_isa isa)
{
    return isa == ocsd_isa_arm ? AUX_ISA_A32 : isa == ocsd_isa_thumb2 ? AUX_ISA_T32 : AUX_ISA_COUNT;
}
