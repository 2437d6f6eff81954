// SPDX-License-Identifier: LGPL-2.1
#include "pipeline/pipeline.h"

#include <event-parse.h>

#include "base/progress.h"
#include "filter/filter.h"
#include "symbols/machine.h"

/* A piece that trace-cmd split cuts out has its counts right to within this much time. */
#define TALLY_INTERVAL (100 * NSEC_PER_MSEC)
#define PROGRESS_STEP  16384

/* What the pipeline holds for one event. */
struct lane {
	struct sf_bound_filter *filter;
	u64 needs;
	u64 rejected[SF_VERDICTS];
	u64 doubtful; /* verdicts that rested on a task or a mapping that is not known */
	bool cut_off; /* it has had the gap that says so */
	SF_VEC(struct sf_tally) unsent; /* by CPU + 1; the first is for records without one */
};

struct run {
	struct sf_sink input;
	const struct sf_pipeline *config;
	struct sf_session *session;
	SF_VEC(struct lane) lanes;
	struct sf_progress progress;
	u64 records;
	u64 now;
	u64 next_tally;
	bool sink_failed;
};

static void note_filter(struct sf_event *event, const struct sf_bound_filter *filter)
{
	const char *text = sf_bound_filter_text(filter);
	char *before = event->filter;

	event->filter = before ? sf_format("(%s) && (%s)", before, text) : sf_strdup(text);
	free(before);
}

static const struct sf_filter *filter_of(const struct sf_pipeline *config, size_t index)
{
	return index < config->nr_event_filters ? config->event_filters[index].filter :
						  config->filter;
}

/* How libtraceevent learns the name and the start of a function that a tracepoint points to. */
static char *find_function(void *context, unsigned long long *address, char **module)
{
	const struct sf_source *source = context;
	struct sf_record record = {
		.v = { .has = SF_HAS_IP | SF_HAS_MODE, .ip = *address, .mode = SF_MODE_KERNEL },
	};

	if (*address >> (source->session.origin.long_size == 4 ? 31 : 63))
		sf_machine_resolve(source->machine, &record, SF_HAS_FRAME);
	if (!record.frame || !record.frame->sym)
		return NULL;
	*address -= record.frame->offset;
	return (char *)record.frame->sym->text;
}

/* Catches up with the session, to which a pipe may add events at any time. */
static int add_lanes(struct run *run, struct sf_error *err)
{
	while (run->lanes.count < run->session->events.count) {
		struct sf_event *event = run->session->events.at[run->lanes.count];
		const struct sf_filter *filter = filter_of(run->config, event->index);
		struct lane *lane = sf_vec_add(&run->lanes);
		int ret;

		if (event->tracepoint && run->config->source->machine)
			tep_set_function_resolver(event->tracepoint->tep, find_function,
						  run->config->source);
		if (!filter || !sf_kind_is_data(event->kind))
			continue;
		ret = sf_filter_bind(filter, event, SF_BIND_FILE, &lane->filter, err);
		if (ret)
			return ret;
		lane->needs = sf_bound_filter_needs(lane->filter);
		note_filter(event, lane->filter);
	}
	return 0;
}

static void add_to(struct sf_counts *counts, const struct sf_record *record)
{
	if (sf_kind_is_data(record->kind)) {
		counts->kept++;
	} else if (record->kind == SF_KIND_TALLY) {
		counts->filtered += record->tally.filtered;
		counts->filtered_duration += record->tally.duration;
	} else if (record->kind == SF_KIND_GAP && record->gap.reason == SF_GAP_LOST) {
		counts->lost += record->gap.count;
		counts->lost_estimated += record->gap.estimate ? record->gap.count : 0;
		counts->uncounted += !record->gap.count;
	} else if (record->kind == SF_KIND_GAP && record->gap.reason == SF_GAP_THROTTLED) {
		counts->throttled += sf_max(record->gap.count, 1);
	} else if (record->kind == SF_KIND_GAP) {
		counts->breaks++;
	}
}

static int deliver(struct run *run, struct sf_record *record, struct sf_error *err)
{
	struct sf_event *event = record->event;
	struct sf_sink *sink = run->config->sink;
	int ret;

	add_to(&event->total, record);
	if (sf_record_has(record, SF_HAS_CPU)) {
		while (sf_unlikely(event->cpus.count <= record->v.cpu))
			sf_vec_add(&event->cpus);
		add_to(&event->cpus.at[record->v.cpu], record);
	}
	ret = sink->record(sink, record, err);
	run->sink_failed |= ret != 0;
	return ret;
}

