/* SPDX-License-Identifier: LGPL-2.1 */
/* The exporter behind every format that is a sum of stacks: folded, flamegraph and pprof. */
#ifndef SF_EXPORT_STACKS_H
#define SF_EXPORT_STACKS_H

#include "output/aggregate/chains.h"
#include "output/aggregate/idle.h"
#include "output/aggregate/outline.h"
#include "output/export/export.h"
#include "output/export/file.h"

/* No more steps of time than this are told apart. */
#define SF_STACK_STEPS 400

/* What a sum had in one step. */
struct sf_stack_step {
	u64 step; /* it starts at this many steps of elapsed time */
	u64 samples;
	u64 weight;
};

/* The sum of the records that have one event, one comm and one stack. */
struct sf_stack_sum {
	const struct sf_chain *chain;
	u32 series;
	u32 thread; /* the pseudo frame that is named after the comm */
	u64 samples;
	u64 weight;
	u64 base_samples; /* with --diff */
	u64 base_weight;
	SF_VEC(struct sf_stack_step) steps; /* for a page; one step may come several times */
};

/* One event, over all inputs. */
struct sf_series {
	u32 index;
	char *name; /* unique: a second event of one name in one input has " #2" after it */
	char *unit;
	enum sf_kind kind;
	struct sf_counts counts;
	bool cut;				/* one of its inputs was cut off */
	SF_VEC(const struct sf_name *) filters; /* each that an input had; "none" for none */
	size_t input;				/* the last input with it, from 1 */
	u64 weight;
	u64 base_weight;
	char *base_about; /* with --diff, sf_series_describe() of the base, if that has the event */
	struct sf_idle idle;
	SF_VEC(struct sf_stack_sum *) sums;
};

struct sf_stacks;

typedef int sf_stacks_write_fn(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err);

struct sf_stacks_format {
	enum sf_grain grain;
	sf_stacks_write_fn *write;
	bool gzip;
	/* It is for people: it has times and wakers, but no idle threads and no scheduler. */
	bool is_page;
};

struct sf_stacks {
	struct sf_exporter exporter;
	const struct sf_export_options *options;
	struct sf_session store; /* the names and frames of all inputs */
	struct sf_chains chains;
	SF_VEC(struct sf_series *) series; /* when it is written, only those with records */
	SF_VEC(char *) sources;		   /* a line on each input */
	u64 duration;			   /* of the inputs whose end is known */
	u32 truncated;			   /* the frame that stands for the lost end of a stack */
	const struct sf_name *thread_dso;  /* the dso of the frames that stand for threads */
	const struct sf_name *waker_dso;   /* and of those that a waker's stack stands on */
	u64 step;			   /* in nanoseconds; 0 if times are not kept */
	u64 first;			   /* the elapsed times that the records cover */
	u64 last;

	struct sf_export_file target;
	struct sf_stacks_format format;
	struct sf_outline base;
	struct sf_outline now;
	struct sf_map index;
	/* The state of the current input. */
	struct sf_sink sink;
	struct sf_session *session;
	SF_VEC(struct sf_series *) by_event;
	char comm[SF_COMM_LEN];
	u32 comm_frame;
	u64 last_time;
	SF_VEC(const struct sf_frame *) joined; /* a waker's stack and a wait's */
};

int sf_stacks_create(const struct sf_export_options *options, struct sf_stacks_format format,
		     struct sf_exporter **exporter, struct sf_error *err);

/* A sum's path is the comm, then [truncated] if it applies, then the frames, outermost first. */
static inline u32 sf_path_length(const struct sf_stack_sum *sum)
{
	return 1 + sum->chain->truncated + sum->chain->depth;
}

static inline u32 sf_path_frame(const struct sf_stacks *stacks, const struct sf_stack_sum *sum,
				u32 step)
{
	if (step > sum->chain->truncated)
		return sum->chain->frames[sf_path_length(sum) - 1 - step];
	return step ? stacks->truncated : sum->thread;
}

/* By frame id: the label, and its rank in strcmp() order. Equal labels have equal ranks. */
struct sf_labels {
	const struct sf_name **names;
	u32 *ranks;
};

static inline void sf_labels_release(struct sf_labels *labels)
{
	free(labels->names);
	free(labels->ranks);
}

/* Labels the frames, and sorts every series by path. The caller releases the labels. */
struct sf_labels sf_stacks_sort(struct sf_stacks *stacks);
/* The length of the common prefix of two paths, compared by label. */
u32 sf_paths_shared(const struct sf_stacks *stacks, const struct sf_labels *labels,
		    const struct sf_stack_sum *a, const struct sf_stack_sum *b);

/* @text escaped as by sf_out_text(), for the caller to free. */
char *sf_visible(const char *text);
/* Such as "kept 10 of 40 samples (25.00%), ...; filter: none". The caller frees it. */
char *sf_series_describe(const struct sf_series *series);

#endif
