// SPDX-License-Identifier: LGPL-2.1
#include "pt/flow.h"

/* Code that runs this many blocks without a packet is taken for an endless loop. */
#define MAX_SILENT_BLOCKS 100000

static const char no_code[] = "the code is not available";
static const char wrong_code[] = "the code does not match the trace";
static const char no_call[] = "a return matches no call that was seen";

static u32 state_flags(const struct sf_pt_state *state)
{
	return (state->iflag_known && !state->iflag ? SF_FLAG_INTR_DISABLED : 0) |
	       (state->in_transaction ? SF_FLAG_IN_TX : 0);
}

void sf_pt_flow_flush(struct sf_pt_flow *flow)
{
	if (!flow->lost_cause)
		return;
	sf_pt_emit_lost_walk(&flow->emitter, flow->lost_cause, flow->lost_ip,
			     sf_max(flow->lost_branches, 1));
	flow->lost_cause = NULL;
	flow->lost_branches = 0;
}

static void skip_branches(struct sf_pt_flow *flow, const char *cause, u64 count)
{
	if (!flow->lost_cause) {
		flow->lost_cause = cause;
		flow->lost_ip = flow->ip;
	}
	flow->lost_branches += count;
}

static void forget_place(struct sf_pt_flow *flow)
{
	flow->located = flow->approached = false;
	flow->ip = flow->nr_outcomes = 0;
}

static void lose_walk(struct sf_pt_flow *flow, const char *cause)
{
	u64 waiting = flow->outcomes & ((1ULL << flow->nr_outcomes) - 1);

	skip_branches(flow, cause, __builtin_popcountll(waiting));
	forget_place(flow);
	flow->depth = 0;
	flow->resumes = true;
}

static bool sample_is_due(struct sf_pt_flow *flow)
{
	const struct sf_itrace *itrace = &flow->emitter.output->itrace;

	if (itrace->unit == SF_ITRACE_INSTRUCTIONS)
		return flow->instructions >= itrace->period;
	if (flow->emitter.time < flow->next_sample)
		return false;
	flow->next_sample = flow->emitter.time + itrace->period;
	return true;
}

/* Counts instructions @first to @end of @block as run. */
static void run_instructions(struct sf_pt_flow *flow, const struct sf_block *block, u32 first,
			     u32 end)
{
	struct sf_pt_place place = { .ip = block->start, .flags = state_flags(&flow->state) };

	if (!flow->emitter.output->instructions)
		return;
	for (u32 i = 0; i < end; place.ip += block->sizes[i++]) {
		if (i < first)
			continue;
		flow->instructions++;
		if (sample_is_due(flow)) {
			sf_pt_emit_instruction(&flow->emitter, &place, flow->instructions);
			flow->instructions = 0;
		}
	}
}

/* Runs the last instruction of @block, and returns what it pops of the processor's stack, or 0. */
static u64 run_branch(struct sf_pt_flow *flow, const struct sf_block *block)
{
	run_instructions(flow, block, block->count - 1, block->count);
	if (block->pushes) {
		flow->returns[++flow->top % SF_PT_RETURNS] = sf_block_next(block);
		flow->depth = sf_min(flow->depth + 1, SF_PT_RETURNS);
	} else if (block->end == SF_BLOCK_RETURN && flow->depth) {
		flow->depth--;
		return flow->returns[flow->top-- % SF_PT_RETURNS];
	}
	return 0;
}

static void jump(struct sf_pt_flow *flow, const struct sf_block *block, u64 to)
{
	struct sf_pt_place place = { block->last, to, block->flags | state_flags(&flow->state) };

	sf_pt_emit_branch(&flow->emitter, &place);
	flow->ip = to;
}

static const struct sf_block *block_at(struct sf_pt_flow *flow, u64 ip)
{
	/* A guest's addresses mean nothing in the host's mappings. */
	if (flow->state.guest)
		return NULL;
	return sf_pt_code_block(flow->code, flow->emitter.pid, ip, flow->state.bits);
}

/* How many of @block's instructions come before @ip; -1 if none starts there. */
static int index_in(const struct sf_block *block, u64 ip)
{
	u64 at = block->start;

	for (int i = 0; i < block->count && at <= ip; at += block->sizes[i++])
		if (at == ip)
			return i;
	return -1;
}

/* An address filter can end the trace at any branch, and the TIP.PGD then has its target. */
static bool leaves_at(const struct sf_pt_step *step, const struct sf_block *block)
{
	return step->kind == SF_STEP_TIP && !step->on && step->has_to &&
	       (step->to == block->target ||
		(block->end == SF_BLOCK_CONDITIONAL && step->to == sf_block_next(block)));
}

