// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/recorder.h"

#include <sys/random.h>
#include <sys/utsname.h>

#include "base/thread.h"
#include "files/spool/manifest.h"
#include "record/capture/describe.h"
#include "record/capture/instance.h"
#include "record/capture/objects.h"
#include "record/capture/offcpu.h"
#include "record/capture/probes.h"
#include "record/capture/synthesize.h"

#define for_each_sampler(sampler, recorder)                     \
	for (struct sf_sampler *sampler = (recorder)->samplers; \
	     sampler && sampler < (recorder)->samplers + (recorder)->nr_samplers; sampler++)

static struct sf_sampler *side_band(const struct sf_recorder *recorder)
{
	return &recorder->samplers[recorder->nr_samplers - 1];
}

static void describe_origin(struct sf_origin *origin, const struct sf_host *host)
{
	struct utsname names = { 0 };

	uname(&names);
	origin->hostname = sf_strdup(names.nodename);
	origin->kernel = sf_strdup(names.release);
	origin->arch = sf_strdup(names.machine);
	origin->cpuid = sf_event_cpuid();
	origin->clock = "mono";
	origin->nr_cpus = host->nr_cpus;
	origin->start = sf_now();
	if (getrandom(origin->id, sizeof(origin->id), GRND_INSECURE) != sizeof(origin->id))
		memcpy(origin->id, &origin->start, sizeof(origin->start));
}

static int open_spool(struct sf_recorder *recorder, struct sf_error *err)
{
	struct sf_outfile *output = recorder->output;
	sf_cleanup(sf_found_spools) struct sf_found_spools unfinished = { 0 };
	int ret = sf_spool_create(&recorder->spool, output, err);

	if (ret)
		return ret;
	if (!output->in_place)
		sf_spools_find(&unfinished, &output->at, output->at.name);
	if (unfinished.count)
		sf_note("%s holds a recording that was cut off; finish it with 'trace-cmd sample-filter recover', or remove it",
			unfinished.at[0].path);
	recorder->draft = (struct sf_location){ recorder->spool.dir, (char *)SF_DRAFT,
						recorder->spool.at.path };
	output->draft = &recorder->draft;
	return 0;
}

static int open_backlog(struct sf_recorder *recorder, struct sf_error *err)
{
	struct sf_plan *plan = recorder->plan;
	struct sf_spool *spool = recorder->output ? &recorder->spool : NULL;
	int ret = spool ? open_spool(recorder, err) : 0;

	if (ret)
		return ret;
	recorder->backlog = sf_backlog_new(spool, plan->aux.spec);
	recorder->counts = sf_backlog_add_stream(recorder->backlog, SF_SOURCE_COUNTS, SF_NO_CPU);
	recorder->control = sf_backlog_add_stream(recorder->backlog, SF_SOURCE_CONTROL, SF_NO_CPU);
	recorder->held = sf_held_new();
	sf_watch_init(&recorder->watch, plan, recorder->backlog, recorder->held);
	ret = sf_aux_describe(plan, recorder->backlog, err);
	if (ret)
		return ret;
	sf_out_init(&recorder->manifest, SF_OUT_MEMORY);
	sf_plan_describe(plan, &recorder->manifest);
	return spool ? sf_manifest_write(spool, &recorder->manifest, err) : 0;
}

static int load_programs(struct sf_recorder *recorder, struct sf_sampler *sampler,
			 struct sf_error *err)
{
	const struct sf_event_plan *plan = sampler->plan;

	if (plan->path == SF_PATH_OFFCPU)
		return sf_offcpu_open(sampler, recorder->follow.members, err);
	if (plan->path == SF_PATH_PROBE)
		return sf_probes_attach(sampler, recorder->follow.members, err);
	if (plan->path == SF_PATH_SPAN)
		return sf_probes_attach(sampler, recorder->follow.members, err) ?:
			       sf_span_reader_add(&recorder->spans, sampler, err);
	if (!sf_path_uses_bpf(plan->path))
		return 0;
	return sf_bpf_open_sample(&sampler->bpf, &plan->config, err) ?:
		       sf_sampler_load(sampler, recorder->follow.members, err);
}

