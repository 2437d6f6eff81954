/* SPDX-License-Identifier: LGPL-2.1 */
/* Everything that a live recording holds open. */
#ifndef SF_RECORD_CAPTURE_RECORDER_H
#define SF_RECORD_CAPTURE_RECORDER_H

#include "record/capture/command.h"
#include "record/capture/consumer.h"
#include "record/capture/ftrace.h"
#include "record/capture/spans.h"
#include "record/capture/watch.h"

struct sf_recorder {
	struct sf_plan *plan;
	struct sf_command *command;
	struct sf_outfile *output; /* NULL if no file is written, and then there is no spool */
	struct sf_target target;
	struct sf_spool spool;
	struct sf_location draft;
	struct sf_out manifest;
	struct sf_backlog *backlog;
	struct sf_held *held;
	struct sf_stream *counts;
	struct sf_stream *control;
	struct sf_follow follow;
	struct sf_code_maps code_maps;
	struct sf_span_reader spans;
	struct sf_watch watch;
	struct sf_sampler *samplers; /* by event index, so the last is the side-band event's */
	size_t nr_samplers;
	struct sf_ftrace *ftrace; /* or NULL */
	u64 *generations;	  /* by CPU */
	u64 drained;		  /* no record or span before this time is still in the kernel */
	bool paused;		  /* the backlog is full, and the rings are left to fill */
	bool has_paused;
	bool started;
};

/*
 * Opens all that @plan asks for, and starts only the side-band event. Release it after a failure
 * too.
 */
int sf_recorder_open(struct sf_recorder *recorder, struct sf_plan *plan, struct sf_command *command,
		     struct sf_outfile *output, struct sf_error *err);
void sf_recorder_release(struct sf_recorder *recorder);

int sf_recorder_start(struct sf_recorder *recorder, struct sf_error *err);

/* Sets paused if the backlog is full, and returns it. Only a tick ends a pause. */
bool sf_recorder_check_backlog(struct sf_recorder *recorder);
/* Drains everything that there is room for, writes the counts so far, and passes both on. */
void sf_recorder_tick(struct sf_recorder *recorder);

/* Follows CPUs that have gone or come. Returns whether any has, and so descriptors have changed. */
bool sf_recorder_follow_cpus(struct sf_recorder *recorder);

/* These ask the worker for a file with all that has happened until now. */
void sf_recorder_switch(struct sf_recorder *recorder);
void sf_recorder_snapshot(struct sf_recorder *recorder);

/*
 * Stops the events, drains them, and closes the backlog. Unless @whole, the recording is cut off.
 */
void sf_recorder_stop(struct sf_recorder *recorder, bool whole);

/* Runs the recording from its start to its file. Returns the exit status, or a negative errno. */
int sf_recorder_run(struct sf_recorder *recorder, struct sf_consumer *consumer,
		    struct sf_error *err);

#endif
