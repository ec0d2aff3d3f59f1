#include "decode/etm/opencsd/create.h"

#include "base/library.h"
#include "decode/etm/opencsd/tree.h"

#include <errno.h>

static void destroy(struct aux_decoder *decoder)
{
    dlclose(aux_etm3_of(decoder)->library);
    free(decoder);
}

static void describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    static const struct {
        uint32_t mask;
        const char *words;
    } options[] = {
        {AUX_ETMCR_TIMESTAMPS, ", timestamps"},
        {AUX_ETMCR_CYCLE_ACCURATE, ", cycle counts"},
        {3 << AUX_ETMCR_CONTEXT_ID_SHIFT, ", context ids"},
        {AUX_ETMCR_RETURN_STACK, ", return stack"},
        {AUX_ETMCR_BRANCH_BROADCAST, ", branch broadcast"},
    };
    const struct aux_etm3 *source = aux_etm3_of(decoder);
    aux_text_printf(text, "%s.%u", source->is_ptm ? "PTM 1" : "ETMv3", source->idr >> 4 & 0xf);
    for (size_t i = 0; i < AUX_COUNT(options); i++)
        if (source->cr & options[i].mask)
            aux_text_add(text, options[i].words);
}

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    (void)decoder;
    if (from >= before)
        return NULL;
    const size_t size =
        AUX_MIN((size_t)(limit - from), (size_t)(before - from) + AUX_ETM3_A_SYNC_SIZE - 1);
    return memmem(from, size, AUX_ETM3_A_SYNC, AUX_ETM3_A_SYNC_SIZE);
}

static const struct aux_format format = {
    .destroy = destroy,
    .describe = describe,
    .find_sync = find_sync,
    .start_ticks = aux_etm3_start_ticks,
    .walker_size = AUX_ETM3_WALKER_SIZE,
    .begin = aux_etm3_begin,
    .walk = aux_etm3_walk,
    .abandon = aux_etm3_abandon,
    .list_packet = aux_etm3_list_packet,
};

/* Linking OpenCSD would load the C++ library at every start, which takes milliseconds. */
struct aux_error *aux_etm3_create(const struct aux_etm_source *source, struct aux_decoder **decoder)
{
    *decoder = NULL;
    void *library = aux_etm3_open_library();
    if (!library)
        return errno == ENOMEM ? aux_error_memory() : NULL;
    struct aux_etm3 *etm3 = malloc(sizeof *etm3);
    if (!etm3) {
        dlclose(library);
        return aux_error_memory();
    }
    *etm3 = (struct aux_etm3){
        .decoder = {.format = &format},
        .library = library,
        .is_ptm = source->protocol == AUX_ETM_PTM,
        .is_m_profile = source->core && strncasecmp(source->core, "Cortex-M", 8) == 0,
        .names_threads = source->names_threads,
        .cr = source->registers[AUX_ETMCR],
        .idr = source->registers[AUX_ETMIDR],
        .ccer = source->registers[AUX_ETMCCER],
    };
    if (!etm3->is_ptm && etm3->cr & AUX_ETMCR_DATA)
        etm3->decoder.no_flow = "its ETMCR asks for data trace, which OpenCSD cannot follow; "
                                "record instructions alone";
    *decoder = &etm3->decoder;
    return NULL;
}