static int open_samplers(struct sf_recorder *recorder, struct sf_error *err)
{
	const struct sf_plan *plan = recorder->plan;
	const struct sf_sampler *leader = NULL, *first = NULL;
	int ret = 0;

	recorder->samplers = sf_alloc(plan->events.count, sizeof(*recorder->samplers));
	sf_vec_for_each(event, &plan->events) {
		struct sf_sampler *sampler = &recorder->samplers[recorder->nr_samplers++];

		sf_sampler_init(sampler, plan, event, &recorder->target, recorder->backlog);
		sampler->code_maps = &recorder->code_maps;
		sampler->side_band = &recorder->samplers[plan->events.count - 1];
		sampler->span_slots = recorder->spans.slots;
		if (event->shares_ring)
			sf_sampler_share_rings(sampler, &recorder->samplers[event->ring]);
		sampler->leader = event->spec->group_member ? leader : NULL;
		leader = sampler->leader ?: sampler;
		sampler->first = sampler->leader ? first : NULL;
		first = event->spec->counts_only ? NULL : sampler->first ?: sampler;
		if (!sampler->channels.count)
			sf_warn("%s exists on none of the CPUs that -C names", event->spec->name);
		ret = load_programs(recorder, sampler, err);
		sf_vec_for_each(channel, &sampler->channels)
			ret = ret ?: sf_channel_open(channel, err);
		if (ret)
			return ret;
	}
	side_band(recorder)->watch = sf_watch_record;
	side_band(recorder)->watch_context = &recorder->watch;
	return 0;
}

/* Empties @records, as if they had come through a ring. */
static void pass_synthesized(struct sf_recorder *recorder, struct sf_stream *stream,
			     struct sf_out *records)
{
	for (size_t at = 0; at < records->len;) {
		const struct perf_event_header *record = (const void *)(records->data + at);

		sf_watch_record(&recorder->watch, SF_NO_CPU, record);
		sf_stream_write(stream, record, record->size);
		at += record->size;
	}
	records->len = 0;
}

/* Runs after the side-band event is enabled, so that no new task or mapping is missed. */
static void synthesize_existing(struct sf_recorder *recorder)
{
	const struct sf_event_plan *event = sf_plan_side_band(recorder->plan);
	struct sf_stream *stream =
		sf_backlog_add_stream(recorder->backlog, (int)event->event->index, SF_NO_CPU);
	/* Any process may come to be the user's, but only a child can join those of -p. */
	bool any = event->cpu_wide && !recorder->plan->options->pids;
	sf_cleanup(sf_ids_release) struct sf_ids all = { 0 };
	struct sf_out records = { .fd = SF_OUT_MEMORY };

	if (any)
		sf_proc_processes(&all);
	if (!recorder->target.is_command) {
		sf_vec_for_each(pid, any ? &all : &recorder->target.processes) {
			sf_watch_process(&recorder->watch, SF_NO_CPU, *pid, NULL, 0);
			sf_synthesize_process(&records, &event->attr, *pid);
			pass_synthesized(recorder, stream, &records);
		}
	}
	if (event->attr.cgroup)
		sf_synthesize_cgroups(&records, &event->attr);
	pass_synthesized(recorder, stream, &records);
	sf_out_release(&records);
}

int sf_recorder_open(struct sf_recorder *recorder, struct sf_plan *plan, struct sf_command *command,
		     struct sf_outfile *output, struct sf_error *err)
{
	int ret;

	*recorder = (struct sf_recorder){ .plan = plan, .command = command, .output = output };
	sf_instance_sweep();
	describe_origin(&plan->session.origin, plan->host);
	ret = sf_target_resolve(&recorder->target, plan, command->pid, err);
	if (ret)
		return ret;
	/* An event with an ftrace filter has a twin. */
	sf_raise_file_limit(2 * sf_plan_task_events(plan, recorder->target.threads.count));
	recorder->generations = sf_alloc(SF_MAX_CPUS, sizeof(*recorder->generations));
	sf_cpus_for_each(cpu, &recorder->plan->host->present)
		recorder->generations[cpu] = sf_cpu_generation(cpu);
	ret = open_backlog(recorder, err)						  ?:
		      sf_follow_open(&recorder->follow, plan, &recorder->target, err)	  ?:
		      sf_code_maps_open(&recorder->code_maps, plan, err)		  ?:
		      sf_span_reader_open(&recorder->spans, plan, recorder->backlog, err) ?:
		      open_samplers(recorder, err);
	if (!ret && plan->options->traces.count)
		ret = sf_ftrace_open(&recorder->ftrace, plan, &recorder->target, &recorder->follow,
				     recorder->backlog, err);
	if (ret)
		return ret;
	sf_sampler_enable(side_band(recorder));
	synthesize_existing(recorder);
	if (command->setuid && recorder->target.is_command)
		sf_watch_setuid(&recorder->watch, command->name);
	return 0;
}

