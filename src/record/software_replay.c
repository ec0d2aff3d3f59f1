#include "record/software_replay.h"

#include "record/archive.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* A jitdump is announced by a mapping of it. No program can use this address. */
    JITDUMP_ADDRESS = 0x1000,
    JITDUMP_SIZE = 0x1000,
    /* An ETR is checked after each run, and must hold its trace: under 24 bytes for a step. */
    LONGEST_RUN = 4096,
};

void aux_replay_deinit(struct aux_replay *replay)
{
    aux_jit_writer_deinit(&replay->jit);
    aux_text_deinit(&replay->notes);
}

struct aux_text *aux_replay_note(struct aux_replay *replay)
{
    if (replay->notes.count)
        aux_text_add(&replay->notes, "; ");
    return &replay->notes;
}

struct aux_replayed *aux_replay_add(struct aux_replay *replay, int32_t pid, int32_t tid)
{
    struct aux_replayed *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct aux_replayed){
        .task = {.pid = pid, .tid = tid}, .in_kernel = true, .stopped = replay->starts_stopped};
    if (replay->snapshot->slower_than_ns) {
        thread->stopwatch = calloc(1, sizeof *thread->stopwatch);
        if (!thread->stopwatch) {
            free(thread);
            return NULL;
        }
    }
    return thread;
}

static bool is_traced(const struct aux_replay *replay, const struct aux_replayed *thread)
{
    return !thread->in_kernel && !thread->outside && !thread->stopped && !replay->tracestopped;
}

static void fire(struct aux_replay *replay, const struct aux_task *task, uint64_t duration)
{
    if (task->time - replay->start_time < replay->snapshot->after_ns ||
        replay->triggers >= AUX_MAX(replay->snapshot->count, 1))
        return;
    replay->triggers++;
    struct aux_software_link *link = replay->schedule.link;
    link->trigger = (struct aux_mark){.time = task->time,
                                      .duration = duration,
                                      .pid = task->pid,
                                      .tid = task->tid,
                                      .cause = AUX_MARK_TRIGGER};
    link->triggered = true;
    while (link->triggered && aux_link_await_recorder(link))
        continue;
}

static void apply_filters(struct aux_replay *replay, struct aux_replayed *thread, unsigned places)
{
    thread->outside = places & AUX_PLACE_OUTSIDE;
    if (places & (AUX_PLACE_START | AUX_PLACE_STOP))
        thread->stopped = places & AUX_PLACE_STOP;
    if (places & AUX_PLACE_TRACESTOP && !replay->tracestopped) {
        replay->tracestopped = true;
        aux_schedule_cut(&replay->schedule);
    }
    if (!is_traced(replay, thread))
        aux_schedule_interrupt(&thread->task);
}

static void arrive(struct aux_replay *replay, struct aux_replayed *thread,
                   const struct aux_step *step)
{
    const uint64_t now = thread->task.time;
    const uint64_t lasted =
        thread->stopwatch ? aux_stopwatch_follow(thread->stopwatch, thread->task.ip, step, now) : 0;
    thread->task.ip = step->to;
    thread->in_kernel = step->ran.kind == AUX_STEP_TRAP;
    apply_filters(replay, thread, step->ran.places);

    if (lasted && lasted >= replay->snapshot->slower_than_ns)
        fire(replay, &thread->task, lasted);
    if (step->ran.places & AUX_PLACE_TRIGGER && thread->stopwatch)
        aux_stopwatch_start(thread->stopwatch, step->ran.kind == AUX_ENTRY_RESUME, now);
    else if (step->ran.places & AUX_PLACE_TRIGGER)
        fire(replay, &thread->task, 0);
}

static void run_untraced(struct aux_schedule *schedule, struct aux_task *task,
                         const struct aux_step *steps, size_t count)
{
    aux_schedule_seat(schedule, task);
    uint64_t time = task->time;
    for (size_t i = 0; i < count; i++)
        time += steps[i].ran.instructions;
    aux_schedule_pass_time(schedule, task, time);
}

/* Every step but the last leaves the thread's state as it is. */
static void run(struct aux_replay *replay, struct aux_replayed *thread,
                const struct aux_step *steps, size_t count)
{
    struct aux_task *task = &thread->task;
    const struct aux_step *last = &steps[count - 1];
    if (is_traced(replay, thread)) {
        const bool leaves = last->ran.kind == AUX_STEP_TRAP || last->ran.places & AUX_PLACE_OUTSIDE;
        struct aux_encoder *encoder = aux_schedule_trace(&replay->schedule, task);
        encoder->type->run(encoder, steps, count - leaves);
        if (leaves)
            encoder->type->leave(encoder, last);
        aux_schedule_ran(&replay->schedule, task);
    } else {
        run_untraced(&replay->schedule, task, steps, count);
    }
    if (count > 1)
        task->ip = last[-1].to;
    arrive(replay, thread, last);
}

