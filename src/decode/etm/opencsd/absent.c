#include "decode/etm/opencsd/create.h"

struct aux_error *aux_etm3_create(const struct aux_etm_source *source, struct aux_decoder **decoder)
{
    (void)source;
    *decoder = NULL;
    return NULL;
}
