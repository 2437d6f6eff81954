// SPDX-License-Identifier: LGPL-2.1
#include "pt/step.h"

#define POWER(type) (1U << SF_POWER_##type)

/* What a packet does to the step that is being put together. */
enum effect {
	JOINS,
	COMPLETES,
	FOLLOWS, /* the step is complete without it, and it is read again for the next */
};

void sf_pt_binder_init(struct sf_pt_binder *binder, const struct sf_pt_config *config,
		       bool psb_only)
{
	*binder = (struct sf_pt_binder){ .config = config, .psb_only = psb_only, .next.bits = 64 };
	binder->step.before = binder->step.after = binder->next;
}

static void start_step(struct sf_pt_binder *binder)
{
	struct sf_pt_step *step = &binder->step;

	/* Event data waits for its CFE, whatever comes between. */
	if ((step->notes & SF_NOTE_EVENT) || step->kind == SF_STEP_GAP)
		step->nr_evds = 0;
	step->kind = SF_STEP_NOTE;
	step->notes = 0;
	step->has_from = step->has_to = step->aborted = false;
	step->before = step->after;
	binder->owns_fup = binder->after_mode = binder->done = false;
}

/* Turns the step into a gap, and drops what its packets have given so far. */
static enum effect gap(struct sf_pt_binder *binder, enum sf_gap_reason reason, const char *cause)
{
	struct sf_pt_step *step = &binder->step;

	step->kind = SF_STEP_GAP;
	step->notes = 0;
	step->has_from = step->has_to = false;
	step->reason = reason;
	step->cause = cause;
	step->after = binder->next;
	binder->in_psb = false;
	return COMPLETES;
}

static enum effect lose_sync(struct sf_pt_binder *binder, enum sf_gap_reason reason,
			     const char *cause)
{
	binder->synced = binder->overflowed = binder->step.on = false;
	binder->next.iflag_known = binder->next.in_transaction = false;
	binder->clock.has_crystal = false;
	binder->item_size = 0;
	return gap(binder, reason, cause);
}

static enum effect take_overflow(struct sf_pt_binder *binder)
{
	binder->step.on = binder->next.in_transaction = false;
	binder->overflowed = binder->config->branches;
	return gap(binder, SF_GAP_OVERFLOW, "the processor's trace buffer overflowed");
}

static bool take_address(struct sf_pt_binder *binder, const struct sf_pt_packet *packet, u64 *ip)
{
	if (packet->detail)
		*ip = binder->last_ip = sf_pt_address(packet, binder->last_ip);
	return packet->detail;
}

static enum effect take_fup(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;
	bool resumes = binder->overflowed && !binder->owns_fup && packet->detail;

	binder->overflowed = false;
	if (resumes) {
		step->kind = SF_STEP_BEGIN;
		step->on = step->has_to = take_address(binder, packet, &step->to);
		step->before = step->after = binder->next;
		return COMPLETES;
	}
	step->has_from = take_address(binder, packet, &step->from);
	if (step->on && (step->aborted || !(binder->owns_fup || binder->after_mode))) {
		step->kind = SF_STEP_ASYNC;
		return JOINS;
	}
	step->after = binder->next;
	return COMPLETES;
}

static enum effect take_tip(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;

	/* An event that no FUP has claimed is the branch's own, as for a system call. */
	if (step->kind == SF_STEP_NOTE && (binder->owns_fup || (step->notes & ~SF_NOTE_EVENT)))
		return FOLLOWS;
	binder->overflowed = false;
	step->has_to = take_address(binder, packet, &step->to);
	step->on = packet->type != SF_PT_PGD;
	step->after = binder->next;
	if (packet->type == SF_PT_PGE) {
		step->kind = SF_STEP_BEGIN;
		step->has_from = false;
	} else if (step->kind == SF_STEP_NOTE) {
		step->kind = SF_STEP_TIP;
	} else if (!step->on) {
		/* As in perf, an IF change at a TIP.PGD is reported at the next TIP.PGE. */
		step->after.iflag = step->before.iflag;
	}
	return COMPLETES;
}

static enum effect take_tnt(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;

	if (step->notes)
		return FOLLOWS;
	step->kind = SF_STEP_TNT;
	step->outcomes = packet->payload;
	step->nr_outcomes = packet->detail;
	return COMPLETES;
}

static enum effect take_event(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;

	if (step->notes & SF_NOTE_EVENT)
		return FOLLOWS;
	if (packet->type == SF_PT_EVD) {
		if (step->nr_evds == SF_MAX_EVDS)
			return lose_sync(binder, SF_GAP_DECODE_ERROR,
					 "an event has more than 64 EVD packets");
		step->evds[step->nr_evds++] = (struct sf_evd){ packet->payload, packet->detail };
		return JOINS;
	}
	step->notes |= SF_NOTE_EVENT;
	step->event_type = packet->detail;
	step->vector = packet->payload;
	binder->owns_fup |= packet->ip;
	return packet->ip || step->on ? JOINS : COMPLETES;
}

