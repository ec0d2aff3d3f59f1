#include "decode/pt/errata.h"

#include "base/compiler.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    unsigned errata;
    uint8_t family;
    uint8_t models[24]; /* Up to the first 0. */
} cpus[] = {
    /* Broadwell */
    {AUX_PT_BDM64, 6, {61, 71, 79, 86}},
    /* Skylake, Kaby Lake and Comet Lake clients */
    {AUX_PT_SKD007 | AUX_PT_SKD022, 6, {78, 94, 142, 158, 165, 166}},
    /* Xeons from Skylake to Diamond Rapids */
    {AUX_PT_SKD022 | AUX_PT_SKZ84, 6, {85, 106, 108, 143, 173, 174, 207}},
    {AUX_PT_SKD022 | AUX_PT_SKZ84, 19, {1}},
    /* Clients from Cannon Lake to Nova Lake */
    {AUX_PT_SKD022, 6, {102, 125, 126, 140, 141, 151, 154, 167, 168, 170,
                        172, 181, 183, 186, 189, 191, 197, 198, 204, 213}},
    {AUX_PT_SKD022, 18, {1, 3}},
    /* Goldmont */
    {AUX_PT_APL12 | AUX_PT_FUP_AFTER_INT, 6, {92}},
    {AUX_PT_APL12, 6, {95}},
};

unsigned aux_pt_errata(const char *cpuid)
{
    static const char vendor[] = "GenuineIntel";
    if (!cpuid || strncmp(cpuid, vendor, strlen(vendor)) != 0 || !cpuid[strlen(vendor)])
        return 0;
    char *rest;
    const unsigned long family = strtoul(cpuid + strlen(vendor) + 1, &rest, 10);
    const unsigned long model = *rest == ',' ? strtoul(rest + 1, NULL, 10) : 0;
    for (size_t i = 0; i < AUX_COUNT(cpus); i++)
        for (const uint8_t *each = cpus[i].models; *each; each++)
            if (cpus[i].family == family && *each == model)
                return cpus[i].errata;
    return 0;
}
