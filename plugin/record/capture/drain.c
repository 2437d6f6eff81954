// SPDX-License-Identifier: LGPL-2.1
/* Reading a sampler: its rings into the backlog, and its counts into notes there. */
#include "record/capture/sampler.h"

#include <sys/ioctl.h>

/* Reading an event interrupts its CPU, so with more than this many it waits for the end. */
#define MAX_LIVE_READS 64

struct lost_record {
	struct perf_event_header header;
	u64 id;
	u64 lost;
};

static void count_shared(struct sf_channel *carrier, const struct perf_event_header *record)
{
	struct sf_perf_record view = sf_perf_view(record);
	struct sf_channel *member;

	if (record->type == PERF_RECORD_LOST)
		carrier->shared_lost += ((const struct lost_record *)record)->lost;
	if (record->type != PERF_RECORD_SAMPLE)
		return;
	member = sf_map_get(&carrier->members,
			    sf_perf_tracepoint_id(&carrier->sampler->plan->layout, &view));
	(member ?: carrier)->readings.seen++;
}

static void count_record(struct sf_channel *channel, const struct perf_event_header *record)
{
	const struct sf_sampler *sampler = channel->sampler;
	struct sf_readings *readings = &channel->readings;

	if (sampler->plan->shares_ring)
		count_shared(channel, record);
	else if (record->type == PERF_RECORD_SAMPLE)
		readings->seen += sampler->plan->path != SF_PATH_PASS || !sf_is_message(record);
	else if (record->type == PERF_RECORD_LOST)
		readings->lost_records += ((const struct lost_record *)record)->lost;
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		readings->lost_samples += *(const u64 *)(record + 1);
	else if (record->type == PERF_RECORD_THROTTLE)
		readings->throttles++;
	else if (record->type == PERF_RECORD_AUX)
		sf_aux_ring_note(&channel->aux, record);
	else if (sampler->watch)
		sampler->watch(sampler->watch_context, channel->cpu, record);
}

/*
 * The size of what precedes the copy of a stack in each of the event's samples, or 0 for no copy.
 */
static size_t head_size(const struct sf_sampler *sampler)
{
	const struct sf_event_plan *plan = sampler->plan;

	if (!plan->copies_stack || plan->path == SF_PATH_PASS)
		return 0;
	if (plan->path != SF_PATH_OFFCPU)
		return sizeof(u32) + __builtin_popcount(plan->config.words) * sizeof(u64);
	return sizeof(struct sf_wait_event) +
	       (sampler->whole->options->waker_stack ? sizeof(struct sf_bpf_stack) : 0);
}

static void take_records(void *context, const u8 *records, size_t len)
{
	struct sf_channel *channel = context;
	const struct sf_event_plan *plan = channel->sampler->plan;
	bool dumps = plan->graph == SF_CALL_GRAPH_WHOLE && plan->attr.sample_stack_user &&
		     !sf_path_uses_bpf(plan->path);
	size_t head = head_size(channel->sampler);

	for (size_t at = 0; at < len;) {
		const struct perf_event_header *record = (const void *)(records + at);

		count_record(channel, record);
		if (head)
			sf_copy_write(&channel->copies, channel->stream, record, head);
		else if (dumps)
			sf_copy_write_dump(&channel->copies, channel->stream, record, &plan->attr);
		at += record->size;
	}
	if (!head && !dumps)
		sf_stream_write(channel->stream, records, len);
}