static int send_tally(struct run *run, struct sf_event *event, size_t slot, struct sf_error *err)
{
	struct sf_tally *unsent = &run->lanes.at[event->index].unsent.at[slot];
	struct sf_record record = {
		.kind = SF_KIND_TALLY,
		.event = event,
		.v.has = SF_HAS_TIME | (slot ? SF_HAS_CPU : 0),
		.v.time = run->now,
		.v.cpu = slot - 1,
	};

	record.tally = *unsent;
	*unsent = (struct sf_tally){ 0 };
	return deliver(run, &record, err);
}

static int send_tallies(struct run *run, struct sf_error *err)
{
	int ret = 0;

	for (size_t i = 0; i < run->lanes.count; i++) {
		struct lane *lane = &run->lanes.at[i];

		for (size_t slot = 0; !ret && slot < lane->unsent.count; slot++)
			if (lane->unsent.at[slot].filtered)
				ret = send_tally(run, run->session->events.at[i], slot, err);
	}
	run->next_tally = run->now + TALLY_INTERVAL;
	return ret;
}

static void resolve(struct run *run, struct sf_record *record, u64 wants)
{
	if (run->config->source->machine)
		sf_machine_resolve(run->config->source->machine, record, wants);
}

static bool lacks_mapping(const struct sf_frame *frame)
{
	return frame && !frame->kernel && !frame->dso;
}

/* Those of @needs (SF_HAS_*) that a lost task or mapping record could have taken from @record. */
static u64 unnamed_fields(const struct sf_record *record, u64 needs)
{
	u64 has = record->v.has, unnamed = lacks_mapping(record->frame) ? SF_HAS_FRAME : 0;

	if (has & SF_HAS_TID)
		unnamed |= ~has & record->event->fields & (SF_HAS_COMM | SF_HAS_PROCESS);
	if (has & SF_HAS_ADDR)
		unnamed |= ~has & record->event->fields & SF_HAS_MAPPING;
	for (u32 i = 0; (needs & has & SF_HAS_STACK) && i < record->stack.depth; i++)
		if (lacks_mapping(record->stack.frames[i]))
			return needs & (unnamed | SF_HAS_STACK);
	return needs & unnamed;
}

static bool passes(struct run *run, struct lane *lane, struct sf_record *record)
{
	size_t slot = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu + 1 : 0;
	unsigned int verdict;
	u64 unnamed;

	/* A frame is looked up once, so it must be looked up as fully as the sink will want it. */
	resolve(run, record, lane->needs | (run->config->sink->wants & SF_HAS_SRCLINE));
	verdict = sf_bound_filter_test(lane->filter, record);
	unnamed = unnamed_fields(record, lane->needs);
	if (sf_unlikely(unnamed))
		lane->doubtful += sf_bound_filter_rests_on(lane->filter, record, verdict, unnamed);
	if (verdict == SF_KEEP)
		return true;
	lane->rejected[verdict]++;
	while (sf_unlikely(lane->unsent.count <= slot))
		sf_vec_add(&lane->unsent);
	lane->unsent.at[slot].filtered++;
	if (sf_record_has(record, SF_HAS_DURATION))
		lane->unsent.at[slot].duration += record->v.duration;
	return false;
}

static void keep_time(struct run *run, struct sf_record *record)
{
	struct sf_origin *origin = &run->session->origin;

	if (!sf_record_has(record, SF_HAS_TIME))
		return;
	if (sf_unlikely(!origin->start))
		origin->start = record->v.time;
	record->v.elapsed = record->v.time > origin->start ? record->v.time - origin->start : 0;
	run->now = sf_max(run->now, record->v.time);
}

static int take_record(struct sf_sink *input, struct sf_record *record, struct sf_error *err)
{
	struct run *run = container_of(input, struct run, input);
	const struct sf_source *source = run->config->source;
	struct lane *lane;
	int ret = 0;

	if (sf_unlikely(record->event->index >= run->lanes.count))
		ret = add_lanes(run, err);
	if (sf_unlikely(!ret && run->now >= run->next_tally))
		ret = send_tallies(run, err);
	if (ret)
		return ret;
	if (++run->records % PROGRESS_STEP == 0)
		sf_progress_update(&run->progress, run->records, source->done, source->total);
	if (sf_unlikely(record->v.cpu >= SF_MAX_CPUS))
		record->v.has &= ~SF_HAS_CPU;
	keep_time(run, record);
	lane = &run->lanes.at[record->event->index];
	if (sf_unlikely(record->kind == SF_KIND_GAP) && record->gap.detail)
		lane->cut_off |= !strcmp(record->gap.detail->text, SF_CUT_OFF);
	if (lane->filter && sf_kind_is_data(record->kind) && !passes(run, lane, record))
		return 0;
	resolve(run, record, run->config->sink->wants);
	return deliver(run, record, err);
}

