/*
 * The software trace unit. The command runs under qemu, whose plugin logs what each thread does,
 * and a thread here plays the kernel and the trace hardware from those logs.
 */
#include "base/pool.h"
#include "record/command.h"
#include "record/software_event.h"
#include "record/software_merge.h"
#include "record/software_setup.h"

#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FEWEST_CPUS = 4,
    DATA_SIZE = 512 << 10,
    AUX_SIZE = 4 << 20,
    /* A record with a long path must fit, and ToPA needs two regions. */
    LEAST_RING_SIZE = 8 << 10,
    ROUND_NS = 5000000, /* How long the journals wait unless one is filling up. */
};

struct software {
    struct aux_unit base;
    const struct aux_unit_request *request;
    struct aux_software_event event;
    struct aux_rings_setup rings_setup;
    struct aux_etr etr; /* If the model has one. */
    struct aux_launch launch;
    struct aux_command command;

    struct aux_software_link link;
    pthread_t thread;
    bool has_thread;
    _Atomic bool finishing, finished;
    bool trigger_told;

    /* The unit's thread has these until it has finished. */
    struct aux_error *error;
    struct aux_replay replay;
    struct aux_merge merge;
};

static struct software *software_of(struct aux_unit *unit)
{
    return (struct software *)unit;
}

static struct aux_error *check_request(const struct aux_unit_request *request)
{
    const struct aux_record_options *options = request->options;
    const struct aux_target *target = &options->target;
    const char *lacks = NULL;
    if (!request->program || target->pids.count || target->tids.count || target->cpus.count ||
        target->all_cpus)
        lacks = "traces only a command that it starts, so it has no -p, -t, -C or -a";
    else if (target->per_thread)
        lacks = "has no --per-thread; its virtual CPUs keep threads apart without it";
    else if (options->aux_sample_size)
        lacks = "has no --aux-sample, as it has no other event to sample with";
    else if (options->kcore_dir)
        lacks = "has no --kcore, as it sees no kernel code";
    return lacks ? aux_error_create(AUX_ERROR_UNSUPPORTED, "the software unit %s", lacks) : NULL;
}

static struct aux_rings_setup choose_rings(struct software *self)
{
    const struct aux_record_options *options = self->request->options;
    const bool streams_to_etr = self->event.model->shares_etr && !self->request->snapshots;
    const uint64_t least_aux_size = streams_to_etr ? AUX_ETR_LEAST_SIZE : LEAST_RING_SIZE;
    return (struct aux_rings_setup){
        .data_size = options->data_size ? AUX_MAX(options->data_size, LEAST_RING_SIZE) : DATA_SIZE,
        .aux_size = options->aux_size ? AUX_MAX(options->aux_size, least_aux_size) : AUX_SIZE,
        .snapshot = self->request->snapshots,
        .lossy = options->lossy,
        .link = &self->link};
}

static struct aux_error *create_cpus(struct software *self)
{
    self->rings_setup = choose_rings(self);
    const struct aux_unit_event description = {.attr = self->event.attr, .name = self->event.name};
    AUX_TRY_ALLOC(AUX_PUSH(&self->base.events, description));

    struct aux_etr *etr = self->event.model->shares_etr ? &self->etr : NULL;
    if (etr) {
        AUX_TRY(aux_rings_init(&etr->rings, 0, AUX_RINGS_ETR, &self->rings_setup));
        AUX_TRY_ALLOC(AUX_PUSH(&self->base.rings, &etr->rings.ring));
    }
    struct aux_schedule *schedule = &self->replay.schedule;
    while (schedule->cpu_count < self->base.cpu_count) {
        const uint32_t index = schedule->cpu_count++;
        struct aux_cpu *cpu = &schedule->cpus[index];
        AUX_TRY(aux_cpu_init(cpu, index, &self->event, &self->rings_setup, etr));
        const struct aux_event_id id = {aux_rings_event_id(&cpu->rings), index, (int32_t)index, -1};
        AUX_TRY_ALLOC(AUX_PUSH(&self->base.rings, &cpu->rings.ring) &&
                      AUX_PUSH(&self->base.events.items[0].ids, id));
    }
    return NULL;
}

