#include "cli/itrace.h"

#include "cli/terminal.h"
#include "cli/values.h"

void cli_parse_itrace(const char *letters, struct aux_itrace *itrace)
{
    cli_check_option(aux_itrace_parse(letters, itrace));
    if (!letters[strspn(letters, ", ")])
        cli_warn("--itrace= has no letters, so it makes no samples; for the default, leave out "
                 "the =");
}

void cli_warn_of_sampling(const struct aux_session *session, const struct aux_itrace *itrace)
{
    const struct aux_decoder *decoder = session->decoder;
    if (!decoder || !decoder->statistical)
        return;
    if (itrace->instructions && !aux_itrace_counts_instructions(itrace))
        cli_warn("%s gives instructions only by their number: use --itrace=i1i for all of them",
                 decoder->format->title);
    if (itrace->chains || itrace->record_chains || itrace->histories || itrace->record_histories)
        cli_warn("%s does not hold the flow of control, so it has no call chains or last branches "
                 "for --itrace=g, G, l or L",
                 decoder->format->title);
}
