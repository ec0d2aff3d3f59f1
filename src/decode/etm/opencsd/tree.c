#include "decode/etm/opencsd/tree.h"

#include "base/library.h"

#include <errno.h>
#include <pthread.h>

#define CALL(source, function) AUX_LOOK_UP((source)->library, function)

enum {
    /* A tree has one source, whose bytes carry no id, so any that is valid will do. */
    TRACE_ID = 0x10,
    LONGEST_INSTRUCTION = 4,
};

/* OpenCSD keeps its list of trees and its log of errors for the whole process, with no lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Loading it builds that state, under a lock of the loader's that ThreadSanitizer cannot see. */
void *aux_etm3_open_library(void)
{
    pthread_mutex_lock(&lock);
    void *library = aux_library_open("libopencsd_c_api", OCSD_VER_MAJOR);
    pthread_mutex_unlock(&lock);
    return library;
}

/* The two protocols' structs give these fields the same names. */
#define COMMON_FIELDS(from)                                                                        \
    .address = (uint32_t)(from)->addr.val, .isa = aux_etm3_isa((from)->curr_isa),                  \
    .exception = (from)->exception.type,                                                           \
    .has_exception = (from)->exception.bits.present && (from)->exception.number,                   \
    .has_context_id = (from)->context.updated_c, .context_id = (from)->context.ctxtID,             \
    .timestamp = (from)->timestamp, .timestamp_bits = (from)->ts_update_bits, .original = (from)

static struct aux_etm3_packet from_etm3(const ocsd_etmv3_pkt *from)
{
    struct aux_etm3_packet packet = {COMMON_FIELDS(from), .reason = from->isync_info.reason};
    if (from->type == ETM3_PKT_I_SYNC || from->type == ETM3_PKT_I_SYNC_CYCLE)
        packet.type = AUX_ETM3_I_SYNC;
    else if (from->type == ETM3_PKT_BRANCH_ADDRESS)
        packet.type = AUX_ETM3_BRANCH;
    else if (from->type == ETM3_PKT_TIMESTAMP)
        packet.type = AUX_ETM3_TIMESTAMP;
    else if (from->type >= ETM3_PKT_BAD_SEQUENCE)
        packet.type = AUX_ETM3_BAD;
    /* The first address is that of a load or store that was under way when tracing began. */
    if (packet.type == AUX_ETM3_I_SYNC && from->isync_info.has_LSipAddress)
        packet.address = (uint32_t)from->data.addr.val;
    return packet;
}

static struct aux_etm3_packet from_ptm(const ocsd_ptm_pkt *from)
{
    struct aux_etm3_packet packet = {COMMON_FIELDS(from), .reason = from->i_sync_reason};
    if (from->type == PTM_PKT_I_SYNC)
        packet.type = AUX_ETM3_I_SYNC;
    else if (from->type == PTM_PKT_BRANCH_ADDRESS)
        packet.type = AUX_ETM3_BRANCH;
    else if (from->type == PTM_PKT_TIMESTAMP)
        packet.type = AUX_ETM3_TIMESTAMP;
    else if (from->type >= PTM_PKT_BAD_SEQUENCE)
        packet.type = AUX_ETM3_BAD;
    return packet;
}

static void on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                      const void *original, uint32_t size, const uint8_t *bytes)
{
    (void)bytes;
    const struct aux_etm3_tree *tree = context;
    if (operation != OCSD_OP_DATA)
        return;
    struct aux_etm3_packet packet = tree->source->is_ptm ? from_ptm(original) : from_etm3(original);
    packet.offset = index;
    packet.size = size;
    tree->listener.packet(tree->listener.self, &packet);
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                       const ocsd_generic_trace_elem *element)
{
    (void)index, (void)id;
    const struct aux_etm3_tree *tree = context;
    tree->listener.element(tree->listener.self, element);
    return OCSD_RESP_CONT;
}

/* It gives one instruction at a time, since OpenCSD would cache more across a change of process. */
static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t wanted, uint8_t *buffer)
{
    (void)space;
    const struct aux_etm3_tree *tree = context;
    const struct aux_bytes code = tree->listener.code_at(tree->listener.self, (uint32_t)address);
    if (code.size < LONGEST_INSTRUCTION)
        return 0;
    const uint32_t size = AUX_MIN(wanted, LONGEST_INSTRUCTION);
    memcpy(buffer, code.data, size);
    return size;
}

