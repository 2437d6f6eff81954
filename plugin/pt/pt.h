/* SPDX-License-Identifier: LGPL-2.1 */
/* The Intel PT decoder, as a perf.data and a live recording both drive it. */
#ifndef SF_PT_PT_H
#define SF_PT_PT_H

#include "model/stream.h"
#include "perf/parse.h"

/* One piece of an AUX stream. Its bytes are read from @fd only as they are decoded. */
struct sf_pt_buffer {
	int fd; /* stays open as long as the decoder */
	u64 file_offset;
	u64 size;
	u64 stream_offset;
	u64 reference; /* a TSC value from about the time it was written */
	u32 stream;
	u32 tid; /* or -1 */
	u32 cpu; /* or -1 */
};

struct sf_pt;

/*
 * @attr is the intel_pt event's, and @info the body of PERF_RECORD_AUXTRACE_INFO. Adds the events
 * that @letters ask for to @source's session, and reads code and tasks from its machine.
 */
int sf_pt_new(struct sf_source *source, const struct perf_event_attr *attr, struct sf_cursor *info,
	      const char *letters, struct sf_pt **result, struct sf_error *err);
void sf_pt_free(struct sf_pt *pt);

/* Buffers of one stream come in order, and before any sf_pt_run() that reaches into them. */
void sf_pt_add_buffer(struct sf_pt *pt, const struct sf_pt_buffer *buffer);

/* Passes to @sink, in time order, everything before @time; ~0ULL for all that is left. */
int sf_pt_run(struct sf_pt *pt, u64 time, struct sf_sink *sink, struct sf_error *err);

/*
 * Takes each record other than a sample, after sf_pt_run() up to its time: ITRACE_START, SWITCH,
 * SWITCH_CPU_WIDE, AUX and EXIT matter. @pid, @tid and @cpu are from its trailer, or -1.
 */
void sf_pt_side_band(struct sf_pt *pt, const struct sf_perf_record *raw, u32 pid, u32 tid, u32 cpu);

#endif
