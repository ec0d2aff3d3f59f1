#include "export/call_chain.h"

#include "export/fields.h"
#include "export/place.h"

#include <inttypes.h>

struct chain {
    struct aux_text *text;
    uint64_t fields;
    const struct aux_view *view;
    size_t left;
};

static void add_frame(struct chain *chain, uint64_t ip)
{
    if (!chain->left)
        return;
    chain->left--;
    const struct aux_whereabouts place =
        aux_whereabouts_of(chain->view, ip, chain->fields & AUX_FIELD_SYM);
    aux_text_printf(chain->text, "\t%16" PRIx64, ip);
    aux_text_place(chain->text, chain->fields, &place);
    aux_text_source_line(chain->text, chain->fields, "\n  ", &place);
    aux_text_add(chain->text, "\n");
}

/* With --call-graph lbr, the branch stack holds the calls that are open in user space. */
static void add_open_calls(struct chain *chain, const struct aux_sample *sample)
{
    add_frame(chain, aux_sample_branch(sample, 0).to);
    for (size_t i = 0; i < aux_sample_branch_count(sample); i++)
        add_frame(chain, aux_sample_branch(sample, i).from);
}

void aux_text_call_chain(struct aux_text *text, uint64_t fields, const struct aux_view *view,
                         const struct aux_sample *sample, size_t most)
{
    struct chain chain = {text, fields, view, most ? most : SIZE_MAX};
    const bool has_open_calls =
        aux_sample_branch_count(sample) &&
        sample->origin.attr->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    for (size_t i = 0; i < aux_word_count(sample->call_chain); i++) {
        const uint64_t word = aux_word_at(sample->call_chain, i);
        if (word == (uint64_t)PERF_CONTEXT_USER && has_open_calls) {
            add_open_calls(&chain, sample);
            return;
        }
        if (word < (uint64_t)PERF_CONTEXT_MAX)
            add_frame(&chain, word);
    }
}
