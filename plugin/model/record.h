/* SPDX-License-Identifier: LGPL-2.1 */
/* The one record type that every source makes and every sink takes. */
#ifndef SF_MODEL_RECORD_H
#define SF_MODEL_RECORD_H

#include "base/util.h"
#include "values.h"

/*
 * A string that its session holds once: equal text means an equal pointer. @id counts from 0, so
 * that work on a name (escaping, matching) can be done once and kept in an array.
 */
struct sf_name {
	u32 id;
	u32 len;
	char text[]; /* any bytes but zero, then a zero */
};

/* A call that the compiler inlined at an address. */
struct sf_inline {
	const struct sf_name *sym;
	const struct sf_name *file; /* where in sym the address is; NULL if unknown */
	u32 line;
	u32 first_line; /* where sym is defined; 0 if unknown */
};

/* A place in code, held once by its session. @id counts from 0. Unknown names are NULL. */
struct sf_frame {
	u32 id;
	bool kernel;
	u64 ip;
	u64 offset; /* of ip from the start of sym, or of label */
	const struct sf_name *sym;
	/* Without a sym: where the unwind table starts its function, as "[cc1+0x8a3f20]". */
	const struct sf_name *label;
	const struct sf_name *aliases; /* its other names, one on each line */
	const struct sf_name *dso;     /* a path, or a name in brackets such as [kernel.kallsyms] */
	const struct sf_name
		*file; /* where in sym the address, or the outermost inlined call, is */
	u32 line;
	u32 first_line;
	u32 nr_inlines;
	const struct sf_inline *inlines; /* innermost first */
	/* The part of dso that was mapped, as model/text-map.h spells it; NULL if that is no file.
	 */
	const struct sf_name *text_map;
	u64 file_offset; /* with text_map: of ip, or in a caller of the call's last byte */
	/* Not 0 if generated code may yet get a name, or another; ip and this then identify it. */
	u32 unnamed_in;
};

/* Why a stack ends before its outermost frame. The numbers are in users' files. */
enum sf_truncation {
	SF_WHOLE = 0,
	SF_TRUNCATED_UNKNOWN = 1,
	SF_TRUNCATED_COPY = 2,
	SF_TRUNCATED_FRAME_POINTER = 3,
	SF_TRUNCATED_MAX_STACK = 4,
	SF_TRUNCATED_UNWIND_TABLE = 5,
	SF_TRUNCATED_UNREADABLE = 6,
	SF_TRUNCATED_MAPPING = 7,
	SF_TRUNCATED_OTHER_STACK = 8,
	SF_TRUNCATIONS,
};

struct sf_stack {
	const struct sf_frame *const *frames; /* innermost first, the record's own frame included */
	u32 depth;
	u8 truncated; /* enum sf_truncation */
};

/* The callers in a whole user stack, which another thread has unwound. */
struct sf_unwound {
	u64 stamp; /* of the process, as it was then; 0 if that thread gave up */
	const struct sf_frame **callers;
	u32 depth;
	bool lines;
};

/*
 * What frame pointers led to past the end of a stack's copy. Each record is a saved frame pointer,
 * which is the next one's address, and a return address. The stack above the last one follows them.
 */
struct sf_frame_records {
	const u8 *bytes;
	u64 first; /* its address */
	u32 count;
	u32 tail_size;
};

/* A stack as the kernel gave it, before sf_machine_resolve() makes frames of it. */
struct sf_raw_stack {
	const u64 *ips; /* in this machine's byte order, with perf's PERF_CONTEXT_* markers */
	u32 nr_ips;
	u32 max_ips;	 /* the depth at which the kernel stops; 0 if unknown */
	u64 regs_mask;	 /* which of perf's user registers @regs holds */
	const u64 *regs; /* in this machine's byte order */
	const u8 *user;	 /* the user stack, from its stack pointer up */
	u64 user_size;
	const u8 *outer; /* holds the last @outer_size of those bytes, a multiple of 8, instead */
	u64 outer_size;
	u32 regs_abi;	/* PERF_SAMPLE_REGS_ABI_* */
	bool has_holes; /* @user has zeros in place of pages that could not be read */
	u8 truncated;	/* enum sf_truncation, if the source knows that the stack lacks a part */
	const struct sf_frame_records *records; /* or NULL */
	const struct sf_unwound *unwound;	/* or NULL */
};

/* model/tables.h describes each. The order means nothing. */
enum sf_kind {
	SF_KIND_SAMPLE,
	SF_KIND_OFFCPU,
	SF_KIND_TRACE,
	SF_KIND_EVT,
	SF_KIND_IFLAG,
	SF_KIND_BRANCH,
	SF_KIND_PTWRITE,
	SF_KIND_POWER,
	SF_KIND_GAP,
	SF_KIND_TALLY,
	SF_KIND_THREAD,
	SF_KIND_SPAN, /* it starts at v.time - v.duration */
	SF_KIND_HISTOGRAM,
	SF_KINDS,
};

#define SF_MAX_LISTED 54

struct sf_field_list {
	u8 count;
	u8 at[SF_MAX_LISTED]; /* enum sf_field_id */
};

struct sf_kind_info {
	const char *name;
	u8 id; /* its event id in trace.dat, from 1 to 63 */
	/* A filter applies to it, and it counts as kept. The other kinds hold counts themselves. */
	bool data;
	struct sf_field_list fixed;   /* what follows the head in trace.dat */
	struct sf_field_list json;    /* its own keys */
	const char *table;	      /* in SQL; NULL if it has no rows */
	u8 schema;		      /* the version that added the table, if not the first */
	struct sf_field_list columns; /* after id, recording_id and event_id */
};

