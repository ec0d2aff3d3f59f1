/* A pack, and the binaries in it. Its checksum is put right first. */
#include "fuzz.h"

#include "base/cursor.h"
#include "machine/functions.h"
#include "machine/outline.h"
#include "machine/scope.h"
#include "machine/unwind.h"
#include "session/packing.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    CHECKSUM_OFFSET = 12,
    MOST_PROBES = 24, /* In each binary. */
    LONGEST_CALL = 5,
};

static const char *write_pack(struct aux_bytes input)
{
    struct aux_cursor cursor = aux_cursor_over(input);
    aux_cursor_take(&cursor, CHECKSUM_OFFSET + sizeof(uint32_t));
    const struct aux_bytes index = aux_cursor_take(&cursor, aux_cursor_u64(&cursor));
    if (cursor.overrun)
        return fuzz_file("pack", input);
    uint8_t *copy = malloc(input.size);
    if (!copy)
        abort();
    const uint32_t checksum = htole32((uint32_t)crc32_z(0, index.data, index.size));
    memcpy(copy, input.data, input.size);
    memcpy(copy + CHECKSUM_OFFSET, &checksum, sizeof checksum);
    const char *path = fuzz_file("pack", (struct aux_bytes){copy, input.size});
    free(copy);
    return path;
}

struct prober {
    struct aux_scopes *scopes;
    struct aux_region region;
    unsigned count;
};

/* Asks of a function all that a report or a call stack would, whether or not it ran. */
static bool probe(void *self, const struct aux_code_symbol *symbol)
{
    struct prober *prober = self;
    struct aux_binary *binary = prober->region.binary;
    struct aux_unwind_entry entry;
    if (aux_unwind_find(aux_binary_file(binary)->bytes, symbol->file_offset, &entry))
        aux_unwind_landing_pad(&entry, LONGEST_CALL);
    aux_scopes_find(prober->scopes, &prober->region, symbol->file_offset + LONGEST_CALL);
    aux_binary_source_folder(binary, symbol->file_offset);
    aux_binary_is_thumb(binary, symbol->file_offset);
    return ++prober->count < MOST_PROBES;
}

static void read_binaries(const struct aux_machine *machine)
{
    struct aux_scopes *scopes = aux_scopes_create(AUX_DETAIL_LINES);
    if (!scopes)
        abort();
    AUX_EACH (binary, &machine->catalog.binaries) {
        aux_binary_visit_code_symbols(*binary, probe,
                                      &(struct prober){scopes, {.binary = *binary}, 0});
        struct aux_outline outline = {0};
        fuzz_succeeds(aux_binary_outline(*binary, &outline));
        aux_outline_deinit(&outline);
    }
    aux_scopes_destroy(scopes);
    struct aux_named_functions found = {0};
    fuzz_succeeds(aux_find_functions(machine, "work", NULL, &found));
    free(found.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct aux_session_options options = {.input = write_pack((struct aux_bytes){data, size}),
                                                .spools_input = true};
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(&options, &session)))
        return 0;
    if (fuzz_succeeds(aux_session_load(session))) {
        read_binaries(&session->machine);
        fuzz_succeeds(aux_session_pack(session, &(struct aux_writer){fuzz_write, &(size_t){0}}));
    }
    aux_session_close(session);
    fuzz_script(&options, "i1ibeg4", "ip,addr,sym,dso");
    return 0;
}