void sf_channel_drain(struct sf_channel *channel)
{
	sf_ring_drain(&channel->carrier->ring, take_records, channel->carrier);
	if (sf_aux_ring_drain(&channel->aux) && channel->sampler->enabled)
		sf_vec_for_each(fd, &channel->fds)
			if (*fd >= 0)
				ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* What read() gives for one descriptor, or the sum over several. */
struct sums {
	u64 count;
	u64 enabled;
	u64 running;
	u64 lost;
	bool evicted;
};

static struct sums read_all(const struct sf_sampler *sampler, const int *fds, size_t count)
{
	bool timed = sampler->attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct sums sums = { 0 };

	for (size_t i = 0; i < count; i++) {
		u64 values[4] = { 0 };

		/* A pinned event that has found no counter is at its end of file. */
		sums.evicted |= fds[i] >= 0 && !read(fds[i], values, sizeof(values));
		sums.count += values[0];
		sums.enabled += timed ? values[1] : 0;
		sums.running += values[2];
		sums.lost += values[timed ? 3 : 1];
	}
	return sums;
}

/*
 * A task's event has no use for its own enabled time. That goes on while the task is on other CPUs,
 * and a child may exit without adding it. The side band runs whenever the task does.
 */
u64 sf_channel_tasks_time(const struct sf_channel *channel)
{
	const struct sf_sampler *sampler = channel->sampler, *side_band = sampler->side_band;
	const struct sf_channel *clock = sf_sampler_channel(side_band, channel->cpu);

	if (!sf_event_takes_counter(sampler->plan->spec) || sampler->plan->cpu_wide ||
	    side_band->plan->cpu_wide)
		return 0;
	return read_all(side_band, clock->fds.at, clock->fds.count).running;
}

void sf_channel_read_tasks_time(struct sf_channel *channel)
{
	if (channel->sampler->enabled && !channel->sampler->plan->cpu_wide)
		channel->readings.enabled = sf_channel_tasks_time(channel) - channel->ran_before;
}

void sf_channel_read_counts(struct sf_channel *channel)
{
	const struct sf_readings *retired = &channel->retired;
	struct sf_readings *readings = &channel->readings;
	struct sf_sampler *sampler = channel->sampler;
	struct sums twins, own;

	/* The event last: what happens meanwhile then makes "filtered" and "off_pmu" err low. */
	sf_channel_read_tasks_time(channel);
	twins = read_all(sampler, channel->twins.at, channel->twins.count);
	own = read_all(sampler, channel->fds.at, channel->fds.count);
	channel->shared_lost_read = channel->carrier->shared_lost;
	readings->twin_lead_before = (s64)(readings->twin_count - readings->count);
	readings->count = retired->count + own.count;
	readings->twin_count = retired->twin_count + twins.count;
	readings->format_lost = retired->format_lost + own.lost + twins.lost;
	if (sampler->plan->cpu_wide)
		readings->enabled = retired->enabled + own.enabled;
	readings->running = retired->running + own.running;
	if (own.evicted && !sampler->evicted)
		sf_warn("%s is pinned, and stopped for good when the PMU had no counter for it; drop the D",
			sampler->plan->spec->name);
	sampler->evicted |= own.evicted;
}

static void read_program(struct sf_readings *readings,
			 const volatile struct sf_cpu_counters *counters)
{
	readings->kept = counters->verdicts[SF_KEEP];
	readings->rejected = 0;
	for (size_t verdict = SF_KEEP + 1; verdict < SF_VERDICTS; verdict++)
		readings->rejected += counters->verdicts[verdict];
	readings->failed = counters->failed;
	readings->foreign = counters->foreign;
	readings->rejected_duration = counters->filtered_duration;
}

/* Only read() tells what ftrace's filter dropped, and whose samples a shared ring lost. */
static bool has_news(const struct sf_channel *channel)
{
	return channel->fds.count <= MAX_LIVE_READS &&
	       (channel->twins.count || channel->shared_lost_read != channel->carrier->shared_lost);
}

/* Time on the PMU is read before the end only for a file or a table that may come before it. */
static bool is_timing_due(const struct sf_sampler *sampler, u64 time)
{
	const struct sf_record_options *options = sampler->whole->options;

	return sf_event_takes_counter(sampler->plan->spec) &&
	       (options->switches || options->overwrite || options->view) &&
	       sampler->target->threads.count <= MAX_LIVE_READS &&
	       time >= sampler->timed_at + NSEC_PER_SEC;
}

static struct sf_drops time_on_pmu(const struct sf_sampler *sampler)
{
	u64 enabled = 0, running = 0;

	sf_vec_for_each(channel, &sampler->channels) {
		enabled += channel->readings.enabled;
		running += channel->readings.running;
	}
	return (struct sf_drops){ .enabled = enabled,
				  .off_pmu = enabled - sf_min(running, enabled) };
}

static void note_change(const struct sf_channel *channel, struct sf_stream *counts, u64 time,
			struct sf_drops *written, struct sf_drops now)
{
	const struct sf_event_plan *plan = channel->sampler->plan;
	struct sf_note note = {
		{ SF_NOTE_COUNTS }, plan->event->index, channel->cpu, .time = time
	};
	struct sf_drops change;

	if (!plan->spec->counts_only && sf_drops_advance(written, &now, &change))
		sf_stream_note(counts, note, &change, sizeof(change), NULL, 0);
}

void sf_sampler_account(struct sf_sampler *sampler, struct sf_stream *counts, u64 time, bool final,
			u64 tasks)
{
	const struct sf_event_plan *plan = sampler->plan;
	bool reads_all = final || is_timing_due(sampler, time);

	sf_vec_for_each(channel, &sampler->channels) {
		struct sf_channel *first = sf_sampler_channel(sampler->first, channel->cpu);
		struct sf_readings *readings = &channel->readings;

		if (reads_all || has_news(channel))
			sf_channel_read_counts(channel);
		if (sampler->counters)
			read_program(readings, &sampler->counters[channel->cpu]);
		if (!sampler->paused)
			sf_channel_drain(channel);
		readings->final = final;
		readings->instances = plan->cpu_wide ? channel->retired.instances + 1 : tasks;
		if (first && plan->throttled_with_group && !sampler->paused) {
			sf_channel_drain(first);
			readings->throttles = first->readings.throttles;
		}
		note_change(channel, counts, time, &channel->written,
			    sf_drops_count(plan, readings));
	}
	if (reads_all && sampler->channels.count) {
		note_change(sampler->channels.at, counts, time, &sampler->timed,
			    time_on_pmu(sampler));
		sampler->timed_at = time;
	}
}

u64 sf_sampler_lost(const struct sf_sampler *sampler)
{
	u64 lost = 0;

	sf_vec_for_each(channel, &sampler->channels)
		lost += channel->written.lost + channel->written.estimated;
	return lost;
}

void sf_sampler_rejections(const struct sf_sampler *sampler, u64 rejected[SF_VERDICTS])
{
	const struct sf_event_plan *plan = sampler->plan;

	sf_vec_for_each(channel, &sampler->channels) {
		for (size_t verdict = SF_KEEP + 1; sampler->counters && verdict < SF_VERDICTS;
		     verdict++)
			rejected[verdict] += sampler->counters[channel->cpu].verdicts[verdict];
		/* ftrace does not say which term rejected, so that is known only if it had one. */
		if (plan->path == SF_PATH_FTRACE && __builtin_popcountll(plan->kernel_terms) == 1)
			rejected[SF_REJECT(
				sf_min(__builtin_ctzll(plan->kernel_terms), SF_MAX_TERMS - 1),
				0)] += channel->written.filtered;
	}
}
