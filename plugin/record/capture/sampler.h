/* SPDX-License-Identifier: LGPL-2.1 */
/* One planned event, opened: its program, and on each CPU its descriptors, ring and counts. */
#ifndef SF_CAPTURE_SAMPLER_H
#define SF_CAPTURE_SAMPLER_H

#include "files/spool/copy.h"
#include "record/capture/aux.h"
#include "record/capture/bpf-object.h"
#include "record/capture/code-maps.h"
#include "record/capture/drops.h"
#include "record/capture/ring.h"
#include "record/capture/target.h"

struct sf_sampler;

/* Sees each record of a ring that is not a sample. */
typedef void sf_watch_fn(void *context, int cpu, const struct perf_event_header *record);

/*
 * One event on one CPU. Software events share a prepared sample, so the id in one can be another
 * event's. A sample is therefore known by the ring that it came through, and where tracepoints
 * share one, by the type in its raw data.
 */
struct sf_channel {
	struct sf_sampler *sampler;
	int cpu;
	struct sf_channel
		*carrier; /* whose ring and stream it uses: its own, unless it shares them */
	struct sf_map
		members; /* of a shared ring: the channels that write to it, by tracepoint id */
	u64 shared_lost; /* of a shared ring: the sum over its LOST records */
	u64 shared_lost_read; /* the carrier's, when this channel's counts were last read */
	int owner;	      /* the event that the ring belongs to, or -1 */
	struct sf_ring ring;
	struct sf_aux_ring aux;
	SF_VEC(int)
	fds; /* one for each thread of the target, -1 if it was gone; or one for the CPU */
	SF_VEC(int) twins; /* unfiltered counting events, with SF_PATH_FTRACE */
	u64 ran_before;	   /* sf_channel_tasks_time() when the event was enabled */
	struct sf_stream *stream;
	struct sf_copy_writer copies;
	struct sf_readings readings;
	struct sf_readings retired; /* the counts of descriptors that died with their CPU */
	struct sf_drops written;
};

struct sf_sampler {
	const struct sf_plan *whole;
	const struct sf_event_plan *plan;
	const struct sf_target *target;
	const struct sf_sampler *leader; /* of its group, or NULL */
	const struct sf_sampler *first;	 /* of its group that has a ring; NULL if that is itself */
	const struct sf_sampler *side_band;
	struct perf_event_attr attr;
	struct sf_drops timed; /* what has been written of its time on the PMU */
	u64 timed_at;
	size_t ring_bytes;
	int cgroup;
	int task_event; /* makes the kernel call __perf_event_task_sched_in(); or -1 */
	struct sf_bpf bpf;
	SF_VEC(struct sf_bpf) more_bpf; /* for probes whose programs differ; these share its maps */
	const struct sf_code_maps *code_maps;
	int span_slots;			  /* the map of bpf/in-span.h, if the recording has spans */
	struct sf_cpu_counters *counters; /* by CPU; NULL without a program */
	SF_VEC(struct sf_channel) channels;
	bool enabled;
	bool evicted; /* it is pinned, and the kernel has given up on it */
	bool paused;  /* sf_sampler_account() leaves its rings to fill */
	sf_watch_fn *watch;
	void *watch_context;
};

/* Makes the channels, and opens nothing. All three arguments must outlive the sampler. */
void sf_sampler_init(struct sf_sampler *sampler, const struct sf_plan *whole,
		     const struct sf_event_plan *plan, const struct sf_target *target,
		     struct sf_backlog *backlog);
/* For tracepoints, before any is opened. @owner may be @sampler itself. */
void sf_sampler_share_rings(struct sf_sampler *sampler, struct sf_sampler *owner);
void sf_sampler_release(struct sf_sampler *sampler);

/* Loads sampler->bpf, which is open and has the maps of bpf/counters.h, with the event's filter. */
int sf_sampler_load(struct sf_sampler *sampler, int members_fd, struct sf_error *err);
void sf_sampler_unload(struct sf_sampler *sampler);

/* NULL if the event is not opened on @cpu. */
struct sf_channel *sf_sampler_channel(const struct sf_sampler *sampler, int cpu);

/* Opens what @channel lacks, which includes all that sf_channel_retire() has closed. */
int sf_channel_open(struct sf_channel *channel, struct sf_error *err);
/* For a CPU that has gone offline: keeps the counts of its per-CPU events, and closes them. */
void sf_channel_retire(struct sf_channel *channel);

/* Tells the program when the recording began, or with 0 that it is ending. */
void sf_sampler_set_start(struct sf_sampler *sampler, u64 start);
/* Leaves an event with enable_on_exec for the kernel to enable. */
void sf_sampler_enable(struct sf_sampler *sampler);
void sf_sampler_disable(struct sf_sampler *sampler);

void sf_channel_drain(struct sf_channel *channel);
/*
 * How long the target's tasks have run on the channel's CPU, if it has a hardware event for each
 * of them; else 0. The second makes that the time in which the event has wanted a counter.
 */
u64 sf_channel_tasks_time(const struct sf_channel *channel);
void sf_channel_read_tasks_time(struct sf_channel *channel);
/* Asks the kernel for the counts of all its descriptors. */
void sf_channel_read_counts(struct sf_channel *channel);

/*
 * Writes to @counts what has been filtered and lost since the last time. With @final the event must
 * be disabled, and @tasks is how many tasks the target has had.
 */
void sf_sampler_account(struct sf_sampler *sampler, struct sf_stream *counts, u64 time, bool final,
			u64 tasks);

/* What has been counted as lost so far. */
u64 sf_sampler_lost(const struct sf_sampler *sampler);

/* Adds up, by verdict, what the kernel rejected. */
void sf_sampler_rejections(const struct sf_sampler *sampler, u64 rejected[SF_VERDICTS]);

#endif
