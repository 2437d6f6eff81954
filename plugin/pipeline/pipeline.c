// SPDX-License-Identifier: LGPL-2.1
#include "pipeline/pipeline.h"

#include <event-parse.h>

#include "base/progress.h"
#include "buckets.h"
#include "filter/filter.h"
#include "model/truncation.h"
#include "pipeline/functions.h"
#include "pipeline/spans.h"
#include "pipeline/unnamed.h"
#include "symbols/machine.h"

/* A piece that trace-cmd split cuts out has its counts right to within this much time. */
#define TALLY_INTERVAL (100 * NSEC_PER_MSEC)
#define PROGRESS_STEP  16384

/* What the pipeline holds for one event. */
struct event_state {
	struct sf_bound_filter *filter;
	struct sf_event *joined; /* what the sink gets in its place, or NULL */
	u64 needs;
	u64 rejected[SF_VERDICTS];
	u64 filtered; /* here, as opposed to in the kernel */
	u64 doubtful; /* verdicts that rested on a task or a mapping that is not known */
	u64 truncations[SF_TRUNCATIONS]; /* of the stacks that verdicts rested on */
	bool cut_off;			 /* it has had the gap that says so */
	SF_VEC(struct sf_tally) unsent;	 /* by CPU + 1; the first is for records without one */
	u64 *histogram;			 /* of the spans among those; or NULL */
};

