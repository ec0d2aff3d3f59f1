#include "session/formats.h"

#include "decode/bts/bts.h"
#include "decode/etm/coresight.h"
#include "decode/pt/pt.h"
#include "decode/spe/spe.h"

static const struct aux_format *const formats[] = {
    &aux_pt_format,
    &aux_bts_format,
    &aux_coresight_format,
    &aux_spe_format,
};

const struct aux_format *aux_format_by_type(uint32_t type)
{
    for (size_t i = 0; i < AUX_COUNT(formats); i++)
        if (formats[i]->type == type)
            return formats[i];
    return NULL;
}

const struct aux_format *aux_format_by_name(const char *name)
{
    for (size_t i = 0; i < AUX_COUNT(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

const char *aux_format_title(uint32_t type)
{
    static const char *const others[] = {
        [5] = "s390 sampling",
        [6] = "HiSilicon PTT",
        [7] = "PowerPC dispatch",
    };
    const struct aux_format *format = aux_format_by_type(type);
    if (format)
        return format->title;
    return type < AUX_COUNT(others) && others[type] ? others[type] : "unknown";
}