/* How many steps there are up to and including the first that may change the thread's state. */
static size_t count_alike(const struct aux_replayed *thread, const struct aux_step *steps,
                          size_t count)
{
    const unsigned places = thread->outside ? AUX_PLACE_OUTSIDE : 0;
    const unsigned watched =
        thread->stopwatch
            ? 1U << AUX_STEP_CALL | 1U << AUX_STEP_INDIRECT_CALL | 1U << AUX_STEP_RETURN
            : 0;
    for (size_t i = 0; i < count; i++) {
        const struct aux_passage ran = steps[i].ran;
        if (ran.kind >= AUX_STEP_TRAP)
            return i + (ran.kind == AUX_STEP_TRAP);
        if (ran.places != places || watched >> ran.kind & 1)
            return i + 1;
    }
    return count;
}

size_t aux_replay_steps(struct aux_replay *replay, struct aux_replayed *thread,
                        const struct aux_step *steps, size_t count)
{
    size_t done = 0;
    while (done < count && steps[done].ran.kind != AUX_ENTRY_EVENT) {
        const size_t alike = count_alike(thread, steps + done, AUX_MIN(count - done, LONGEST_RUN));
        if (alike) {
            run(replay, thread, steps + done, alike);
            done += alike;
        } else {
            aux_schedule_interrupt(&thread->task);
            arrive(replay, thread, &steps[done++]);
        }
    }
    return done;
}

/* While no thread runs, the virtual clock keeps real time. */
static void pass_idle_time(struct aux_replay *replay, uint64_t real_time)
{
    if (real_time <= replay->last_real_time)
        return;
    if (!replay->running && replay->command_began)
        aux_link_tell_time(replay->schedule.link, aux_schedule_now(&replay->schedule) + real_time -
                                                      replay->last_real_time);
    replay->last_real_time = real_time;
}

static void set_running(struct aux_replay *replay, struct aux_replayed *thread, bool running)
{
    replay->running = replay->running - thread->running + running;
    thread->running = running;
}

static void enter_call(struct aux_replay *replay, struct aux_replayed *thread,
                       const struct aux_journal_event *event)
{
    thread->call_began = event->real_time;
    thread->effect = (enum aux_call_effect)event->body.values[0];
    thread->may_raise = event->body.values[1];
    set_running(replay, thread, thread->effect == AUX_EFFECT_PRIVATE);
    if (thread->effect == AUX_EFFECT_ENDS_PROCESS && thread->task.pid == replay->command_pid)
        replay->ending.exiting_tid = thread->task.tid;
    if (!event->brief && !thread->running)
        aux_schedule_unseat(&replay->schedule, &thread->task, false);
}

/*
 * Real time counts only as far as the program would spend it without qemu. A wait for another
 * thread lasts as long as that one's emulation, and a private call is long only if qemu or the
 * host held it up.
 */
static uint64_t cost_of_call(const struct aux_replayed *thread,
                             const struct aux_journal_event *event)
{
    const uint64_t lasted = event->real_time - thread->call_began;
    if (thread->effect == AUX_EFFECT_PRIVATE)
        return AUX_MIN(lasted, AUX_BRIEF_CALL_NS);
    return event->body.values[0] ? 0 : lasted;
}

static void return_from_call(struct aux_replay *replay, struct aux_replayed *thread,
                             const struct aux_journal_event *event)
{
    struct aux_schedule *schedule = &replay->schedule;
    aux_schedule_pass_time(schedule, &thread->task,
                           thread->task.time + cost_of_call(thread, event));
    /* It may have seen what any other thread has done so far. */
    if (thread->effect == AUX_EFFECT_RECEIVES)
        aux_schedule_pass_time(schedule, &thread->task, aux_schedule_now(schedule));
    set_running(replay, thread, true);
    thread->call_began = 0;
    thread->relaunching = false;
    thread->untraced[0] = '\0';
}

/* The thread waits for this, so the file is still the one that it mapped. */
static void map_file(struct aux_replay *replay, struct aux_task *task,
                     const struct aux_journal_body *body)
{
    struct aux_build_id id;
    memcpy(&id, body->data, sizeof id);
    id.size = AUX_MIN(id.size, AUX_BUILD_ID_MAX);
    const char *path = body->data + sizeof id;
    aux_archive_keep_early(replay->cache, path, &id);
    aux_schedule_map(&replay->schedule, task, body->values[0], body->values[1], body->values[2],
                     path, &id);
}

static void save_code(struct aux_replay *replay, struct aux_task *task,
                      const struct aux_journal_event *event)
{
    const struct aux_stamp stamp = aux_schedule_stamp_process(&replay->schedule, task);
    const struct aux_bytes code = {(const uint8_t *)event->body.data, event->data_size};
    const char *created;
    struct aux_error *error =
        aux_jit_writer_save(&replay->jit, stamp, event->body.values[0], code, &created);
    if (created)
        aux_schedule_map(&replay->schedule, task, JITDUMP_ADDRESS, JITDUMP_SIZE, 0, created,
                         &(struct aux_build_id){0});
    if (error && !replay->lost_code)
        aux_text_printf(aux_replay_note(replay), "%s, so it will not decode", error->message);
    replay->lost_code |= error != NULL;
    aux_error_destroy(error);
}

