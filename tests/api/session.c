/*
 * Usage: api_session [OPTION...] STEP,STEP... INPUT...
 * Opens a session through the shared library, takes the steps, and prints all that it is given.
 *
 *   -s file|fd|memory|live   how to open it; INPUT is the command if live
 *   -y SYMFS  -j WORKERS  -t ITRACE  -f BRANCH_FLAGS  -o SAVE  -Z (no clock)
 *   -d TYPE   the scripted decoder takes this type of trace
 *   -n N   each run stops after so many calls
 *   -2     two sessions do it at once, on two threads
 */
#include "print.h"
#include "scripted.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job {
    const char *source, *steps, *itrace;
    struct aux_trace_options options;
    struct aux_live_options live;
    uint64_t flags;
    long limit;

    char *output;
    size_t output_size;
    struct aux_trace *trace;
    void *memory;
};

static struct aux_error *open_trace(struct job *job)
{
    const char *path = job->live.command[0];
    if (strcmp(job->source, "file") == 0)
        return aux_trace_open_file(path, &job->options, &job->trace);
    if (strcmp(job->source, "live") == 0)
        return aux_trace_open_live(&job->live, &job->options, &job->trace);
    if (strcmp(job->source, "memory") == 0) {
        size_t size;
        job->memory = read_file(path, &size);
        return aux_trace_open_memory(job->memory, size, &job->options, &job->trace);
    }
    const int fd = open(path, O_RDONLY);
    struct aux_error *error = aux_trace_open_fd(fd, &job->options, &job->trace);
    close(fd);
    return error;
}

static int run_again(void *self, const struct aux_sample_info *sample)
{
    (void)sample;
    return print_error(stdout, aux_trace_count(self, NULL));
}

static int interrupt(void *self, const struct aux_sample_info *sample)
{
    (void)sample;
    aux_trace_stop_recording(self, SIGTERM);
    return 0;
}

static struct aux_error *take_step(const struct job *job, const char *step, FILE *out)
{
    struct aux_trace *trace = job->trace;
    struct printer printer = {out, job->limit};
    struct aux_tool tool = {sizeof tool, &printer, job->itrace, print_sample, print_gap, NULL};
    if (strcmp(step, "everything") == 0)
        tool.record = print_record;
    else if (strcmp(step, "gaps") == 0)
        tool.sample = NULL;
    else if (strcmp(step, "nest") == 0)
        tool = (struct aux_tool){.size = sizeof tool, .self = trace, .sample = run_again};
    else if (strcmp(step, "interrupt") == 0)
        tool = (struct aux_tool){.size = sizeof tool, .self = trace, .sample = interrupt};
    else if (strcmp(step, "truncate") == 0)
        return truncate(job->live.command[0], 0) ? aux_error_new(AUX_ERR_SYSTEM, "truncate") : NULL;
    else if (strcmp(step, "load") == 0)
        return aux_trace_load(trace);
    else if (strcmp(step, "packets") == 0)
        return aux_trace_packets(trace, print_packet, &printer);
    else if (strcmp(step, "branches") == 0)
        return aux_trace_branches(trace, &(struct aux_branch_tool){sizeof(struct aux_branch_tool),
                                                                   &printer, print_branches,
                                                                   print_worker_gap, job->flags});
    return aux_trace_run(trace, &tool);
}

static void take_steps(const struct job *job, FILE *out)
{
    char steps[256];
    snprintf(steps, sizeof steps, "%s", job->steps);
    for (char *rest = steps, *step; (step = strsep(&rest, ","));) {
        struct aux_totals totals = {.size = sizeof totals};
        if (strcmp(step, "contents") == 0)
            print_contents(out, job->trace);
        else if (strcmp(step, "status") == 0)
            fprintf(out, "status\t%d\n", aux_trace_wait_status(job->trace));
        else if (strcmp(step, "count") != 0)
            print_error(out, take_step(job, step, out));
        else if (!print_error(out, aux_trace_count(job->trace, &totals)))
            print_totals(out, &totals);
    }
}

static void work(struct job *job, FILE *out)
{
    if (!print_error(out, open_trace(job)))
        take_steps(job, out);
    aux_trace_close(job->trace);
    free(job->memory);
}

static void *work_aside(void *self)
{
    struct job *job = self;
    FILE *out = open_memstream(&job->output, &job->output_size);
    work(job, out);
    fclose(out);
    return NULL;
}

static void work_twice(struct job *job)
{
    struct job twin = *job;
    pthread_t thread;
    if (pthread_create(&thread, NULL, work_aside, &twin))
        abort();
    work(job, stdout);
    pthread_join(thread, NULL);
    fputs(twin.output, stdout);
    free(twin.output);
}

int main(int argc, char **argv)
{
    struct aux_decoder_type decoder = scripted_decoder;
    const struct aux_decoder_type *const decoders[] = {&decoder};
    struct job job = {
        .source = "file",
        .options = {.size = sizeof job.options, .decoders = decoders, .decoder_count = 1},
        .live = {.size = sizeof job.live, .unit = AUX_LIVE_SOFTWARE},
        .limit = LONG_MAX};
    bool twice = false;
    for (int option; (option = getopt(argc, argv, "+s:y:j:t:f:o:n:Zd:2")) != -1;) {
        if (option == 's')
            job.source = optarg;
        else if (option == 'y')
            job.options.symfs = optarg;
        else if (option == 'j')
            job.options.workers = (uint32_t)strtoul(optarg, NULL, 0);
        else if (option == 't')
            job.itrace = optarg;
        else if (option == 'f')
            job.flags = strtoull(optarg, NULL, 0);
        else if (option == 'o')
            job.live.save = optarg;
        else if (option == 'n')
            job.limit = strtol(optarg, NULL, 0);
        else if (option == 'Z')
            job.options.flags = AUX_OPEN_IGNORE_CLOCK;
        else if (option == 'd')
            decoder.type = strtoul(optarg, NULL, 0);
        else if (option == '2')
            twice = true;
        else
            return 2;
    }
    if (argc - optind < 2)
        return 2;
    job.steps = argv[optind];
    job.live.command = (const char *const *)argv + optind + 1;
    if (twice)
        work_twice(&job);
    else
        work(&job, stdout);
    return 0;
}