static bool stops_at(const struct sf_pt_step *step, const struct sf_block *block)
{
	return block->end > SF_BLOCK_DIRECT ||
	       (block->end == SF_BLOCK_DIRECT && leaves_at(step, block));
}

static bool explains(const struct sf_pt_step *step, const struct sf_block *block)
{
	if (step->has_from)
		return false;
	return step->kind == SF_STEP_TNT || block->end != SF_BLOCK_CONDITIONAL ||
	       leaves_at(step, block);
}

/*
 * Walks from flow->ip to the instruction that @step is about. Returns NULL, or the reason why it
 * could not. It emits records only with @for_real.
 */
static const char *walk(struct sf_pt_flow *flow, const struct sf_pt_step *step, bool for_real)
{
	u64 ip = flow->ip;

	for (u32 blocks = 0; blocks < MAX_SILENT_BLOCKS; blocks++) {
		const struct sf_block *block;
		int index;

		if (step->has_from && ip == step->from)
			return NULL;
		block = block_at(flow, ip);
		if (!block)
			return no_code;
		index = step->has_from ? index_in(block, step->from) : -1;
		if (index < 0 && stops_at(step, block)) {
			if (!explains(step, block))
				return wrong_code;
			index = block->count - 1;
		}
		if (for_real)
			run_instructions(flow, block, 0, index < 0 ? block->count - 1 : index);
		if (index >= 0) {
			flow->branch = *block;
			return NULL;
		}
		ip = block->end == SF_BLOCK_DIRECT ? block->target : sf_block_next(block);
		if (for_real) {
			run_branch(flow, block);
			if (block->end == SF_BLOCK_DIRECT)
				jump(flow, block, ip);
			flow->ip = ip;
		}
	}
	return wrong_code;
}

/* Walks once without output, so that code which the trace contradicts gives no records. */
static void approach(struct sf_pt_flow *flow, const struct sf_pt_step *step, bool last_chance)
{
	const char *cause = walk(flow, step, false);

	if (cause == no_code && !last_chance)
		return; /* it may be mapped by the step's own time */
	if (cause != wrong_code && block_at(flow, flow->ip)) {
		sf_pt_flow_flush(flow);
		if (flow->resumes)
			sf_pt_emit_branch(
				&flow->emitter,
				&(struct sf_pt_place){ 0, flow->ip,
						       SF_FLAG_BRANCH | SF_FLAG_TRACE_BEGIN |
							       state_flags(&flow->state) });
		flow->resumes = false;
		walk(flow, step, true);
	}
	if (cause) {
		lose_walk(flow, cause);
		return;
	}
	flow->ip = step->has_from ? step->from : flow->branch.last;
	flow->approached = true;
}

static bool needs_approach(const struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	return flow->located && !flow->approached &&
	       (step->has_from || step->kind == SF_STEP_TIP ||
		(step->kind == SF_STEP_TNT && step->nr_outcomes));
}

void sf_pt_flow_approach(struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	if (needs_approach(flow, step))
		approach(flow, step, false);
}

/* Follows TNT bits until none is left or a branch needs a TIP. */
static void spend_outcomes(struct sf_pt_flow *flow)
{
	static const struct sf_pt_step tnt = { .kind = SF_STEP_TNT };
	const struct sf_block *block = &flow->branch;

	for (; flow->nr_outcomes; flow->nr_outcomes--, flow->approached = false) {
		bool taken = flow->outcomes >> (flow->nr_outcomes - 1) & 1;
		u64 to;

		if (!flow->approached)
			approach(flow, &tnt, true);
		if (!flow->approached || block->end == SF_BLOCK_INDIRECT)
			return;
		if (block->end == SF_BLOCK_RETURN && (!taken || !flow->depth)) {
			lose_walk(flow, taken ? no_call : wrong_code);
			return;
		}
		to = run_branch(flow, block) ?: block->target;
		if (taken)
			jump(flow, block, to);
		else
			flow->ip = sf_block_next(block);
	}
}

static void take_outcomes(struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	if (!flow->code || !step->nr_outcomes)
		return;
	if (flow->nr_outcomes)
		lose_walk(flow, wrong_code);
	flow->outcomes = step->outcomes;
	flow->nr_outcomes = step->nr_outcomes;
	if (flow->located)
		spend_outcomes(flow);
	else
		lose_walk(flow, no_code);
}

static u32 async_flags(const struct sf_pt_step *step)
{
	if (step->aborted)
		return SF_FLAG_TX_ABORT;
	if (!step->has_to)
		return SF_FLAG_ASYNC;
	return SF_FLAG_ASYNC | SF_FLAG_CALL |
	       (step->before.guest && !step->after.guest ? SF_FLAG_VMEXIT : SF_FLAG_INTERRUPT);
}