/* So that stock tools, a database and a timeline show it too. */
static int send_cut_gaps(struct run *run, struct sf_error *err)
{
	struct sf_session *session = run->session;
	struct sf_record record = {
		.kind = SF_KIND_GAP,
		.v = { .has = SF_HAS_TIME, .time = sf_max(run->now, session->origin.start) },
	};
	int ret = add_lanes(run, err);

	record.gap = (struct sf_gap){ SF_GAP_LOST, .detail = sf_session_str(session, SF_CUT_OFF) };
	for (size_t i = 0; !ret && i < run->lanes.count; i++) {
		record.event = session->events.at[i];
		/* A --trace glob names many events that never happen. */
		if (!run->lanes.at[i].cut_off && !sf_event_is_side_band(record.event) &&
		    (record.event->kind != SF_KIND_TRACE || record.event->total.kept))
			ret = deliver(run, &record, err);
	}
	return ret;
}

static bool lost_names(const struct run *run)
{
	sf_vec_for_each(event, &run->session->events)
		if (((*event)->total.lost || (*event)->total.uncounted) &&
		    (run->config->source->mixed_rings || sf_event_is_side_band(*event)))
			return true;
	return false;
}

/* With nothing lost, an address in no mapping is a fact, and the verdict on it is right. */
static void settle_doubts(struct run *run)
{
	bool lost = lost_names(run);

	for (size_t i = 0; i < run->lanes.count; i++) {
		struct sf_event *event = run->session->events.at[i];

		event->doubtful += lost ? run->lanes.at[i].doubtful : 0;
		if (event->doubtful)
			sf_warn("%s: %llu " SF_DOUBTFUL_VERDICTS, event->name, event->doubtful);
	}
}

static void explain_empty_results(struct run *run)
{
	const struct sf_pipeline *config = run->config;
	u64 kept = 0;

	sf_vec_for_each(event, &run->session->events)
		kept += (*event)->total.kept;
	for (size_t i = 0; i < run->lanes.count; i++) {
		const struct sf_event *event = run->session->events.at[i];
		struct lane *lane = &run->lanes.at[i];
		bool own = i < config->nr_event_filters;

		/* One filter for all events is often meant to pick some of them. */
		if (!lane->filter || (own ? event->total.kept : kept))
			continue;
		if (event->total.lost > event->total.lost_estimated) {
			sf_warn("nothing of %s was kept, but %llu of its records were lost, and those may have matched",
				event->name, event->total.lost);
			continue;
		}
		for (size_t verdict = 0; own && verdict < SF_VERDICTS; verdict++)
			lane->rejected[verdict] += config->event_filters[i].rejected[verdict];
		sf_bound_filter_explain(lane->filter, event, lane->rejected);
	}
}

static int run_to_end(struct run *run, struct sf_error *err)
{
	struct sf_source *source = run->config->source;
	struct sf_sink *sink = run->config->sink;
	struct sf_error damage;
	int damaged, ret;

	sf_progress_start(&run->progress, run->config->progress);
	damaged = source->read(source, &run->input, &damage);
	sf_progress_clear(&run->progress);
	if (!damaged || (damaged == -EBADMSG && !run->sink_failed)) {
		settle_doubts(run);
		ret = send_tallies(run, err);
		if (!ret && !damaged && run->session->origin.cut)
			ret = send_cut_gaps(run, err);
		run->session->origin.cut |= damaged != 0;
		if (!ret && sink->finish)
			ret = sink->finish(sink, err);
		if (ret)
			return ret;
		explain_empty_results(run);
	}
	if (damaged)
		*err = damage;
	return damaged;
}

int sf_pipeline_run(const struct sf_pipeline *pipeline, struct sf_error *err)
{
	struct run run = {
		.input = { .wants = pipeline->sink->wants, .record = take_record },
		.config = pipeline,
		.session = &pipeline->source->session,
	};
	int ret = 0;

	if (pipeline->filter)
		ret = sf_filter_check_session(pipeline->filter, run.session, err);
	if (!ret)
		ret = add_lanes(&run, err);
	sf_vec_for_each(lane, &run.lanes)
		run.input.wants |= lane->needs;
	if (!ret)
		ret = run_to_end(&run, err);
	sf_vec_for_each(lane, &run.lanes) {
		sf_bound_filter_free(lane->filter);
		free(lane->unsent.at);
	}
	free(run.lanes.at);
	return ret;
}
