#include "cli/annotate.h"

#include "cli/results.h"
#include "cli/unmatched.h"
#include "export/annotation_text.h"

struct results {
    struct aux_edges edges;
    struct aux_named_functions functions;
    struct aux_annotations annotations;
};

static bool any_ran(const struct aux_annotations *annotations)
{
    AUX_EACH (annotation, annotations)
        if (annotation->instructions)
            return true;
    return false;
}

static struct aux_error *compute(struct results *results, struct cli_reader *reader,
                                 const char *function, const char *binary, struct aux_gap_log *gaps)
{
    struct aux_session *session = reader->session;
    AUX_TRY(cli_count_edges(reader, &results->edges, gaps));
    cli_progress_end(&reader->progress);
    if (!results->edges.binaries.count)
        return cli_nothing_decoded(reader, ", so there is nothing to report");
    AUX_TRY(cli_find_functions(reader, function, binary, &results->functions));
    AUX_TRY(aux_annotate(&results->annotations, &results->edges, &session->machine.catalog,
                         &results->functions));
    if (!any_ran(&results->annotations))
        return aux_error_create(AUX_ERROR_INPUT, "%s did not run in what was decoded of %s",
                                function, session->name);
    return NULL;
}

struct aux_error *cli_annotate(struct cli_reader *reader, const char *function, const char *binary,
                               bool json, struct aux_gap_log *gaps)
{
    reader->shows_times = false;
    struct results results = {0};
    struct aux_error *error = compute(&results, reader, function, binary, gaps);
    if (!error) {
        struct aux_text text = {0};
        if (json)
            aux_annotations_json(&results.annotations, gaps->count, &text);
        else
            aux_annotations_text(&results.annotations, &text);
        error = cli_print_to(reader->output, reader->session, &text);
    }
    aux_annotations_deinit(&results.annotations);
    free(results.functions.items);
    aux_edges_deinit(&results.edges);
    return error;
}