static void add_control(struct sf_recorder *recorder, enum sf_note_type type, u64 time)
{
	sf_stream_note(recorder->control, (struct sf_note){ { type }, .time = time }, NULL, 0, NULL,
		       0);
}

static u64 now_of(const struct sf_recorder *recorder)
{
	return sf_aux_time(recorder->plan, sf_now());
}

int sf_recorder_start(struct sf_recorder *recorder, struct sf_error *err)
{
	u64 start = sf_now();
	int ret = 0;

	add_control(recorder, SF_NOTE_START, sf_aux_time(recorder->plan, start));
	sf_write_once(recorder->started, true);
	for_each_sampler(sampler, recorder) {
		sf_sampler_set_start(sampler, start);
		if (!ret && sampler->plan->path == SF_PATH_OFFCPU)
			ret = sf_offcpu_begin(sampler, err);
		sf_sampler_enable(sampler);
	}
	return ret || !recorder->ftrace ? ret : sf_ftrace_enable(recorder->ftrace, err);
}

static void account(struct sf_recorder *recorder, u64 now, bool final)
{
	const struct sf_record_options *options = recorder->plan->options;

	/* The side-band event first, since the other counts depend on its number of tasks. */
	for (size_t i = recorder->nr_samplers; i--;) {
		struct sf_sampler *sampler = &recorder->samplers[i];

		sampler->paused = recorder->paused && sampler != side_band(recorder);
		sf_sampler_account(sampler, recorder->counts, now, final,
				   recorder->target.threads.count + recorder->watch.forks +
					   sf_sampler_lost(side_band(recorder)));
	}
	sf_span_reader_count(&recorder->spans, recorder->counts, now,
			     final || options->overwrite || options->switches);
	if (recorder->ftrace && !recorder->paused)
		sf_ftrace_drain(recorder->ftrace);
	if (recorder->ftrace)
		sf_ftrace_account(recorder->ftrace, recorder->counts, now);
}

bool sf_recorder_check_backlog(struct sf_recorder *recorder)
{
	recorder->paused |= sf_backlog_waiting(recorder->backlog) > recorder->plan->rings.backlog;
	recorder->has_paused |= recorder->paused;
	return recorder->paused;
}

/*
 * A record gets its time a moment before it is in its ring, so the watermark is a round behind. The
 * side band pauses last, since its loss would spoil the names of later samples.
 */
void sf_recorder_tick(struct sf_recorder *recorder)
{
	u64 now = now_of(recorder), limit = recorder->plan->rings.backlog, watermark = 0;

	recorder->paused = false;
	if (!sf_recorder_check_backlog(recorder)) {
		watermark = recorder->drained;
		recorder->drained = sf_span_reader_hold(&recorder->spans, now,
							sf_backlog_total(recorder->backlog));
		recorder->drained = sf_max(recorder->drained, watermark);
	}
	if (sf_backlog_waiting(recorder->backlog) < limit + limit / 2) {
		account(recorder, now, false);
		sf_backlog_advance(recorder->backlog, watermark);
	}
	sf_backlog_tick(recorder->backlog);
}

static void reopen_cpu(struct sf_recorder *recorder, int cpu, bool online)
{
	struct sf_error err;

	for_each_sampler(sampler, recorder)
		sf_vec_for_each(channel, &sampler->channels)
			if (channel->cpu == cpu)
				sf_channel_retire(channel);
	if (!online)
		return;
	if (side_band(recorder)->plan->cpu_wide)
		sf_warn("CPU %d came online; what ran there in its first moments is not recorded or counted",
			cpu);
	for_each_sampler(sampler, recorder)
		sf_vec_for_each(channel, &sampler->channels)
			if (channel->cpu == cpu && sf_channel_open(channel, &err))
				sf_warn("CPU %d came online, but is not recorded: %s", cpu,
					err.text);
}

bool sf_recorder_follow_cpus(struct sf_recorder *recorder)
{
	bool changed = false;

	sf_cpus_for_each(cpu, &recorder->plan->host->present) {
		u64 generation = sf_cpu_generation(cpu);

		if (generation == recorder->generations[cpu])
			continue;
		recorder->generations[cpu] = generation;
		reopen_cpu(recorder, cpu, generation);
		changed = true;
	}
	return changed;
}

