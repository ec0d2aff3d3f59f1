#include "export/export.h"

static const struct aux_export_format formats[] = {
    {0},
};

const struct aux_export_format *aux_export_format_at(size_t index)
{
    return formats[index].name ? &formats[index] : NULL;
}

struct aux_error *aux_export_find_format(const char *name, const struct aux_export_format **format)
{
    for (*format = formats; name && (*format)->name; ++*format)
        if (strcmp(name, (*format)->name) == 0)
            return NULL;
    struct aux_text names = {0};
    for (const struct aux_export_format *known = formats; known->name; known++)
        aux_text_printf(&names, "%s%s", known == formats ? "" : ", ", known->name);
    struct aux_error *error =
        name ? aux_error_create(AUX_ERROR_USAGE, "--format takes one of %s, and not \"%s\"",
                                aux_text_string(&names), name)
             : aux_error_create(AUX_ERROR_USAGE, "export needs --format, with one of %s",
                                aux_text_string(&names));
    aux_text_deinit(&names);
    return error;
}

struct aux_error *aux_export_write(struct aux_export *job, const struct aux_export_format *format)
{
    return format->write(job);
}

void aux_export_deinit(struct aux_export *job)
{
    aux_gap_log_deinit(&job->gaps);
    aux_text_deinit(&job->remarks);
}

struct aux_error *aux_export_nothing(const struct aux_export *job)
{
    return aux_error_create(AUX_ERROR_INPUT,
                            "no instruction was decoded from %s, so there is nothing to export",
                            job->session->name);
}