/* Adds a note that either has a FUP coming, or is complete. */
static enum effect take_note(struct sf_pt_binder *binder, u32 note, bool has_fup, u64 *slot,
			     u64 payload)
{
	if (binder->step.notes & (note | SF_NOTE_EVENT))
		return FOLLOWS;
	binder->step.notes |= note;
	binder->owns_fup = has_fup;
	if (slot)
		*slot = payload;
	return has_fup ? JOINS : COMPLETES;
}

static enum effect take_power(struct sf_pt_binder *binder, enum sf_power_type type, bool has_fup,
			      u64 payload)
{
	return take_note(binder, 1U << type, has_fup, &binder->step.power[type], payload);
}

static enum effect take_cbr(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	const struct sf_pt_config *config = binder->config;
	struct sf_pt_step *step = &binder->step;
	bool alone = step->kind == SF_STEP_NOTE && !step->notes && !binder->after_mode;
	u8 ratio = packet->payload;
	u64 mhz = 0;

	if (ratio != binder->clock.cbr) {
		/* The TSC runs at the non-turbo ratio times the bus clock. */
		if (config->nonturbo_ratio && config->time_mult && config->time_shift <= 32)
			mhz = ((1000ULL << config->time_shift) * ratio / config->nonturbo_ratio +
			       config->time_mult / 2) /
			      config->time_mult;
		step->notes |= POWER(CBR);
		step->power[SF_POWER_CBR] =
			packet->payload | (u64)config->nonturbo_ratio << 16 | mhz << 32;
	}
	sf_pt_clock_update(&binder->clock, config, packet, 0);
	return alone && step->notes ? COMPLETES : JOINS;
}

static void take_tsx(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	binder->next.in_transaction = packet->payload & SF_PT_TSX_IN;
	if (binder->in_psb || !binder->step.on || binder->step.kind != SF_STEP_NOTE)
		return;
	binder->step.notes |= SF_NOTE_TRANSACTION;
	binder->step.aborted = packet->payload & SF_PT_TSX_ABORT;
	binder->owns_fup = true;
}

static enum effect take_psb(struct sf_pt_binder *binder)
{
	if (binder->step.notes)
		return FOLLOWS;
	binder->in_psb = true;
	binder->last_ip = 0;
	binder->step.notes = POWER(PSB);
	binder->step.power[SF_POWER_PSB] =
		binder->input.end_offset - sf_pt_input_left(&binder->input);
	return JOINS;
}

/* Packets in PSB+ give the current state, and make no events. */
static enum effect take_in_psb(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;

	if (packet->type == SF_PT_FUP) {
		step->has_from = take_address(binder, packet, &step->from);
		return JOINS;
	}
	if (packet->type != SF_PT_PSBEND) {
		lose_sync(binder, SF_GAP_DECODE_ERROR, "a packet is out of place in PSB+");
		return FOLLOWS;
	}
	binder->in_psb = binder->overflowed = false;
	binder->synced = !binder->psb_only;
	step->on = step->has_from && binder->config->branches;
	step->after = binder->next;
	return COMPLETES;
}

static enum effect take_flow(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	struct sf_pt_step *step = &binder->step;

	if (sf_unlikely(binder->in_psb))
		return take_in_psb(binder, packet);
	if (packet->type == SF_PT_TIP || packet->type == SF_PT_PGE || packet->type == SF_PT_PGD)
		return take_tip(binder, packet);
	if (sf_unlikely(step->kind == SF_STEP_ASYNC)) {
		gap(binder, SF_GAP_DECODE_ERROR, "a FUP packet has no TIP");
		return FOLLOWS;
	}
	switch (packet->type) {
	case SF_PT_FUP:
		return take_fup(binder, packet);
	case SF_PT_TNT:
		return take_tnt(binder, packet);
	case SF_PT_CFE:
	case SF_PT_EVD:
		return take_event(binder, packet);
	case SF_PT_PSB:
		return take_psb(binder);
	case SF_PT_PTWRITE:
		return take_note(binder, SF_NOTE_PTWRITE, packet->ip, &step->ptwrite,
				 packet->payload);
	case SF_PT_BEP:
		return take_note(binder, SF_NOTE_BLOCK, packet->ip, NULL, 0);
	case SF_PT_MWAIT:
		/* It and its PWRE share the FUP of the EXSTOP that follows. */
		return take_power(binder, SF_POWER_MWAIT, true, packet->payload);
	case SF_PT_PWRE:
		return take_power(binder, SF_POWER_PWRE, step->notes & POWER(MWAIT),
				  packet->payload);
	case SF_PT_EXSTOP:
		return take_power(binder, SF_POWER_EXSTOP, packet->ip, packet->ip);
	case SF_PT_PWRX:
		return take_power(binder, SF_POWER_PWRX, false, packet->payload);
	case SF_PT_STOP:
		step->on = binder->clock.has_crystal = false;
		return COMPLETES;
	default:
		return JOINS;
	}
}

