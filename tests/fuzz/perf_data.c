/*
 * A perf.data, as a file and through a pipe. The fields: a letter for the command, --itrace's
 * letters, code, and the recording. One more makes a directory of it, and is its data.0. With a
 * capital letter, the command reads the pipe.
 */
#include "fuzz.h"

#include "base/file.h"
#include "export/inject.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 1 << 20
};

/* Gives the end to read. All the bytes fit, so no thread need write them. */
static int pipe_of(struct aux_bytes bytes)
{
    int ends[2];
    if (pipe(ends) != 0 || fcntl(ends[1], F_SETPIPE_SZ, (int)AUX_MIN(bytes.size, PIPE_SIZE)) < 0 ||
        !aux_write_all(ends[1], bytes.data, AUX_MIN(bytes.size, PIPE_SIZE)))
        abort();
    close(ends[1]);
    return ends[0];
}

static struct aux_error *add_to_digest(void *self, const struct aux_record *record)
{
    uint64_t *digest = self;
    const struct aux_bytes trace =
        record->type == AUX_RECORD_AUXTRACE ? record->buffer.trace : (struct aux_bytes){0};
    const uint64_t words[] = {*digest, record->file_offset, record->origin.time,
                              aux_hash_bytes(record->bytes.data, record->bytes.size),
                              aux_hash_bytes(trace.data, trace.size)};
    *digest = aux_hash_bytes(words, sizeof words);
    return NULL;
}

/* `recording` is NULL if it could not be opened. */
static uint64_t digest_of(struct aux_recording *recording)
{
    uint64_t digest = 0;
    if (recording)
        fuzz_succeeds(aux_recording_read_ordered(recording, add_to_digest, &digest));
    aux_recording_close(recording);
    return digest;
}

/* However damaged it is, it has the same records either way. */
static void compare_file_and_pipe(struct aux_bytes bytes)
{
    struct aux_recording *file, *piped;
    const int descriptor = pipe_of(bytes);
    fuzz_succeeds(aux_recording_open_memory("file", bytes, &file));
    fuzz_succeeds(aux_recording_open_descriptor("pipe", descriptor, &piped));
    close(descriptor);
    if (digest_of(file) != digest_of(piped))
        abort();
}

static void copy(const struct aux_session_options *options, bool pipe_form)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return;
    const struct aux_data_output output = {open("/dev/null", O_WRONLY), "copy", pipe_form, 0};
    fuzz_succeeds(aux_inject_copy(session->recording, &output));
    close(output.descriptor);
    aux_session_close(session);
}

static void count(const struct aux_session_options *options)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return;
    struct aux_stats stats = {0};
    fuzz_succeeds(aux_stats_compute(&stats, session, &(struct aux_selection){0},
                                    &(struct aux_run_options){.workers = 1}));
    aux_stats_deinit(&stats);
    aux_session_close(session);
}

static void run(int command, const struct aux_session_options *options, const char *itrace)
{
    if (command == 'i')
        fuzz_info(options);
    else if (command == 'd')
        fuzz_dump(options);
    else if (command == 'f' || command == 'p')
        copy(options, command == 'p');
    else if (command == 'c')
        count(options);
    else
        fuzz_script(options, itrace, command == 'b' ? "+brstack,+addr" : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    const struct aux_bytes letter = fuzz_field(&input);
    const int command = letter.size ? *letter.data : 's';
    char *itrace = fuzz_string(&input);
    fuzz_file("code", fuzz_field(&input));
    const struct aux_bytes recording = fuzz_field(&input);
    struct aux_session_options options = {.input = "recording",
                                          .source = AUX_SOURCE_MEMORY,
                                          .memory = recording,
                                          .search.symfs = "."};
    if (input.size) {
        mkdir("recording", 0700);
        fuzz_file("recording/data", recording);
        fuzz_file("recording/data.0", input);
        fuzz_file("recording/data.1", (struct aux_bytes){input.data, input.size / 2});
        options.source = AUX_SOURCE_PATH;
    } else if (isupper(command)) {
        compare_file_and_pipe(recording);
        options.source = AUX_SOURCE_DESCRIPTOR;
        options.descriptor = pipe_of(recording);
    }
    run(tolower(command), &options, itrace);
    if (options.source == AUX_SOURCE_DESCRIPTOR)
        close(options.descriptor);
    free(itrace);
    return 0;
}
