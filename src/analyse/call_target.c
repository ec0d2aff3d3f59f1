#include "analyse/call_target.h"

struct aux_error *aux_call_target_init(struct aux_call_target *target,
                                       const struct aux_machine *machine, const char *name,
                                       const char *binary)
{
    target->name = name;
    target->binary = binary;
    return strstr(name, "+0x") ? NULL : aux_find_functions(machine, name, binary, &target->symbols);
}

void aux_call_target_deinit(struct aux_call_target *target)
{
    free(target->symbols.items);
    free(target->kinships.items);
    free(target->met.items);
}

static enum aux_kinship kinship_of(const struct aux_call_target *target,
                                   const struct aux_function *function)
{
    if (!target->symbols.count)
        return strcmp(function->name, target->name) == 0 && function->binary &&
                       (!target->binary || aux_binary_is_named(function->binary, target->binary))
                   ? AUX_KIN_WHOLE
                   : AUX_KIN_NONE;
    enum aux_kinship kinship = AUX_KIN_NONE;
    AUX_EACH (each, &target->symbols)
        if (each->binary == function->binary && strcmp(each->symbol.name, function->name) == 0 &&
            kinship != AUX_KIN_WHOLE)
            kinship = each->role == AUX_ROLE_WHOLE ? AUX_KIN_WHOLE : AUX_KIN_CLONE;
    return kinship;
}

enum aux_kinship aux_call_target_learn(struct aux_call_target *target,
                                       const struct aux_function *function)
{
    const enum aux_kinship kinship = kinship_of(target, function);
    while (target->kinships.count <= function->index && !target->out_of_memory)
        target->out_of_memory = !AUX_PUSH(&target->kinships, AUX_KIN_UNKNOWN);
    if (target->out_of_memory || (kinship != AUX_KIN_NONE && !AUX_PUSH(&target->met, function))) {
        target->out_of_memory = true;
        return AUX_KIN_NONE;
    }
    target->kinships.items[function->index] = (uint8_t)kinship;
    return kinship;
}