static bool add_decoder(struct aux_etm3_tree *tree, unsigned char *id)
{
    const struct aux_etm3 *source = tree->source;
    const ocsd_core_profile_t profile = source->is_m_profile ? profile_CortexM : profile_CortexA;
    const ocsd_etmv3_cfg etm3 = {source->idr, source->cr, source->ccer, TRACE_ID, ARCH_V7, profile};
    const ocsd_ptm_cfg ptm = {source->idr, source->cr, source->ccer, TRACE_ID, ARCH_V7, profile};
    return CALL(source, ocsd_dt_create_decoder)(
               tree->handle, source->is_ptm ? OCSD_BUILTIN_DCD_PTM : OCSD_BUILTIN_DCD_ETMV3,
               tree->listener.element ? OCSD_CREATE_FLG_FULL_DECODER : OCSD_CREATE_FLG_PACKET_PROC,
               source->is_ptm ? (const void *)&ptm : &etm3, id) == OCSD_OK;
}

static bool connect(struct aux_etm3_tree *tree)
{
    const struct aux_etm3 *source = tree->source;
    unsigned char id;
    if (!add_decoder(tree, &id) ||
        CALL(source, ocsd_dt_attach_packet_callback)(tree->handle, id, OCSD_C_API_CB_PKT_MON,
                                                     __extension__(void *) on_packet, tree))
        return false;
    return !tree->listener.element ||
           (!CALL(source, ocsd_dt_set_gen_elem_outfn)(tree->handle, on_element, tree) &&
            !CALL(source, ocsd_dt_add_callback_mem_acc)(tree->handle, 0, UINT32_MAX,
                                                        OCSD_MEM_SPACE_ANY, read_code, tree));
}

bool aux_etm3_tree_init(struct aux_etm3_tree *tree, const struct aux_etm3 *source,
                        struct aux_etm3_listener listener)
{
    *tree = (struct aux_etm3_tree){.source = source, .listener = listener};
    pthread_mutex_lock(&lock);
    tree->handle = CALL(source, ocsd_create_dcd_tree)(OCSD_TRC_SRC_SINGLE, 0);
    const bool ready = tree->handle && connect(tree);
    pthread_mutex_unlock(&lock);
    if (!ready)
        aux_etm3_tree_deinit(tree);
    return ready;
}

void aux_etm3_tree_deinit(struct aux_etm3_tree *tree)
{
    if (!tree->handle)
        return;
    pthread_mutex_lock(&lock);
    CALL(tree->source, ocsd_destroy_dcd_tree)(tree->handle);
    pthread_mutex_unlock(&lock);
    tree->handle = NULL;
}

static bool process(struct aux_etm3_tree *tree, ocsd_datapath_op_t operation,
                    struct aux_bytes bytes)
{
    uint32_t used = 0;
    pthread_mutex_lock(&lock);
    errno = 0;
    const ocsd_datapath_resp_t response = CALL(tree->source, ocsd_dt_process_data)(
        tree->handle, operation, (ocsd_trc_index_t)tree->fed, (uint32_t)bytes.size, bytes.data,
        &used);
    tree->out_of_memory |= OCSD_DATA_RESP_IS_FATAL(response) && errno == ENOMEM;
    pthread_mutex_unlock(&lock);
    tree->fed += bytes.size;
    return !OCSD_DATA_RESP_IS_FATAL(response) && used == bytes.size;
}

bool aux_etm3_tree_feed(struct aux_etm3_tree *tree, struct aux_bytes bytes)
{
    return process(tree, OCSD_OP_DATA, bytes);
}

void aux_etm3_tree_finish(struct aux_etm3_tree *tree)
{
    process(tree, OCSD_OP_EOT, (struct aux_bytes){0});
}

void aux_etm3_describe_packet(const struct aux_etm3 *source, const struct aux_etm3_packet *packet,
                              struct aux_text *text)
{
    char words[256];
    if (CALL(source, ocsd_pkt_str)(source->is_ptm ? OCSD_PROTOCOL_PTM : OCSD_PROTOCOL_ETMV3,
                                   packet->original, words, sizeof words) != OCSD_OK)
        return;
    size_t size = strlen(words);
    while (size && (words[size - 1] == ' ' || words[size - 1] == ';'))
        size--;
    aux_text_append(text, words, size);
}
