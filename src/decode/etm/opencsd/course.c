#include "decode/etm/opencsd/course.h"

static bool is_on(const struct aux_course *course)
{
    return course->state >= AUX_COURSE_RUNNING;
}

static void run_from_here(struct aux_course *course, enum aux_isa isa)
{
    struct aux_flow *flow = course->flow;
    if (flow->isa != isa)
        flow->block = NULL;
    flow->isa = isa;
    course->reached = (uint32_t)flow->ip;
    course->state = AUX_COURSE_RUNNING;
}

void aux_course_start(struct aux_course *course, enum aux_isa isa, uint32_t ip)
{
    aux_flow_move(course->flow, ip);
    run_from_here(course, isa);
}

void aux_course_flush(struct aux_course *course)
{
    if (course->state == AUX_COURSE_RUNNING) {
        aux_flow_run_until(course->flow, course->reached);
    } else if (course->state == AUX_COURSE_BRANCHED) {
        aux_flow_branch(course->flow, 0, 0);
        course->state = AUX_COURSE_OFF;
    }
}

static void end(struct aux_course *course, unsigned flags)
{
    if (course->state == AUX_COURSE_BRANCHED) {
        aux_flow_branch(course->flow, 0, AUX_FLAG_TRACE_END);
    } else if (course->state == AUX_COURSE_RUNNING) {
        aux_course_flush(course);
        aux_flow_interrupt(course->flow, 0, AUX_FLAG_TRACE_END | flags);
    }
    if (is_on(course))
        course->state = AUX_COURSE_OFF;
}

void aux_course_end(struct aux_course *course)
{
    end(course, 0);
}

void aux_course_lose(struct aux_course *course, enum aux_gap_cause cause)
{
    aux_course_flush(course);
    aux_flow_gap(course->flow, cause,
                 cause == AUX_GAP_MISMATCH ? aux_flow_region(course->flow, course->flow->ip)
                                           : NULL);
    if (cause == AUX_GAP_BAD_PACKET || cause == AUX_GAP_MISMATCH)
        aux_flow_place_gap(course->flow, aux_segment_file_offset(course->segment, course->packet));
    course->state = AUX_COURSE_LOST;
    course->lacks_code = false;
}

void aux_course_lack_code(struct aux_course *course, uint32_t ip)
{
    struct aux_flow *flow = course->flow;
    if (course->state == AUX_COURSE_BRANCHED) /* By PTM's return stack. */
        aux_course_arrive(course, flow->isa, ip);
    if (!is_on(course))
        return;
    aux_course_flush(course);
    course->missing = aux_flow_region(flow, ip);
    aux_flow_gap(flow, aux_why_no_code(course->missing), course->missing);
    course->state = AUX_COURSE_LOST;
    course->lacks_code = true;
}

/* A stay in code that we lack is one gap, however many addresses the trace gives in it. */
static void begin(struct aux_course *course, enum aux_isa isa, uint32_t ip)
{
    struct aux_flow *flow = course->flow;
    if (course->state == AUX_COURSE_LOST && course->lacks_code &&
        !aux_finder_find(flow->finder, &flow->context.view, isa, ip) &&
        aux_flow_region(flow, ip) == course->missing)
        return;
    aux_flow_end_gap(flow, flow->time);
    aux_flow_interrupt(flow, ip, AUX_FLAG_TRACE_BEGIN);
    run_from_here(course, isa);
}

void aux_course_arrive(struct aux_course *course, enum aux_isa isa, uint32_t ip)
{
    struct aux_flow *flow = course->flow;
    if (course->state == AUX_COURSE_RUNNING && ip == course->reached && isa == flow->isa)
        return;
    const bool is_known = isa != AUX_ISA_COUNT;
    if (course->state == AUX_COURSE_BRANCHED) {
        if (flow->block->last.exit == AUX_EXIT_TRAP && ip == course->reached)
            aux_flow_follow(flow, false);
        else
            aux_flow_branch(flow, ip, 0);
        run_from_here(course, is_known ? isa : flow->isa);
    } else if (course->state == AUX_COURSE_RUNNING && is_known) {
        aux_course_lose(course, AUX_GAP_MISMATCH);
    }
    if (!is_known && course->state != AUX_COURSE_LOST)
        aux_course_lose(course, AUX_GAP_BAD_INSTRUCTION);
    else if (is_known && !is_on(course))
        begin(course, isa, ip);
}

void aux_course_except(struct aux_course *course, enum aux_isa isa, uint32_t ip)
{
    struct aux_flow *flow = course->flow;
    if (!ip) {
        end(course, AUX_FLAG_ASYNC);
        return;
    }
    if (course->state == AUX_COURSE_RUNNING) {
        aux_course_flush(course);
        aux_flow_interrupt(flow, ip, AUX_FLAG_CALL | AUX_FLAG_ASYNC | AUX_FLAG_INTERRUPT);
        run_from_here(course, isa == AUX_ISA_COUNT ? flow->isa : isa);
    }
    aux_course_arrive(course, isa, ip);
}

/* The last instruction of the flow's block has run. */
static void leave_block(struct aux_course *course, bool passed)
{
    struct aux_flow *flow = course->flow;
    const enum aux_exit exit = flow->block->last.exit;
    if (passed && (exit == AUX_EXIT_TRAP || exit >= AUX_EXIT_INDIRECT)) {
        course->state = AUX_COURSE_BRANCHED;
        return;
    }
    if (passed && exit == AUX_EXIT_EXCHANGE)
        aux_flow_exchange(flow);
    else
        aux_flow_follow(flow, passed && exit >= AUX_EXIT_DIRECT);
    course->reached = (uint32_t)flow->ip;
}

void aux_course_run(struct aux_course *course, enum aux_isa isa, uint32_t start, uint32_t end,
                    bool passed)
{
    struct aux_flow *flow = course->flow;
    aux_course_arrive(course, isa, start);
    for (uint32_t left = end - start; course->state == AUX_COURSE_RUNNING && left;) {
        const struct aux_block *block = aux_flow_block(flow);
        if (!block) {
            aux_course_lack_code(course, course->reached);
        } else if (!block->instructions) {
            aux_course_lose(course, AUX_GAP_BAD_INSTRUCTION);
        } else {
            const uint32_t rest = (uint32_t)flow->ip + block->size - course->reached;
            const uint32_t step = AUX_MIN(left, rest);
            course->reached += step;
            left -= step;
            if (step == rest)
                leave_block(course, passed && !left);
        }
    }
}
