/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* What a probe's program is to do when it is hit, and the table of the spans that are open. */
#ifndef SF_PROBE_H
#define SF_PROBE_H

#include "values.h"

enum sf_fetch_from {
	SF_FETCH_NONE,
	SF_FETCH_CONTEXT, /* a register, or a tracepoint's field */
	SF_FETCH_MEMORY,  /* at base + index * scale + offset */
	SF_FETCH_CONSTANT,
};

/* Where a value is. @base and @index are offsets in the program's context. */
struct sf_fetch {
	__s64 offset; /* or the constant */
	__u16 base;
	__u16 index;
	__u8 scale; /* 0 for no index */
	__u8 from;
	__u8 size;
	__u8 is_signed;
};

/* Each different one gets a program of its own, so it must have no padding. */
struct sf_probe_config {
	struct sf_fetch args[SF_MAX_ARGS];
	struct sf_fetch retval;
	/* Where a jump goes. It ends no span if that is within so many bytes of the probe. */
	struct sf_fetch target;
	__u32 before;
	__u32 after;
	__u8 starts; /* a span; a probe that neither starts nor ends one gives a sample */
	__u8 ends;
	__u8 in_user;
	__u8 of_call;	  /* the stack pointer pairs an end with its start */
	__u8 in_function; /* this end is not in one that the span's function jumps to */
	__u8 jumps_away;  /* to code that has no probes, so the true end is not seen */
	__u8 loops;	  /* the function jumps back to its start */
	__u8 on_return;	  /* a return probe, which fires when the return address has been popped */
	__u8 may_unwind;  /* an exception or a longjmp may leave the call */
	__u8 pad[7];
};

#define SF_SPAN_DEPTH 16

struct sf_open_span {
	__u64 start;
	__u64 sp;	      /* 0 for a span that starts in the kernel */
	__u64 return_address; /* that lay there, for a call on x86; else 0 */
	__u64 has;
	__u64 args[SF_MAX_ARGS];
};

/* One thread's spans of one event, outermost first. */
struct sf_thread_spans {
	__u32 depth;
	__u32 slot;	  /* in which they are counted */
	__u64 too_deep;	  /* so many more have started, and found no room */
	__u64 highest_sp; /* of the probes that it has hit */
	struct sf_open_span open[SF_SPAN_DEPTH];
};

/* What the iterator reports of each thread that has a span open. */
struct sf_spans_report {
	struct sf_values task;
	struct sf_thread_spans spans;
};

/* A stack pointer that is further above a span's than this is in another stack. */
#define SF_SAME_STACK (8 * 1024 * 1024ULL)

/*
 * The open spans of all events are counted by thread id, in so many cache lines. Threads that
 * share one only send more samples for the worker to judge.
 */
#define SF_SPAN_SLOTS 4096U

struct sf_span_slot {
	__u64 open;
	__u64 sp; /* at the start of the innermost call, or 0 */
	__u64 ip; /* of the probe at the latest call's start */
	__u64 pad[5];
};

#endif
