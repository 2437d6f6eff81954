/* SPDX-License-Identifier: LGPL-2.1 */
/* The kernel's perf records, as a perf.data and a live ring both hold them. */
#ifndef SF_PERF_PARSE_H
#define SF_PERF_PARSE_H

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "model/session.h"

/* One record: its header's fields, and a cursor over what follows the header. */
struct sf_perf_record {
	u32 type;
	u16 misc;
	struct sf_cursor body;
};

/*
 * Sets @record's body member by member. Assigning a whole cursor goes through the stack in pieces
 * of another width, and the CPU stalls on that for longer than it takes to parse a sample.
 */
static inline void sf_perf_set_body(struct sf_perf_record *record, const void *data, size_t size,
				    u64 origin, bool swap)
{
	record->body.data = data;
	record->body.size = size;
	record->body.pos = 0;
	record->body.origin = origin;
	record->body.swap = swap;
	record->body.overrun = false;
}

/* Room for what a sample's view cannot borrow. One serves any number of samples in turn. */
struct sf_perf_scratch;

struct sf_perf_scratch *sf_perf_scratch_new(void);
void sf_perf_scratch_free(struct sf_perf_scratch *scratch);

/* SF_HAS_*: what samples of @attr can have, the names that a machine looks up included. */
u64 sf_perf_fields(const struct perf_event_attr *attr);

/* Whether 0 is an address in @attr's samples. For most events it stands for "none". */
bool sf_perf_zero_is_address(const struct perf_event_attr *attr);

/* The time of any record that @attr's event wrote, or 0 if it has none. */
u64 sf_perf_time(const struct perf_event_attr *attr, const struct sf_perf_record *raw);
/* The common_type in a tracepoint's sample that has no PERF_SAMPLE_READ; 0 if it is cut short. */
u16 sf_perf_tracepoint_id(const struct perf_event_attr *attr, const struct sf_perf_record *raw);

#define SF_PERF_NOBODY ((u32)-1)

/* What sample_id_all appends to a record other than a sample. */
struct sf_perf_trailer {
	u64 time; /* or 0 */
	u64 id;	  /* or 0 */
	u32 pid;  /* or SF_PERF_NOBODY, as the next two */
	u32 tid;
	u32 cpu;
};

struct sf_perf_trailer sf_perf_trailer(const struct perf_event_attr *attr,
				       const struct sf_perf_record *raw);

/*
 * Makes *@record, whatever it held, from a PERF_RECORD_SAMPLE of @event. data_src is decoded, and
 * an address that the hardware did not give is absent.
 */
int sf_perf_parse_sample(const struct perf_event_attr *attr, struct sf_event *event,
			 struct sf_perf_record *raw, struct sf_perf_scratch *scratch,
			 struct sf_record *record, struct sf_error *err);

/* Reads a callchain that lies inside another field. It holds until @scratch is next used. */
void sf_perf_parse_callchain(struct sf_cursor *cur, struct sf_perf_scratch *scratch,
			     struct sf_raw_stack *stack);

/* One event's count so far, as PERF_SAMPLE_READ gives it. */
struct sf_perf_counter {
	u64 value;
	u64 id; /* 0 without PERF_FORMAT_ID */
};

/* The counters of the last sample with PERF_SAMPLE_READ that was parsed with @scratch. */
size_t sf_perf_counters(const struct sf_perf_scratch *scratch,
			const struct sf_perf_counter **counters);

#endif