/* Beside the recording, or in the current folder if that is a pipe or a device. */
static void choose_jit_folder(const struct aux_record_options *options, char *folder)
{
    char output[PATH_MAX];
    struct stat status;
    const bool beside = !options->pipe_form && fstat(options->output, &status) == 0 &&
                        S_ISREG(status.st_mode) && realpath(options->output_name, output);
    if (!realpath(beside ? dirname(output) : ".", folder))
        snprintf(folder, PATH_MAX, ".");
}

static struct aux_error *prepare_replay(struct software *self)
{
    struct aux_replay *replay = &self->replay;
    replay->schedule.link = &self->link;
    replay->snapshot = &self->request->options->snapshot;
    replay->cache = self->request->options->buildid_dir;
    replay->jit.machine = self->merge.shared->emulator.machine;
    AUX_EACH (filter, &self->request->filters)
        replay->starts_stopped |= filter->action == AUX_FILTER_START;
    self->link.now = replay->start_time = aux_real_time();
    self->merge.replay = replay;

    const char *counts = getenv("AUXTRACE_PLUGIN_COUNTS");
    self->merge.counts = counts ? fopen(counts, "we") : NULL;
    return counts && !self->merge.counts ? aux_error_system(errno, "cannot write %s", counts)
                                         : NULL;
}

/* For a program that no model runs any will do, since its launch then says what is wrong. */
static const struct aux_software_model *choose_model(struct software *self)
{
    const struct aux_software_model *model = aux_software_model_of(self->request->program);
    if (!model)
        model = &aux_x86_64_model;
    struct aux_unit *unit = &self->base;
    unit->description = model->description;
    unit->trace_type = model->trace_type;
    unit->arch = model->arch;
    unit->cpuid = model->cpuid;
    const unsigned asked = self->request->options->virtual_cpus;
    const unsigned wanted = asked ? asked : AUX_MAX(aux_available_cpus(), FEWEST_CPUS);
    unit->cpu_count = AUX_MIN(wanted, AUX_MAX_VIRTUAL_CPUS);
    return model;
}

static struct aux_error *init(struct software *self)
{
    const struct aux_unit_request *request = self->request;
    if (self->link.attention < 0)
        return aux_error_system(errno, "cannot make an eventfd");
    AUX_TRY(check_request(request));
    const struct aux_software_model *model = choose_model(self);
    AUX_TRY(aux_software_event_init(&self->event, model, request, self->base.cpu_count));
    AUX_TRY(aux_journals_create(request, model, &self->merge.shared));
    AUX_TRY(aux_launch_init(&self->launch, &self->merge.shared->emulator, request->program,
                            request->options->target.command, environ));
    AUX_TRY(prepare_replay(self));
    self->base.trace_info = aux_text_bytes(&self->event.info);
    return create_cpus(self);
}

static void finish(struct software *self)
{
    self->finishing = true;
    sem_post(&self->merge.shared->doorbell);
}

static void destroy(struct aux_unit *unit)
{
    struct software *self = software_of(unit);
    aux_command_deinit(&self->command);
    if (self->has_thread) {
        aux_link_enter(&self->link);
        self->link.abandoned = true;
        aux_link_leave(&self->link);
        finish(self);
        pthread_join(self->thread, NULL);
    }
    aux_error_destroy(self->error);
    if (self->merge.counts)
        fclose(self->merge.counts);
    aux_journals_destroy(self->merge.shared);
    for (uint32_t i = 0; i < self->replay.schedule.cpu_count; i++)
        aux_cpu_deinit(&self->replay.schedule.cpus[i]);
    aux_rings_deinit(&self->etr.rings);
    aux_replay_deinit(&self->replay);
    aux_launch_deinit(&self->launch);
    aux_software_event_deinit(&self->event);
    if (self->link.attention >= 0)
        close(self->link.attention);
    AUX_EACH (event, &unit->events)
        free(event->ids.items);
    free(unit->events.items);
    free(unit->rings.items);
    aux_text_deinit(&unit->records);
    free(self);
}