/* A failure here is no reason to give up all that was recorded. */
static void add_live_threads(struct sf_recorder *recorder, u64 snapshot)
{
	struct sf_error err;

	for_each_sampler(sampler, recorder) {
		struct sf_stream *stream = recorder->control;

		if (sampler->plan->path != SF_PATH_OFFCPU)
			continue;
		/* Each event needs its own stream, because a stream must be in time order. */
		if (!snapshot)
			stream = sf_backlog_add_stream(recorder->backlog, SF_SOURCE_LIVE_THREADS,
						       (int)sampler->plan->event->index);
		if (sf_offcpu_live_threads(sampler, stream, snapshot, &err))
			sf_warn("the waits that had not ended are missing: %s", err.text);
	}
}

void sf_recorder_switch(struct sf_recorder *recorder)
{
	sf_recorder_tick(recorder);
	add_control(recorder, SF_NOTE_SWITCH, now_of(recorder));
}

void sf_recorder_snapshot(struct sf_recorder *recorder)
{
	u64 now;

	sf_recorder_tick(recorder);
	now = now_of(recorder);
	add_control(recorder, SF_NOTE_SNAPSHOT, now);
	if (recorder->started)
		add_live_threads(recorder, now);
	sf_span_reader_cut(&recorder->spans, recorder->control, now);
	add_control(recorder, SF_NOTE_SNAPSHOT_END, now);
}

/* A task that did not fit the members map counts as a lost side-band record. */
static void count_unfollowed(struct sf_recorder *recorder)
{
	struct sf_drops change = { .lost = sf_follow_overflow(&recorder->follow) };
	struct sf_note note = { { SF_NOTE_COUNTS },
				side_band(recorder)->plan->event->index,
				.time = now_of(recorder) };

	if (!change.lost)
		return;
	sf_warn("%llu tasks were too many to follow, and are not recorded; use -a with a filter",
		change.lost);
	sf_stream_note(recorder->counts, note, &change, sizeof(change), NULL, 0);
}

void sf_recorder_stop(struct sf_recorder *recorder, bool whole)
{
	if (recorder->ftrace)
		sf_ftrace_disable(recorder->ftrace);
	for_each_sampler(sampler, recorder) {
		sf_sampler_disable(sampler);
		if (sf_path_is_hooked(sampler->plan->path))
			sf_sampler_set_start(sampler, 0);
	}
	add_control(recorder, SF_NOTE_STOP, now_of(recorder));
	add_live_threads(recorder, 0);
	sf_span_reader_cut(&recorder->spans, recorder->spans.stream, 0);
	if (recorder->spans.gave_up)
		sf_warn("some spans lasted too long to wait for; the filter judged their records, and span_duration describes them, by how long the spans had lasted by then");
	/* The programs stay loaded, so that their frames have names when the file is written. */
	for_each_sampler(sampler, recorder)
		if (!sampler->plan->probes)
			sf_bpf_detach(&sampler->bpf);
	count_unfollowed(recorder);
	recorder->paused = false;
	account(recorder, now_of(recorder), true);
	if (whole)
		add_control(recorder, SF_NOTE_END, now_of(recorder));
	sf_backlog_close(recorder->backlog);
	sf_write_once(recorder->started, false);
	sf_ftrace_free(sf_take(recorder->ftrace));
	sf_bpf_detach(&recorder->follow.bpf);
	sf_bpf_detach(&recorder->code_maps.hooks);
	/* Removing probes is slow, so it comes after the end's time has been taken. */
	for_each_sampler(sampler, recorder) {
		sf_bpf_detach(&sampler->bpf);
		sf_vec_for_each(bpf, &sampler->more_bpf)
			sf_bpf_detach(bpf);
	}
}

void sf_recorder_release(struct sf_recorder *recorder)
{
	sf_ftrace_free(recorder->ftrace);
	for_each_sampler(sampler, recorder)
		sf_sampler_release(sampler);
	free(recorder->samplers);
	free(recorder->generations);
	sf_span_reader_release(&recorder->spans);
	sf_watch_release(&recorder->watch);
	sf_follow_release(&recorder->follow);
	sf_code_maps_release(&recorder->code_maps);
	sf_backlog_free(recorder->backlog);
	sf_held_free(recorder->held);
	sf_out_release(&recorder->manifest);
	sf_spool_release(&recorder->spool);
	sf_target_release(&recorder->target);
}
