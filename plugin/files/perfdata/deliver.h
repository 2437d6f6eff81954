/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns the kernel's records, once they are in time order, into ours. */
#ifndef SF_PERFDATA_DELIVER_H
#define SF_PERFDATA_DELIVER_H

#include "files/perfdata/header.h"
#include "files/perfdata/order.h"
#include "model/stream.h"

/* The first place in a file that could not be read. */
struct sf_perf_damage {
	bool found;
	u64 offset;
	struct sf_error cause;
};

static inline void sf_perf_damage_note(struct sf_perf_damage *damage, u64 offset,
				       const struct sf_error *cause)
{
	if (!damage->found || offset < damage->offset)
		*damage = (struct sf_perf_damage){ true, offset, *cause };
}

/* Starts as zeros, but for the first group, which it borrows. */
struct sf_perf_delivery {
	struct sf_perf_header *header;
	struct sf_machine *machine;
	struct sf_perf_scratch *scratch;
	struct sf_sink *sink;
	struct sf_pt *pt; /* or NULL */

	struct sf_perf_damage damage;
	struct sf_map counters; /* the latest count of each id, under leader sampling */
	struct sf_map deferred; /* user stacks that are in the queue, by cookie */
	SF_VEC(u64) joined;
	u64 now;
	bool loss_totals; /* perf has told what each event lost in all */
	bool wait_sums;	  /* there were off-CPU samples that each stand for many waits */
};

void sf_perf_delivery_release(struct sf_perf_delivery *delivery);

/* @item's tag is its event's index. A record that is damaged is noted, and is no error. */
int sf_perf_deliver(struct sf_perf_delivery *delivery, struct sf_perf_queued *item,
		    struct sf_error *err);
/* After the last record: the rest of the Intel PT trace, and the counts that have no time. */
int sf_perf_deliver_rest(struct sf_perf_delivery *delivery, struct sf_error *err);

/* deferred.c: since Linux 6.19, a sample's user stack may follow it in a record of its own. */

#define SF_PERF_CALLCHAIN_DEFERRED 22

/* Takes such a record as it enters the queue, and lets go of it as it leaves. */
int sf_perf_deferred_hold(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw,
			  struct sf_error *err);
void sf_perf_deferred_drop(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw);
/* Completes @stack if it refers to such a record, or else marks it as cut short. */
void sf_perf_deferred_join(struct sf_perf_delivery *delivery, struct sf_raw_stack *stack);

/* losses.c: LOST, LOST_SAMPLES and THROTTLE. It ignores other types. */
int sf_perf_deliver_loss(struct sf_perf_delivery *delivery, struct sf_perf_event *writer,
			 struct sf_perf_record *raw, struct sf_error *err);
int sf_perf_deliver_loss_totals(struct sf_perf_delivery *delivery, struct sf_error *err);

#endif
