// SPDX-License-Identifier: LGPL-2.1
#include "pt/emit.h"

#include "pt/code.h"

#define COMMON_FIELDS                                                                         \
	(SF_HAS_IP | SF_HAS_PERIOD | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM | SF_HAS_PROCESS | \
	 SF_HAS_MODE | SF_HAS_FRAME | SF_HAS_FLAGS)

static struct sf_event *add_event(struct sf_pt_output *output, bool wanted, const char *name,
				  enum sf_kind kind, u64 fields)
{
	struct sf_event *event;

	if (!wanted)
		return NULL;
	event = sf_session_add_event(output->session, name, kind);
	event->fields = COMMON_FIELDS | fields | (output->timed ? SF_HAS_TIME : 0);
	event->unit = "events";
	return event;
}

void sf_pt_output_add_events(struct sf_pt_output *output)
{
	const struct sf_itrace *itrace = &output->itrace;

	output->evt = add_event(output, itrace->events, "evt", SF_KIND_EVT,
				SF_HAS_ADDR | SF_HAS_EVT_TYPE | SF_HAS_VECTOR);
	output->iflag = add_event(output, itrace->events, "iflag", SF_KIND_IFLAG,
				  SF_HAS_ADDR | SF_HAS_IFLAG);
	output->branches =
		add_event(output, itrace->branches, "branches", SF_KIND_BRANCH, SF_HAS_ADDR);
	output->instructions =
		add_event(output, itrace->instructions, "instructions", SF_KIND_SAMPLE, 0);
	output->transactions = add_event(output, itrace->transactions, "transactions",
					 SF_KIND_SAMPLE, SF_HAS_ADDR);
	output->ptwrite = add_event(output, itrace->ptwrites, "ptwrite", SF_KIND_PTWRITE, 0);
	for (unsigned int type = 0; type < SF_POWER_TYPES; type++)
		output->power[type] = add_event(output, itrace->power, sf_power_layout(type)->name,
						SF_KIND_POWER, 0);
}

/* One record serves for all: clearing a new one would cost as much as decoding it. */
static inline struct sf_record *start(const struct sf_pt_emitter *emitter, struct sf_event *event,
				      u64 ip)
{
	struct sf_record *record = &emitter->output->record;
	struct sf_values *v = &record->v;

	record->kind = event->kind;
	record->event = event;
	record->frame = record->target = NULL;
	record->mapping = record->data_sym = NULL;
	v->has = (emitter->output->timed ? SF_HAS_TIME : 0) |
		 (emitter->cpu != (u32)-1 ? SF_HAS_CPU : 0) |
		 (emitter->tid != (u32)-1 ? SF_HAS_TID : 0) | (ip ? SF_HAS_IP | SF_HAS_MODE : 0);
	v->ip = ip;
	v->time = emitter->output->timed ? emitter->time : 0;
	v->cpu = emitter->cpu;
	v->pid = emitter->pid;
	v->tid = emitter->tid;
	v->mode = sf_pt_in_kernel(ip) ? SF_MODE_KERNEL : SF_MODE_USER;
	if (sf_unlikely(emitter->guest))
		v->mode = SF_MODE_OTHER;
	memset(v->comm, 0, sizeof(v->comm));
	memset(v->process, 0, sizeof(v->process));
	return record;
}

static inline struct sf_record *start_data(const struct sf_pt_emitter *emitter,
					   struct sf_event *event, const struct sf_pt_place *place)
{
	struct sf_record *record = start(emitter, event, place->ip);

	record->flags = place->flags;
	record->v.has |=
		SF_HAS_FLAGS | SF_HAS_PERIOD | (place->addr ? event->fields & SF_HAS_ADDR : 0);
	record->v.period = 1;
	record->v.addr = place->addr;
	return record;
}

static inline void deliver(const struct sf_pt_emitter *emitter, struct sf_record *record)
{
	struct sf_pt_output *output = emitter->output;

	if (sf_unlikely(output->ret || emitter->muted))
		return;
	if (sf_unlikely(output->itrace.skip && sf_kind_is_data(record->kind)))
		output->itrace.skip--;
	else
		output->ret = output->sink->record(output->sink, record, output->err);
}

static void emit_event(const struct sf_pt_emitter *emitter, const struct sf_pt_step *step,
		       const struct sf_pt_place *place)
{
	struct sf_record *record;

	record = start_data(emitter, emitter->output->evt, place);
	record->v.has |= SF_HAS_EVT_TYPE;
	if (step->vector || sf_cfe_has_vector(step->event_type))
		record->v.has |= SF_HAS_VECTOR;
	record->v.evt_type = step->event_type;
	record->v.vector = step->vector;
	record->evt.evds = step->evds;
	record->evt.nr_evds = step->nr_evds;
	deliver(emitter, record);
}

