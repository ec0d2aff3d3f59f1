#include "export/layout.h"

enum {
    COMM_WIDTH = 16
};

void aux_text_runner(struct aux_text *text, uint64_t fields, struct aux_runner runner, bool pad)
{
    if (fields & AUX_FIELD_COMM) {
        const size_t length = strlen(runner.comm);
        aux_text_printf(text, "%*s", pad ? (int)(COMM_WIDTH - AUX_MIN(length, COMM_WIDTH)) : 0, "");
        aux_text_escape(text, runner.comm);
        aux_text_add(text, " ");
    }
    if (fields & AUX_FIELD_PID && fields & AUX_FIELD_TID)
        aux_text_printf(text, "%7d/%-7d ", runner.pid, runner.tid);
    else if (fields & (AUX_FIELD_PID | AUX_FIELD_TID))
        aux_text_printf(text, "%7d ", fields & AUX_FIELD_PID ? runner.pid : runner.tid);
    if (fields & AUX_FIELD_CPU)
        aux_text_printf(text, "[%03d] ", runner.cpu);
}

void aux_text_event_name(struct aux_text *text, const struct aux_layout *layout, const char *name)
{
    aux_text_printf(text, "%*s", AUX_MAX(layout->name_width - (int)strnlen(name, UINT8_MAX), 0),
                    "");
    aux_text_escape(text, name);
    aux_text_add(text, ": ");
}
