/* SPDX-License-Identifier: LGPL-2.1 */
/* Everything that a live recording holds open. */
#ifndef SF_CAPTURE_RECORDER_H
#define SF_CAPTURE_RECORDER_H

#include "record/capture/command.h"
#include "record/capture/ftrace.h"
#include "record/capture/trigger.h"
#include "record/capture/watch.h"

struct sf_recorder;

/* Writes the output file from @spool: the recorder's own, or a copy of its history. */
typedef int sf_recorder_finish_fn(const struct sf_recorder *recorder, const struct sf_spool *spool,
				  struct sf_error *err);

struct sf_recorder {
	struct sf_plan *plan;
	struct sf_command *command;
	struct sf_outfile *output;
	struct sf_target target;
	struct sf_spool spool;
	struct sf_stream *counts;
	struct sf_follow follow;
	struct sf_watch watch;
	struct sf_sampler *samplers; /* by event index, so the last is the side-band event's */
	size_t nr_samplers;
	struct sf_ftrace *ftrace;   /* or NULL */
	struct sf_trigger *trigger; /* or NULL */
	u64 *generations;	    /* by CPU */
	bool started;
};

/* Opens all that @plan asks for, and starts only the side-band event. Release it after a failure
 * too. */
int sf_recorder_open(struct sf_recorder *recorder, struct sf_plan *plan, struct sf_command *command,
		     struct sf_outfile *output, struct sf_error *err);
void sf_recorder_release(struct sf_recorder *recorder);

int sf_recorder_start(struct sf_recorder *recorder, struct sf_error *err);

/* Drains everything and writes the counts so far. */
void sf_recorder_account(struct sf_recorder *recorder);

/* With a trigger: drains everything, and tests what has come. */
void sf_recorder_run_trigger(struct sf_recorder *recorder);

/* Follows CPUs that have gone or come. Returns whether any has, and so descriptors have changed. */
bool sf_recorder_follow_cpus(struct sf_recorder *recorder);

/* Stops the events, drains them, and writes the final counts. */
void sf_recorder_stop(struct sf_recorder *recorder);

/* Writes to @spool the waits that have not ended, and each thread's times. */
void sf_recorder_add_live_threads(struct sf_recorder *recorder, struct sf_spool *spool);

/* Runs the recording from its start to its file. Returns the exit status, or a negative errno. */
int sf_recorder_run(struct sf_recorder *recorder, sf_recorder_finish_fn *finish,
		    struct sf_error *err);

#endif