/* Completes @place for a TIP, and tells whether enough is known for a record of the branch. */
static bool place_tip(struct sf_pt_flow *flow, const struct sf_pt_step *step,
		      struct sf_pt_place *place)
{
	if (flow->approached) {
		place->ip = flow->branch.last;
		place->flags |= flow->branch.flags;
		run_branch(flow, &flow->branch);
		return true;
	}
	if (!flow->code) {
		place->flags |= step->on ? 0 : SF_FLAG_BRANCH;
		return !step->on && step->has_to;
	}
	/* Without the code, the FUP of an event such as IRET still tells where the branch was. */
	place->ip = flow->event_ip;
	place->flags |= SF_FLAG_BRANCH;
	skip_branches(flow, no_code, 1);
	return false;
}

/* Fills in @place, and tells whether it is a branch to make a record of. */
static bool place_step(struct sf_pt_flow *flow, const struct sf_pt_step *step,
		       struct sf_pt_place *place)
{
	bool psb = step->notes & 1U << SF_POWER_PSB;

	*place = (struct sf_pt_place){
		.ip = step->has_from ? step->from : 0,
		.addr = step->has_to ? step->to : 0,
		.flags = state_flags(psb ? &step->after : &step->before) |
			 (!psb && sf_step_toggles(step) ? SF_FLAG_INTR_TOGGLED : 0),
	};
	switch (step->kind) {
	case SF_STEP_TIP:
		place->flags |= step->on ? 0 : SF_FLAG_TRACE_END;
		return place_tip(flow, step, place);
	case SF_STEP_ASYNC:
		place->flags &= ~SF_FLAG_IN_TX;
		place->flags |=
			SF_FLAG_BRANCH | async_flags(step) | (step->on ? 0 : SF_FLAG_TRACE_END);
		return true;
	case SF_STEP_BEGIN:
		place->flags |= SF_FLAG_BRANCH | SF_FLAG_TRACE_BEGIN;
		return step->has_to;
	default:
		place->flags &= ~SF_FLAG_IN_TX;
		place->flags |= state_flags(&step->after) & SF_FLAG_IN_TX;
		return false;
	}
}

/* Without a walk, the addresses in packets are the only instructions known to have run. */
static void sample_addresses(struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	if (step->has_from)
		sf_pt_emit_instruction(
			&flow->emitter,
			&(struct sf_pt_place){ step->from, 0, state_flags(&step->before) }, 1);
	if (step->has_to && step->on)
		sf_pt_emit_instruction(
			&flow->emitter,
			&(struct sf_pt_place){ step->to, 0, state_flags(&step->after) }, 1);
}

/* Takes up the walk wherever @step has left the processor. */
static void relocate(struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	bool branched = step->kind != SF_STEP_NOTE;

	if (step->notes & 1U << SF_POWER_PSB)
		flow->depth = 0;
	if (!step->on || (branched && !step->has_to)) {
		forget_place(flow);
	} else if (branched || step->has_from) {
		flow->ip = branched ? step->to : step->from;
		flow->located = flow->code;
		flow->approached = false;
		spend_outcomes(flow);
	}
}

void sf_pt_flow_take(struct sf_pt_flow *flow, const struct sf_pt_step *step)
{
	struct sf_pt_place place;
	bool branch;

	if (step->kind == SF_STEP_GAP) {
		sf_pt_flow_flush(flow);
		sf_pt_emit_gap(&flow->emitter, step->reason, step->cause);
		forget_place(flow);
		flow->depth = flow->event_ip = 0;
		flow->resumes = true;
		flow->state = step->after;
		return;
	}
	if (needs_approach(flow, step))
		approach(flow, step, true);
	if (step->kind == SF_STEP_TNT) {
		flow->event_ip = 0;
		take_outcomes(flow, step);
		return;
	}
	flow->emitter.guest = (step->kind == SF_STEP_BEGIN ? step->after : step->before).guest;
	branch = place_step(flow, step, &place);
	if (branch) {
		sf_pt_flow_flush(flow);
		flow->resumes = false;
	}
	sf_pt_emit_notes(&flow->emitter, step, &place);
	if (flow->emitter.output->instructions && !flow->code)
		sample_addresses(flow, step);
	if (branch)
		sf_pt_emit_branch(&flow->emitter, &place);
	flow->state = step->after;
	flow->emitter.guest = step->after.guest;
	flow->event_ip = step->kind == SF_STEP_NOTE && (step->notes & SF_NOTE_EVENT) ? place.ip : 0;
	relocate(flow, step);
}