static struct aux_error *create(const struct aux_unit_request *request, struct aux_unit **result)
{
    struct software *self = calloc(1, sizeof *self);
    AUX_TRY_ALLOC(self);
    self->request = request;
    self->base = (struct aux_unit){.type = &aux_software_unit,
                                   .timebase = {.mult = 1},
                                   .cpu_description = "auxtrace software trace unit",
                                   .virtual_clock = true};
    pthread_mutex_init(&self->link.lock, NULL);
    pthread_cond_init(&self->link.changed, NULL);
    pthread_cond_init(&self->link.settled, NULL);
    self->link.attention = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct aux_error *error = init(self);
    if (error)
        destroy(&self->base);
    else
        *result = &self->base;
    return error;
}

static void *work(void *argument)
{
    struct software *self = argument;
    struct aux_journals *shared = self->merge.shared;
    for (bool last = false; !last && !self->error;) {
        aux_semaphore_wait(&shared->doorbell, aux_real_time() + ROUND_NS);
        while (sem_trywait(&shared->doorbell) == 0)
            continue;
        last = self->finishing;
        pthread_mutex_lock(&self->link.lock);
        aux_link_give_way(&self->link);
        /* By staying so far behind, it can tell at the start of a call whether that is brief. */
        const uint64_t horizon = last ? UINT64_MAX : aux_real_time() - AUX_BRIEF_CALL_NS;
        self->error = aux_merge_round(&self->merge, horizon);
        if (last)
            aux_schedule_finish(&self->replay.schedule);
        aux_link_tell_progress(&self->link, self->error ? UINT64_MAX : horizon);
        pthread_mutex_unlock(&self->link.lock);
    }
    aux_journals_close(shared);
    self->finished = true;
    eventfd_write(self->link.attention, 1);
    return NULL;
}

/* Signals must reach the recorder's thread, to end its wait. */
static struct aux_error *start_thread(struct software *self)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int status = pthread_create(&self->thread, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->has_thread = status == 0;
    return status ? aux_error_system(status, "cannot start a thread") : NULL;
}

static struct aux_error *start(struct aux_unit *unit)
{
    struct software *self = software_of(unit);
    choose_jit_folder(self->request->options, self->replay.jit.folder);
    const struct aux_command_setup setup = {.path = self->launch.arguments[0],
                                            .arguments = self->launch.arguments,
                                            .environment = self->launch.environment,
                                            .stdout_to_stderr =
                                                self->request->options->target.stdout_to_stderr};
    AUX_TRY(aux_command_init(&self->command, &setup));
    self->replay.command_pid = self->command.pid;
    self->replay.unbegun_programs = 1;
    AUX_TRY(start_thread(self));
    return aux_command_release(&self->command, setup.path);
}

static void note_omissions(struct aux_replay *replay, unsigned refused)
{
    if (replay->untraced_programs > 1)
        aux_text_printf(aux_replay_note(replay), "programs that ran natively: %u",
                        replay->untraced_programs);
    if (replay->unbegun_programs)
        aux_text_printf(aux_replay_note(replay),
                        "programs whose trace never began, because the command ended first or qemu "
                        "could not start them (see ulimit -v): %u",
                        replay->unbegun_programs);
    if (refused)
        aux_text_printf(aux_replay_note(replay),
                        "threads that were not traced, because %d others were alive: %u",
                        AUX_JOURNALS, refused);
    if (replay->survivors)
        aux_text_printf(aux_replay_note(replay),
                        "threads that outlived the command, and run on untraced: %u",
                        replay->survivors);
}