static enum effect take_packet(struct sf_pt_binder *binder, const struct sf_pt_packet *packet)
{
	if (packet->type == SF_PT_PAD)
		return JOINS;
	if (packet->type >= SF_PT_TSC && packet->type <= SF_PT_CYC) {
		sf_pt_clock_update(&binder->clock, binder->config, packet, binder->input.reference);
		return JOINS;
	}
	binder->clock.after_cyc = false;
	switch (packet->type) {
	case SF_PT_MODE_EXEC:
		binder->next.bits = sf_pt_exec_bits(packet);
		binder->next.iflag = packet->payload & SF_PT_EXEC_IF;
		binder->next.iflag_known = binder->config->iflag;
		binder->after_mode = true;
		return JOINS;
	case SF_PT_MODE_TSX:
		take_tsx(binder, packet);
		return JOINS;
	case SF_PT_PIP:
		binder->next.guest = packet->payload & SF_PT_PIP_GUEST;
		return JOINS;
	case SF_PT_CBR:
		return take_cbr(binder, packet);
	case SF_PT_VMCS:
	case SF_PT_MNT:
		return JOINS;
	case SF_PT_OVF:
		return take_overflow(binder);
	case SF_PT_BAD:
		/* The search for a PSB starts at this very byte. */
		lose_sync(binder, SF_GAP_DECODE_ERROR, "the trace holds bytes that are no packet");
		return FOLLOWS;
	default:
		return take_flow(binder, packet);
	}
}

/* Moves to the next PSB, or else to what could be the start of one. */
static bool find_psb(struct sf_pt_input *input)
{
	size_t left = sf_pt_input_left(input);
	const u8 *psb = left ? memmem(input->pos, left, SF_PT_PSB_BYTES, SF_PT_PSB_SIZE) : NULL;

	if (!psb) {
		while (left &&
		       (left >= SF_PT_PSB_SIZE || memcmp(input->pos, SF_PT_PSB_BYTES, left) != 0)) {
			input->pos++;
			left--;
		}
		return false;
	}
	/* A payload that ends in 02 82 makes the pattern longer; the PSB is its end. */
	while (input->end - psb >= SF_PT_PSB_SIZE + 2 &&
	       !memcmp(psb + SF_PT_PSB_SIZE, SF_PT_PSB_BYTES, 2))
		psb += 2;
	input->pos = psb;
	return true;
}

static int calibrate(struct sf_pt_binder *binder, struct sf_error *err)
{
	struct sf_pt_input *input = &binder->input;

	if (sf_pt_input_left(input) < SF_PT_LOOKAHEAD && input->current.size) {
		int ret = sf_pt_input_fill(input, false, err);

		if (ret < 0)
			return ret;
	}
	sf_pt_clock_calibrate(&binder->clock, binder->config, input->pos,
			      sf_min(sf_pt_input_left(input), SF_PT_LOOKAHEAD));
	return 0;
}

/* Returns 1 when the step is complete, and 0 when the window is used up. */
static int read_packets(struct sf_pt_binder *binder, struct sf_error *err)
{
	struct sf_pt_input *input = &binder->input;

	if (sf_unlikely(!binder->synced))
		binder->synced = find_psb(input);
	if (!binder->synced || !input->pos)
		return 0;
	for (;;) {
		struct sf_pt_packet packet = sf_pt_parse(input->pos, binder->item_size);
		bool exact = packet.type == SF_PT_MTC && binder->clock.after_cyc;
		enum effect effect;

		if (sf_unlikely(packet.size > sf_pt_input_left(input)))
			return 0;
		binder->item_size = sf_pt_item_size(&packet, binder->item_size);
		effect = take_packet(binder, &packet);
		if (effect != FOLLOWS)
			input->pos += packet.size;
		if (effect != JOINS)
			return 1;
		if (exact && binder->clock.has_crystal) {
			int ret = calibrate(binder, err);

			if (ret)
				return ret;
		}
	}
}

static bool half_told(const struct sf_pt_binder *binder)
{
	const struct sf_pt_step *step = &binder->step;

	return binder->synced && (sf_pt_input_left(&binder->input) || step->notes ||
				  step->nr_evds || step->kind != SF_STEP_NOTE);
}

static int complete_step(struct sf_pt_binder *binder, bool final, struct sf_error *err)
{
	for (;;) {
		int ret = read_packets(binder, err);

		if (ret)
			return ret;
		ret = sf_pt_input_fill(&binder->input, binder->config->snapshot, err);
		if (ret == SF_PT_FILL_MORE)
			continue;
		if (ret == SF_PT_FILL_BREAK)
			lose_sync(binder, SF_GAP_LOST, "part of the trace is missing");
		else if (ret == SF_PT_FILL_NONE && final && half_told(binder))
			lose_sync(binder, SF_GAP_DECODE_ERROR,
				  "the trace ends in the middle of an event");
		else
			return ret;
		return 1;
	}
}

int sf_pt_next_step(struct sf_pt_binder *binder, bool final, struct sf_error *err)
{
	int ret;

	if (binder->done) {
		/* A snapshot may start before the end of the one before. */
		if (sf_unlikely(binder->config->snapshot && !binder->synced))
			binder->clock = (struct sf_pt_clock){ .cbr = binder->clock.cbr };
		start_step(binder);
	}
	ret = complete_step(binder, final, err);
	binder->done = ret > 0;
	binder->step.tsc = binder->clock.now;
	return ret;
}