static void emit_iflag(const struct sf_pt_emitter *emitter, const struct sf_pt_step *step,
		       const struct sf_pt_place *place)
{
	struct sf_pt_place own = *place;
	struct sf_record *record;

	/* Where no branch is known, perf puts the change at the only address there is. */
	if (!(place->flags & SF_FLAG_BRANCH) && place->addr)
		own = (struct sf_pt_place){ .ip = place->addr, .flags = place->flags };
	record = start_data(emitter, emitter->output->iflag, &own);
	record->v.has |= SF_HAS_IFLAG;
	record->v.iflag = step->after.iflag;
	record->iflag.via_branch = place->flags & SF_FLAG_BRANCH;
	deliver(emitter, record);
}

static void emit_power(const struct sf_pt_emitter *emitter, const struct sf_pt_step *step,
		       const struct sf_pt_place *place)
{
	static const enum sf_power_type order[] = { SF_POWER_PSB,  SF_POWER_CBR,    SF_POWER_MWAIT,
						    SF_POWER_PWRE, SF_POWER_EXSTOP, SF_POWER_PWRX };
	struct sf_record *record;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		if (!(step->notes & 1U << order[i]))
			continue;
		record = start_data(emitter, emitter->output->power[order[i]], place);
		record->power.type = order[i];
		record->power.payload = step->power[order[i]];
		deliver(emitter, record);
	}
}

void sf_pt_emit_notes(const struct sf_pt_emitter *emitter, const struct sf_pt_step *step,
		      const struct sf_pt_place *place)
{
	const struct sf_pt_output *output = emitter->output;
	struct sf_record *record;

	if (output->evt && (step->notes & SF_NOTE_EVENT))
		emit_event(emitter, step, place);
	if (output->iflag && (place->flags & SF_FLAG_INTR_TOGGLED))
		emit_iflag(emitter, step, place);
	if (output->itrace.power && (step->notes & SF_NOTE_POWER))
		emit_power(emitter, step, place);
	if (output->transactions && (step->notes & SF_NOTE_TRANSACTION)) {
		record = start_data(emitter, output->transactions, place);
		deliver(emitter, record);
	}
	if (output->ptwrite && (step->notes & SF_NOTE_PTWRITE)) {
		record = start_data(emitter, output->ptwrite, place);
		record->ptwrite.payload = step->ptwrite;
		deliver(emitter, record);
	}
}

void sf_pt_emit_branch(const struct sf_pt_emitter *emitter, const struct sf_pt_place *place)
{
	struct sf_record *record;

	if (!(emitter->output->itrace.branches & place->flags))
		return;
	record = start_data(emitter, emitter->output->branches, place);
	/* As in perf, a trace begins from address 0 and may end at it. */
	record->v.has |= SF_HAS_IP | SF_HAS_ADDR | SF_HAS_MODE;
	if (!place->ip && !emitter->guest && sf_pt_in_kernel(place->addr))
		record->v.mode = SF_MODE_KERNEL;
	deliver(emitter, record);
}

void sf_pt_emit_instruction(const struct sf_pt_emitter *emitter, const struct sf_pt_place *place,
			    u64 period)
{
	struct sf_record *record;

	record = start_data(emitter, emitter->output->instructions, place);
	record->v.period = period;
	deliver(emitter, record);
}

static void emit_gap(const struct sf_pt_emitter *emitter, struct sf_event *event, u64 ip,
		     const struct sf_gap *gap, const char *cause)
{
	struct sf_pt_output *output = emitter->output;
	struct sf_record *record;

	if (!(output->itrace.gaps & 1U << gap->reason)) {
		output->hidden_gaps += !output->itrace.gaps;
		return;
	}
	record = start(emitter, event, ip);
	record->kind = SF_KIND_GAP;
	record->flags = 0;
	record->gap = *gap;
	record->gap.detail = sf_session_str(output->session, cause);
	deliver(emitter, record);
}

void sf_pt_emit_gap(const struct sf_pt_emitter *emitter, enum sf_gap_reason reason,
		    const char *cause)
{
	emit_gap(emitter, emitter->output->gaps, 0, &(struct sf_gap){ .reason = reason }, cause);
}

void sf_pt_emit_lost_walk(const struct sf_pt_emitter *emitter, const char *cause, u64 ip,
			  u64 branches)
{
	struct sf_event *event = emitter->output->branches ?: emitter->output->instructions;
	struct sf_gap gap = { .reason = SF_GAP_DECODE_ERROR, .count = branches, .estimate = true };

	/* The other records come from packets alone, and none of them is missing. */
	if (event)
		emit_gap(emitter, event, ip, &gap, cause);
}