struct sf_pipeline {
	struct sf_sink input;
	struct sf_pipeline_options options;
	struct sf_session *session;
	SF_VEC(struct event_state) events;
	struct sf_named_functions functions;
	struct sf_spans spans;
	struct sf_unnamed unnamed;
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

static const struct sf_filter *filter_of(const struct sf_pipeline_options *options, size_t index)
{
	return index < options->nr_event_filters ? options->event_filters[index].filter :
						   options->filter;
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

static struct sf_event *find_joint(struct sf_pipeline *pipeline, const char *name)
{
	sf_vec_for_each(state, &pipeline->events)
		if (state->joined && !strcmp(state->joined->name, name))
			return state->joined;
	return NULL;
}

static struct sf_event *join(struct sf_pipeline *pipeline, const struct sf_event *event)
{
	sf_cleanup(free) char *name = sf_event_shared_name(event->name);
	struct sf_event *joint = find_joint(pipeline, name);

	if (!joint) {
		joint = sf_session_add_event(pipeline->session, name, event->kind);
		joint->unit = event->unit;
		joint->filter = sf_strdup(event->filter);
	}
	joint->fields |= event->fields;
	joint->total.enabled += event->total.enabled;
	joint->total.off_pmu += event->total.off_pmu;
	joint->doubts.lost_names += event->doubts.lost_names;
	joint->doubts.truncated += event->doubts.truncated;
	return joint;
}

static int select_event(const struct sf_pipeline_options *options, struct sf_event *event,
			struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	int ret;

	if (!options->selection || !sf_kind_is_data(event->kind) ||
	    !(options->selected_kinds >> event->kind & 1))
		return 0;
	ret = sf_filter_bind(options->selection, event, SF_BIND_FILE, &bound, err);
	event->hidden = !ret && sf_bound_filter_test(
					bound, &(struct sf_record){ .event = event }) != SF_KEEP;
	return ret;
}

/* Catches up with the session, to which a pipe may add events at any time. */
static int add_events(struct sf_pipeline *pipeline, struct sf_error *err)
{
	while (pipeline->events.count < pipeline->session->events.count) {
		struct sf_event *event = pipeline->session->events.at[pipeline->events.count];
		const struct sf_filter *filter = filter_of(&pipeline->options, event->index);
		struct event_state *state = sf_vec_add(&pipeline->events);
		int ret = select_event(&pipeline->options, event, err);

		if (ret)
			return ret;
		if (event->tracepoint && pipeline->options.source->machine)
			tep_set_function_resolver(event->tracepoint->tep, find_function,
						  pipeline->options.source);
		if (!filter || !sf_kind_is_data(event->kind) || event->hidden ||
		    find_joint(pipeline, event->name) == event)
			continue;
		ret = sf_filter_bind(filter, event, SF_BIND_FILE, &state->filter, err);
		if (ret)
			return ret;
		state->needs = sf_bound_filter_needs(state->filter);
		note_filter(event, state->filter);
		if (pipeline->options.joins_cores &&
		    sf_bound_filter_joins_cores(state->filter, event))
			state->joined = join(pipeline, event);
		sf_named_functions_add(&pipeline->functions, pipeline->options.source,
				       state->filter);
	}
	return 0;
}

static void add_to(struct sf_counts *counts, const struct sf_record *record)
{
	if (sf_kind_is_data(record->kind)) {
		counts->kept++;
		counts->stacks[record->stack.truncated] += record->stack.depth != 0;
		counts->own += record->frame && sf_frame_is_own(record->frame);
	} else if (record->kind == SF_KIND_TALLY) {
		counts->filtered += record->tally.filtered;
		counts->filtered_duration += record->tally.duration;
	} else if (record->kind == SF_KIND_GAP && record->gap.reason == SF_GAP_LOST) {
		counts->lost += record->gap.count;
		counts->lost_estimated += record->gap.estimate ? record->gap.count : 0;
		counts->uncounted += !record->gap.count;
	} else if (record->kind == SF_KIND_GAP && record->gap.reason == SF_GAP_THROTTLED) {
		counts->throttled += sf_max(record->gap.count, 1);
	} else if (record->kind == SF_KIND_GAP && record->gap.reason >= SF_GAP_REASONS) {
		counts->uncounted++;
	} else if (record->kind == SF_KIND_GAP) {
		counts->breaks++;
	}
}

static int deliver(struct sf_pipeline *pipeline, struct sf_record *record, struct sf_error *err)
{
	struct sf_event *own = record->event,
			*event = pipeline->events.at[own->index].joined ?: own;
	struct sf_sink *sink = pipeline->options.sink;
	int ret;

	add_to(&event->total, record);
	if (sf_record_has(record, SF_HAS_CPU)) {
		while (sf_unlikely(event->cpus.count <= record->v.cpu))
			sf_vec_add(&event->cpus);
		add_to(&event->cpus.at[record->v.cpu], record);
	}
	record->event = event;
	ret = sink->record(sink, record, err);
	record->event = own;
	pipeline->sink_failed |= ret != 0;
	return ret;
}

static int send_tally(struct sf_pipeline *pipeline, struct sf_event *event, size_t slot,
		      struct sf_error *err)
{
	struct sf_tally *unsent = &pipeline->events.at[event->index].unsent.at[slot];
	struct sf_record record = {
		.kind = SF_KIND_TALLY,
		.event = event,
		.v.has = SF_HAS_TIME | (slot ? SF_HAS_CPU : 0),
		.v.time = pipeline->now,
		.v.cpu = slot - 1,
	};

	record.tally = *unsent;
	*unsent = (struct sf_tally){ 0 };
	return deliver(pipeline, &record, err);
}

static int send_histogram(struct sf_pipeline *pipeline, struct sf_event *event,
			  struct sf_error *err)
{
	sf_cleanup(free) u64 *counts = sf_take(pipeline->events.at[event->index].histogram);
	struct sf_bucket buckets[SF_BUCKETS];
	struct sf_record record = {
		.kind = SF_KIND_HISTOGRAM,
		.event = event,
		.v = { .has = SF_HAS_TIME, .time = pipeline->now },
		.histogram.buckets = buckets,
	};

	for (u32 i = 0; i < SF_BUCKETS; i++)
		if (counts[i])
			buckets[record.histogram.count++] = (struct sf_bucket){ i, counts[i] };
	return deliver(pipeline, &record, err);
}

static int send_tallies(struct sf_pipeline *pipeline, struct sf_error *err)
{
	int ret = 0;

	for (size_t i = 0; i < pipeline->events.count; i++) {
		struct event_state *state = &pipeline->events.at[i];

		for (size_t slot = 0; !ret && slot < state->unsent.count; slot++)
			if (state->unsent.at[slot].filtered)
				ret = send_tally(pipeline, pipeline->session->events.at[i], slot,
						 err);
		if (!ret && state->histogram)
			ret = send_histogram(pipeline, pipeline->session->events.at[i], err);
	}
	pipeline->next_tally = pipeline->now + TALLY_INTERVAL;
	return ret;
}

static void resolve(struct sf_pipeline *pipeline, struct sf_record *record, u64 wants)
{
	if (pipeline->options.source->machine)
		sf_machine_resolve(pipeline->options.source->machine, record, wants);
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
	if (has & SF_HAS_STACK && record->stack.truncated == SF_TRUNCATED_MAPPING)
		unnamed |= SF_HAS_STACK;
	for (u32 i = 0; (needs & has & SF_HAS_STACK) && i < record->stack.depth; i++)
		if (lacks_mapping(record->stack.frames[i]))
			return needs & (unnamed | SF_HAS_STACK);
	return needs & unnamed;
}

/* @stack is truncated, and @field is its bit for sf_bound_filter_rests_on(). */
static void count_doubt(struct event_state *state, const struct sf_record *record,
			unsigned int verdict, const struct sf_stack *stack, u64 field)
{
	bool rests = sf_bound_filter_rests_on(state->filter, record, verdict, field);

	record->event->doubts.truncated += rests;
	state->truncations[stack->truncated] += rests;
}

static bool passes(struct sf_pipeline *pipeline, struct event_state *state,
		   struct sf_record *record)
{
	size_t slot = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu + 1 : 0;
	unsigned int verdict;
	u64 unnamed;

	/* A frame is looked up once, so it must be looked up as fully as the sink will want it. */
	resolve(pipeline, record, state->needs | (pipeline->options.sink->wants & SF_HAS_SRCLINE));
	verdict = sf_bound_filter_test(state->filter, record);
	unnamed = unnamed_fields(record, state->needs);
	if (sf_unlikely(unnamed))
		state->doubtful +=
			sf_bound_filter_rests_on(state->filter, record, verdict, unnamed);
	if (state->needs & record->v.has & SF_HAS_STACK && sf_unlikely(record->stack.truncated))
		count_doubt(state, record, verdict, &record->stack, SF_HAS_STACK);
	if (sf_unlikely(state->needs & record->v.has & SF_HAS_WAKER) &&
	    record->wait.waker.stack.truncated)
		count_doubt(state, record, verdict, &record->wait.waker.stack, SF_HAS_WAKER);
	if (verdict == SF_KEEP)
		return true;
	state->rejected[verdict]++;
	state->filtered++;
	while (sf_unlikely(state->unsent.count <= slot))
		sf_vec_add(&state->unsent);
	state->unsent.at[slot].filtered++;
	if (sf_record_has(record, SF_HAS_DURATION))
		state->unsent.at[slot].duration += record->v.duration;
	if (record->kind == SF_KIND_SPAN) {
		state->histogram = state->histogram ?: sf_alloc(SF_BUCKETS, sizeof(u64));
		state->histogram[sf_bucket_of(record->v.duration)]++;
	}
	return false;
}

static void keep_time(struct sf_pipeline *pipeline, struct sf_record *record)
{
	struct sf_origin *origin = &pipeline->session->origin;

	if (!sf_record_has(record, SF_HAS_TIME))
		return;
	if (sf_unlikely(!origin->start))
		origin->start = record->v.time;
	record->v.elapsed = record->v.time > origin->start ? record->v.time - origin->start : 0;
	pipeline->now = sf_max(pipeline->now, record->v.time);
}

int sf_pipeline_push(struct sf_pipeline *pipeline, struct sf_record *record, struct sf_error *err)
{
	const struct sf_source *source = pipeline->options.source;
	struct event_state *state;
	int ret = 0;

	if (sf_unlikely(record->event->index >= pipeline->events.count))
		ret = add_events(pipeline, err);
	if (sf_unlikely(!ret && pipeline->now >= pipeline->next_tally))
		ret = send_tallies(pipeline, err);
	if (ret)
		return ret;
	if (++pipeline->records % PROGRESS_STEP == 0)
		sf_progress_update(&pipeline->progress, pipeline->records, source->done,
				   source->total);
	if (sf_unlikely(record->v.cpu >= SF_MAX_CPUS))
		record->v.has &= ~SF_HAS_CPU;
	keep_time(pipeline, record);
	if (sf_unlikely(record->event->hidden))
		return 0;
	state = &pipeline->events.at[record->event->index];
	if (sf_unlikely(record->kind == SF_KIND_GAP) && record->gap.detail)
		state->cut_off |= !strcmp(record->gap.detail->text, SF_CUT_OFF);
	if (sf_unlikely(pipeline->spans.threads.count) && record->event->fields & SF_HAS_SPAN &&
	    sf_kind_is_data(record->kind))
		sf_spans_mark(&pipeline->spans, record);
	if (state->filter && sf_kind_is_data(record->kind) && !passes(pipeline, state, record))
		return 0;
	resolve(pipeline, record, pipeline->options.sink->wants);
	sf_unnamed_count(&pipeline->unnamed, record);
	return deliver(pipeline, record, err);
}

void sf_pipeline_foresee(struct sf_pipeline *pipeline, struct sf_record *span)
{
	struct sf_bound_filter *filter = pipeline->events.at[span->event->index].filter;

	span->v.elapsed = span->v.time - sf_min(span->v.time, pipeline->session->origin.start);
	if (span->v.has & SF_HAS_CGROUP)
		resolve(pipeline, span, 0);
	sf_spans_open(&pipeline->spans, span, sf_session_str(pipeline->session, span->event->name),
		      !filter || sf_bound_filter_test(filter, span) == SF_KEEP);
}

/* Ends each event with a gap, so that stock tools, a database and a timeline show the cut too. */
static int send_cut_gaps(struct sf_pipeline *pipeline, struct sf_error *err)
{
	struct sf_session *session = pipeline->session;
	struct sf_record record = {
		.kind = SF_KIND_GAP,
		.v = { .has = SF_HAS_TIME, .time = sf_max(pipeline->now, session->origin.start) },
	};
	int ret = add_events(pipeline, err);

	record.gap = (struct sf_gap){ SF_GAP_LOST, .detail = sf_session_str(session, SF_CUT_OFF) };
	for (size_t i = 0; !ret && i < pipeline->events.count; i++) {
		record.event = session->events.at[i];
		/* A --trace glob names many events that never happen. */
		if (!pipeline->events.at[i].cut_off && !record.event->hidden &&
		    !pipeline->events.at[i].joined && !sf_event_is_side_band(record.event) &&
		    (record.event->kind != SF_KIND_TRACE || record.event->total.kept))
			ret = deliver(pipeline, &record, err);
	}
	return ret;
}

static bool lost_names(const struct sf_pipeline *pipeline)
{
	sf_vec_for_each(event, &pipeline->session->events)
		if (((*event)->total.lost || (*event)->total.uncounted) &&
		    (pipeline->options.source->mixed_rings || sf_event_is_side_band(*event)))
			return true;
	return false;
}

/* With nothing lost, an address in no mapping is a fact, and the verdict on it is right. */
static void settle_doubts(struct sf_pipeline *pipeline)
{
	bool lost = lost_names(pipeline);

	for (size_t i = 0; lost && i < pipeline->events.count; i++) {
		pipeline->session->events.at[i]->doubts.lost_names +=
			pipeline->events.at[i].doubtful;
		pipeline->events.at[i].doubtful = 0;
	}
}

static void warn_of_doubts(const struct sf_pipeline *pipeline)
{
	sf_vec_for_each(at, &pipeline->session->events) {
		const struct sf_event *event = *at;
		const char *cause = NULL, *remedy = NULL;

		if (event->doubts.lost_names)
			sf_warn("%s: %llu " SF_DOUBTFUL_VERDICTS, event->name,
				event->doubts.lost_names);
		if (event->index < pipeline->events.count)
			sf_truncations_explain(pipeline->events.at[event->index].truncations,
					       &cause, &remedy);
		if (cause)
			sf_warn("%s: %llu " SF_TRUNCATED_VERDICTS "; most of those %s; %s",
				event->name, event->doubts.truncated, cause, remedy);
		else if (event->doubts.truncated)
			sf_warn("%s: %llu " SF_TRUNCATED_VERDICTS, event->name,
				event->doubts.truncated);
	}
}

static void explain_empty_results(struct sf_pipeline *pipeline)
{
	const struct sf_pipeline_options *options = &pipeline->options;
	u64 kept = 0;

	sf_vec_for_each(event, &pipeline->session->events)
		kept += (*event)->total.kept;
	for (size_t i = 0; i < pipeline->events.count; i++) {
		const struct sf_event *event = pipeline->session->events.at[i];
		struct event_state *state = &pipeline->events.at[i];
		bool own = i < options->nr_event_filters;

		/* One filter for all events is often meant to pick some of them. */
		if (!state->filter || (own ? event->total.kept : kept))
			continue;
		if (event->total.lost > event->total.lost_estimated) {
			sf_warn("nothing of %s was kept, but %llu of its records were lost, and those may have matched",
				event->name, event->total.lost);
			continue;
		}
		for (size_t verdict = 0; own && verdict < SF_VERDICTS; verdict++)
			state->rejected[verdict] += options->event_filters[i].rejected[verdict];
		sf_bound_filter_explain(state->filter, event, state->rejected);
	}
}

static int take_record(struct sf_sink *input, struct sf_record *record, struct sf_error *err)
{
	return sf_pipeline_push(container_of(input, struct sf_pipeline, input), record, err);
}

int sf_pipeline_open(const struct sf_pipeline_options *options, struct sf_pipeline **opened,
		     struct sf_error *err)
{
	struct sf_pipeline *pipeline = *opened = sf_new(struct sf_pipeline);
	int ret = 0;

	pipeline->input = (struct sf_sink){ .wants = options->sink->wants, .record = take_record };
	pipeline->options = *options;
	pipeline->session = &options->source->session;
	if (options->filter)
		ret = sf_filter_check_session(options->filter, pipeline->session, err);
	if (!ret && options->selection)
		ret = sf_filter_check_session(options->selection, pipeline->session, err);
	if (!ret)
		ret = add_events(pipeline, err);
	pipeline->input.wants |= sf_pipeline_needs(pipeline);
	sf_progress_start(&pipeline->progress, options->progress);
	return ret;
}

int sf_pipeline_flush(struct sf_pipeline *pipeline, struct sf_error *err)
{
	struct sf_sink *sink = pipeline->options.sink;
	int ret = send_tallies(pipeline, err);

	settle_doubts(pipeline);
	return ret || !sink->flush ? ret : sink->flush(sink, err);
}

void sf_pipeline_forget_frames(struct sf_pipeline *pipeline)
{
	sf_vec_for_each(state, &pipeline->events)
		sf_bound_filter_forget(state->filter);
}

u64 sf_pipeline_rejected(const struct sf_pipeline *pipeline, const struct sf_event *event)
{
	return event->index < pipeline->events.count ? pipeline->events.at[event->index].filtered :
						       0;
}

u64 sf_pipeline_needs(const struct sf_pipeline *pipeline)
{
	u64 needs = 0;

	sf_vec_for_each(state, &pipeline->events)
		needs |= state->needs;
	return needs;
}

int sf_pipeline_finish(struct sf_pipeline *pipeline, bool damaged, struct sf_error *err)
{
	struct sf_origin *origin = &pipeline->session->origin;
	struct sf_sink *sink = pipeline->options.sink;
	int ret;

	sf_progress_clear(&pipeline->progress);
	settle_doubts(pipeline);
	warn_of_doubts(pipeline);
	ret = send_tallies(pipeline, err);
	if (!ret && !damaged && origin->cut)
		ret = send_cut_gaps(pipeline, err);
	origin->cut |= damaged;
	if (!ret && sink->finish)
		ret = sink->finish(sink, err);
	if (ret)
		return ret;
	explain_empty_results(pipeline);
	sf_named_functions_warn(&pipeline->functions);
	if (sink->wants & SF_HAS_FRAME && !pipeline->options.lists_records)
		sf_unnamed_explain(&pipeline->unnamed, pipeline->options.source->named_late);
	return 0;
}

void sf_pipeline_free(struct sf_pipeline *pipeline)
{
	if (!pipeline)
		return;
	sf_progress_clear(&pipeline->progress);
	sf_named_functions_release(&pipeline->functions);
	sf_spans_release(&pipeline->spans);
	sf_unnamed_release(&pipeline->unnamed);
	sf_vec_for_each(state, &pipeline->events) {
		sf_bound_filter_free(state->filter);
		free(state->unsent.at);
		free(state->histogram);
	}
	free(pipeline->events.at);
	free(pipeline);
}

int sf_pipeline_run(const struct sf_pipeline_options *options, struct sf_error *err)
{
	sf_cleanup(sf_pipeline_free) struct sf_pipeline *pipeline = NULL;
	int damaged, ret = sf_pipeline_open(options, &pipeline, err);
	struct sf_error damage;

	if (ret)
		return ret;
	damaged = options->source->read(options->source, &pipeline->input, &damage);
	if (!damaged || (damaged == -EBADMSG && !pipeline->sink_failed))
		ret = sf_pipeline_finish(pipeline, damaged, err);
	if (!ret && damaged)
		*err = damage;
	return ret ?: damaged;
}