extern const struct sf_kind_info *const sf_kinds;

/* Bit n stands for the nth of SF_FLAG_LETTERS, which are perf's. */
#define SF_FLAG_LETTERS "bcrosyiABExghDt"
enum sf_flag {
	SF_FLAG_BRANCH = 1 << 0,
	SF_FLAG_CALL = 1 << 1,
	SF_FLAG_RETURN = 1 << 2,
	SF_FLAG_CONDITIONAL = 1 << 3,
	SF_FLAG_SYSCALL = 1 << 4,
	SF_FLAG_ASYNC = 1 << 5,
	SF_FLAG_INTERRUPT = 1 << 6,
	SF_FLAG_TX_ABORT = 1 << 7,
	SF_FLAG_TRACE_BEGIN = 1 << 8,
	SF_FLAG_TRACE_END = 1 << 9,
	SF_FLAG_IN_TX = 1 << 10,
	SF_FLAG_VMENTRY = 1 << 11,
	SF_FLAG_VMEXIT = 1 << 12,
	SF_FLAG_INTR_DISABLED = 1 << 13,
	SF_FLAG_INTR_TOGGLED = 1 << 14,
};

/* The name of a waker that is an interrupt. */
#define SF_INTERRUPT "<interrupt>"

/* A wait starts at v.time - v.duration. Its last v.runnable nanoseconds were spent runnable. */
struct sf_wait {
	struct {
		u32 pid;
		u32 tid;
		char comm[SF_COMM_LEN];
		bool interrupt; /* an interrupt woke it, while the task above happened to run */
		struct sf_stack stack;
		struct sf_raw_stack raw_stack;
	} waker; /* with SF_HAS_WAKER */
};

#define SF_MAX_EVDS 64

struct sf_evd {
	u64 payload;
	u8 type;
};

/* The numbers of these two are in users' files. */
enum sf_power_type {
	SF_POWER_CBR = 0,
	SF_POWER_MWAIT = 1,
	SF_POWER_PWRE = 2,
	SF_POWER_EXSTOP = 3,
	SF_POWER_PWRX = 4,
	SF_POWER_PSB = 5,
};

enum sf_gap_reason {
	SF_GAP_LOST = 0,
	SF_GAP_THROTTLED = 1,
	SF_GAP_OVERFLOW = 2,
	SF_GAP_DECODE_ERROR = 3,
	SF_GAP_REASONS, /* a file from a later version may have more */
};

struct sf_gap {
	enum sf_gap_reason reason;
	u64 count;		      /* of records lost or times throttled; 0 if unknown */
	bool estimate;		      /* count is not exact */
	const struct sf_name *detail; /* the cause in words, or NULL */
};

/* What a filter dropped of one event on one CPU since the previous tally. */
struct sf_tally {
	u64 filtered;
	u64 duration; /* of the dropped waits */
};

struct sf_bucket {
	u64 number; /* as buckets.h has it */
	u64 count;
};

/* How long the spans were that a filter has dropped since the event's previous histogram. */
struct sf_histogram {
	const struct sf_bucket *buckets;
	u32 count;
};

/* Where one thread's time went, dropped waits included, from @start to the record's time. */
struct sf_thread_time {
	u64 start;
	u64 running;
	u64 runnable;
	u64 blocked;
	u64 waits;
};

/* One entry of a hardware branch stack. */
struct sf_branch {
	u64 from;
	u64 to;
	u64 flags; /* struct perf_branch_entry's bits, as a little-endian machine numbers them */
};

/*
 * A borrowed view: what it points to holds until the sink returns, but names, frames and events
 * last as long as their session. v.has tells which members mean something.
 */
struct sf_record {
	struct sf_values v; /* a branch goes from v.ip to v.addr */
	enum sf_kind kind;
	u32 flags; /* enum sf_flag */
	struct sf_event *event;

	const struct sf_frame *frame;	   /* of v.ip */
	const struct sf_frame *target;	   /* of a branch's v.addr; else NULL */
	const struct sf_name *mapping;	   /* "heap", "stack", "anon" or a path */
	const struct sf_name *data_sym;	   /* the variable at v.addr, or NULL */
	const struct sf_name *cgroup_path; /* of v.cgroup, or NULL */
	const struct sf_name *cmdline;	   /* of its process, with spaces between; or NULL */
	const struct sf_name *span;	   /* the event of the innermost kept span that holds it */
	u64 span_duration;
	struct sf_stack stack;
	struct sf_raw_stack raw_stack;

	const void *raw; /* as event->raw says, in the recording machine's byte order */
	u32 raw_size;
	u32 nr_branches;
	const struct sf_branch *branches;

	union {
		struct sf_wait wait;
		struct {
			const struct sf_name *instance; /* of ftrace, unless it is the top one */
			/* As trace-cmd prints it; empty if that is with the record before. */
			const char *text;
			u32 text_size;
		} trace;
		struct {
			const struct sf_evd *evds;
			u32 nr_evds;
		} evt;
		struct {
			bool via_branch;
		} iflag;
		struct {
			u64 payload;
		} ptwrite;
		struct {
			enum sf_power_type type;
			u64 payload; /* the packet's own, which pt-names.h takes apart */
		} power;
		struct sf_gap gap;
		struct sf_tally tally;
		struct sf_histogram histogram;
		struct sf_thread_time thread;
	};
};

static inline bool sf_record_has(const struct sf_record *record, u64 what)
{
	return (record->v.has & what) == what;
}

static inline bool sf_kind_is_data(enum sf_kind kind)
{
	return sf_kinds[kind].data;
}

static inline const char *sf_kind_name(enum sf_kind kind)
{
	return sf_kinds[kind].name;
}

#endif