static void tell_end(struct software *self, struct aux_unit_news *news)
{
    struct aux_replay *replay = &self->replay;
    const struct aux_ending *ending = &replay->ending;
    const int status = news->wait_status = self->command.wait_status;
    news->ended = true;
    if (!WIFSIGNALED(status)) {
        news->last_tid = ending->exiting_tid;
    } else if (WTERMSIG(status) == SIGILL && ending->doubting_tid) {
        news->last_tid = ending->doubting_tid;
        aux_text_printf(aux_replay_note(replay),
                        "the program died on %s, which qemu lacks; build it for an older CPU, "
                        "such as %s",
                        ending->doubt, self->event.model->older_cpu);
    } else {
        news->last_tid = ending->suspect_tid;
    }
    note_omissions(replay, self->merge.shared->refused);
    news->note = replay->notes.count ? aux_text_string(&replay->notes) : NULL;
}

/* qemu exits if it cannot load the plugin or the program, and has then said why. */
static struct aux_error *check_began(const struct software *self)
{
    if (self->replay.command_began || WIFSIGNALED(self->command.wait_status))
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "nothing was traced, because %s did not run the program under our "
                            "plugin. That takes a dynamically linked qemu from 7.2 to 10, such as "
                            "Debian 12's, the plugin of this build, and room under ulimit -v",
                            self->launch.arguments[0]);
}

static struct aux_error *await(struct aux_unit *unit, int wake, int timeout_ms,
                               struct aux_unit_news *news)
{
    struct software *self = software_of(unit);
    struct pollfd sources[] = {{wake, POLLIN, 0},
                               {self->link.attention, POLLIN, 0},
                               {self->command.ended ? -1 : self->command.pidfd, POLLIN, 0}};
    if (!self->finished && poll(sources, AUX_COUNT(sources), timeout_ms) < 0 && errno != EINTR)
        return aux_error_system(errno, "cannot wait for the program");
    eventfd_t count;
    eventfd_read(self->link.attention, &count);
    if (!self->finishing && aux_command_poll(&self->command))
        finish(self);

    if (self->finished) {
        struct aux_error *error = self->error;
        self->error = NULL;
        tell_end(self, news);
        return error ? error : check_began(self);
    }
    aux_link_enter(&self->link);
    news->triggered = self->trigger_told = self->link.triggered;
    news->trigger = self->link.trigger;
    aux_link_leave(&self->link);
    return NULL;
}

static struct aux_error *drained(struct aux_unit *unit)
{
    struct software *self = software_of(unit);
    aux_link_enter(&self->link);
    if (self->trigger_told)
        self->link.triggered = self->trigger_told = false;
    aux_link_leave(&self->link);
    return NULL;
}

/*
 * A snapshot's sink is never full, so the unit's thread cannot be waiting within an encoder. Nor is
 * an ETR's ring of records, which gets one for each snapshot.
 */
static struct aux_error *pause_rings(struct aux_unit *unit)
{
    struct software *self = software_of(unit);
    aux_link_enter(&self->link);
    if (self->request->snapshots) {
        sem_post(&self->merge.shared->doorbell);
        aux_link_catch_up(&self->link, aux_real_time());
        aux_schedule_cut(&self->replay.schedule);
        if (self->event.model->shares_etr)
            aux_etr_report(&self->etr, (struct aux_stamp){-1, -1, self->link.now});
    }
    return NULL;
}

static struct aux_error *resume_rings(struct aux_unit *unit)
{
    aux_link_leave(&software_of(unit)->link);
    return NULL;
}

static void stop(struct aux_unit *unit, int signal)
{
    if (signal)
        aux_command_signal(&software_of(unit)->command, signal);
}

static uint64_t now(struct aux_unit *unit)
{
    return software_of(unit)->link.now;
}

bool aux_needs_emulation(const struct aux_unit_request *request)
{
    struct utsname host = {0};
    uname(&host);
    const struct aux_software_model *model =
        request->program ? aux_software_model_of(request->program) : NULL;
    return model && strcmp(model->arch, host.machine) != 0;
}

const struct aux_unit_type aux_software_unit = {.name = "software",
                                                .create = create,
                                                .destroy = destroy,
                                                .start = start,
                                                .wait = await,
                                                .drained = drained,
                                                .pause = pause_rings,
                                                .resume = resume_rings,
                                                .stop = stop,
                                                .clock = now};