static void begin(struct aux_replay *replay, struct aux_replayed *thread,
                  const struct aux_journal_event *event)
{
    replay->command_began = thread->has_run = true;
    set_running(replay, thread, true);
    if (event->type == AUX_JOURNAL_FORK) {
        thread->parent_pid = (int32_t)event->body.values[0];
        aux_schedule_fork(&replay->schedule, &thread->task, thread->parent_pid,
                          (int32_t)event->body.values[1]);
        return;
    }
    replay->unbegun_programs--;
    if (thread->task.pid == replay->command_pid)
        replay->ending = (struct aux_ending){0};
    aux_schedule_name(&replay->schedule, &thread->task, event->body.data, true);
}

void aux_replay_event(struct aux_replay *replay, struct aux_replayed *thread,
                      const struct aux_journal_event *event)
{
    const struct aux_journal_body *body = &event->body;
    pass_idle_time(replay, event->real_time);
    switch (event->type) {
    case AUX_JOURNAL_TICK:
        break;
    case AUX_JOURNAL_EXEC:
    case AUX_JOURNAL_FORK:
        begin(replay, thread, event);
        break;
    case AUX_JOURNAL_NAME:
        aux_schedule_name(&replay->schedule, &thread->task, body->data, false);
        break;
    case AUX_JOURNAL_MAP:
        map_file(replay, &thread->task, body);
        break;
    case AUX_JOURNAL_CODE:
        save_code(replay, &thread->task, event);
        break;
    case AUX_JOURNAL_ENTER:
        enter_call(replay, thread, event);
        break;
    case AUX_JOURNAL_RETURN:
        return_from_call(replay, thread, event);
        break;
    case AUX_JOURNAL_RELAUNCH:
        thread->relaunching = true;
        break;
    case AUX_JOURNAL_UNTRACED:
        thread->relaunching = false;
        snprintf(thread->untraced, sizeof thread->untraced, "%.*s", AUX_REASON_SIZE - 1,
                 body->data);
        break;
    case AUX_JOURNAL_DOUBT:
        thread->doubted_ip = body->values[0];
        snprintf(thread->doubt, sizeof thread->doubt, "%.40s at 0x%" PRIx64, body->data,
                 thread->doubted_ip);
        break;
    }
}

/* The thread died in user code. `last` is its progress, or a step that it had just finished. */
static void run_to_death(struct aux_replay *replay, struct aux_replayed *thread,
                         struct aux_step last)
{
    if (last.ran.kind == AUX_STEP_FALL) {
        last.to = thread->task.ip + last.ran.size;
        last.ran.places = thread->outside ? AUX_PLACE_OUTSIDE : 0;
    }
    if (last.ran.kind < AUX_STEP_KINDS)
        run(replay, thread, &last, 1);
}

static void suspect(struct aux_ending *ending, int32_t tid, enum aux_suspicion suspicion)
{
    if (suspicion >= ending->suspicion)
        ending->suspect_tid = suspicion > ending->suspicion ? tid : 0;
    ending->suspicion = AUX_MAX(ending->suspicion, suspicion);
}

static void note_death_outside_call(struct aux_replay *replay, const struct aux_replayed *thread,
                                    bool faulted)
{
    struct aux_ending *ending = &replay->ending;
    const bool doubted = thread->doubted_ip && thread->task.ip == thread->doubted_ip;
    if (thread->task.pid == replay->command_pid) {
        suspect(ending, thread->task.tid,
                faulted              ? AUX_SUSPECT_FAULTED
                : !thread->in_kernel ? AUX_SUSPECT_RUNNING
                : thread->may_raise  ? AUX_SUSPECT_RAISING
                                     : AUX_SUSPECT_RETURNING);
        if (doubted) {
            ending->doubting_tid = thread->task.tid;
            memcpy(ending->doubt, thread->doubt, sizeof ending->doubt);
        }
    } else if (doubted && !faulted && !replay->lacked_instruction) {
        replay->lacked_instruction = true;
        aux_text_printf(aux_replay_note(replay), "process %d died on %s, which qemu lacks",
                        thread->task.pid, thread->doubt);
    }
}

void aux_replay_remove(struct aux_replay *replay, struct aux_replayed *thread,
                       const struct aux_last_entry *last)
{
    struct aux_task *task = &thread->task;
    const bool died = last->died;
    if (died && !thread->in_kernel)
        run_to_death(replay, thread, last->step);
    if (died && !thread->call_began)
        note_death_outside_call(replay, thread, last->faulted);
    if (died && thread->untraced[0] && !replay->untraced_programs++)
        aux_text_printf(aux_replay_note(replay), "%s, so it ran untraced", thread->untraced);
    replay->survivors += !died;
    replay->unbegun_programs += died && thread->relaunching;
    set_running(replay, thread, false);

    /* After an exec, the first thread lives on. */
    if (died && thread->has_run && !(thread->relaunching && task->tid == task->pid))
        aux_schedule_exit(&replay->schedule, task, thread->parent_pid);
    else
        aux_schedule_unseat(&replay->schedule, task, !died);
    free(thread->stopwatch);
    free(thread);
}
