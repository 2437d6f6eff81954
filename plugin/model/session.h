/* SPDX-License-Identifier: LGPL-2.1 */
/* What the records of one recording share: its events and counts, names, frames and origin. */
#ifndef SF_MODEL_SESSION_H
#define SF_MODEL_SESSION_H

#include "base/cpus.h"
#include "base/map.h"
#include "model/record.h"

struct tep_event;
struct tep_handle;

struct sf_counts {
	u64 kept;
	u64 filtered;
	u64 lost;
	u64 throttled;	       /* how many times */
	u64 filtered_duration; /* of dropped waits */
	u64 lost_estimated;    /* the part of lost that is an estimate */
	u64 uncounted;	       /* how many times an unknown number was lost */
	u64 breaks;	       /* overflows and decode errors of a trace */
	u64 own;	       /* kept samples that fell in the recorder's own BPF programs */
	u64 enabled;	       /* nanoseconds in which it wanted a counter; in the total alone */
	u64 off_pmu;	       /* and those of them in which it had none */
	u64 stacks[SF_TRUNCATIONS]; /* of the kept records, if the sink wanted stacks */
};

static inline bool sf_counts_any(const struct sf_counts *counts)
{
	return counts->kept || counts->filtered || counts->lost;
}

/* The share of its time that the event was on the PMU. The last percent is not told from skew. */
static inline double sf_counts_running(const struct sf_counts *counts)
{
	if (counts->off_pmu <= counts->enabled / 100 || counts->off_pmu > counts->enabled)
		return 1;
	return 1 - (double)counts->off_pmu / (double)counts->enabled;
}

/* How many verdicts of an event's filters may be wrong, and why. */
struct sf_doubts {
	u64 lost_names; /* they rested on lost task and mapping records */
	u64 truncated;	/* they rested on the missing part of a stack */
};

enum sf_raw_kind {
	SF_RAW_OPAQUE,
	SF_RAW_TRACEPOINT, /* a whole ftrace record, common fields first */
	SF_RAW_IBS_OP,	   /* the capability word, then the registers */
	SF_RAW_IBS_FETCH,
};

struct sf_event {
	u32 index; /* in its session */
	char *name;
	enum sf_kind kind; /* of its data records; SF_KIND_GAP for one that has gaps alone */
	u64 fields;	   /* SF_HAS_*: what its records can have */
	const char *unit;  /* of v.period: "ns", "cycles", "events" and so on; not owned */
	enum sf_raw_kind raw;
	u8 quirks;		      /* enum sf_quirk, for a source that parses its samples */
	struct tep_event *tracepoint; /* with SF_RAW_TRACEPOINT; owned by the session's tep */
	char *filter;		      /* every filter that its records have passed, or NULL */
	bool hidden; /* the pipeline passes on none of its records, since others were asked for */
	/* The pipeline keeps these. A record without a CPU counts in the total alone. */
	struct sf_counts total;
	SF_VEC(struct sf_counts) cpus;
	struct sf_doubts doubts;
};

/* The name of the event whose gaps are lost task and mapping records. */
#define SF_SIDE_BAND "side-band"

/* The detail of the gap with which each event of a recording that was cut off ends. */
#define SF_CUT_OFF	"the recording was cut off"
#define SF_CUT_OFF_NOTE SF_CUT_OFF "; its end is missing from the records and from the counts"
/* What follows each number of a struct sf_doubts in a message. */
#define SF_DOUBTFUL_VERDICTS \
	"of the filter's verdicts rested on missing mappings or task names, whose records were lost, and may be wrong"
#define SF_TRUNCATED_VERDICTS \
	"of the filter's verdicts rested on a truncated stack, and may be wrong"

/* The one frame that stands for the recorder's own BPF programs, and for all that they call. */
#define SF_OWN_FRAME "[trace-cmd sample-filter]"

static inline bool sf_frame_is_own(const struct sf_frame *frame)
{
	return frame->kernel && frame->sym && frame->sym->text[0] == '[' &&
	       !strcmp(frame->sym->text, SF_OWN_FRAME);
}

/* Whether every wait has such a frame, so that it says nothing of any. */
bool sf_frame_is_scheduler(const struct sf_frame *frame);

/* How many bytes at the start of its id a piece from "trace-cmd split" shares with the whole. */
#define SF_ID_SHARED 8

/* Where and when the recording was made. Strings are owned, and NULL if unknown. */
struct sf_origin {
	char *hostname;
	char *kernel; /* its release */
	char *arch;   /* as uname -m */
	char *cpuid;  /* as perf writes it: "AuthenticAMD,25,17,1" */
	char *cmdline;
	const char *clock; /* ftrace's name for it, "mono" or "perf"; not owned */
	u8 id[16];	   /* the same for every reading of one recording, and for no other */
	u32 nr_cpus;
	bool big_endian;
	u8 long_size; /* of the kernel */
	u64 start;    /* what elapsed counts from; 0 for the first record's time */
	u64 end;      /* 0 if unknown */
	u64 window;   /* a flight recorder's data is whole from here to the end; else 0 */
	bool cut;     /* its end is missing: the recorder was killed, or the file is damaged */
};

/* Whether its clock counts something other than nanoseconds. Only stock trace-cmd uses those. */
bool sf_origin_has_ticks(const struct sf_origin *origin);

struct sf_session {
	struct sf_origin origin;
	SF_VEC(struct sf_event *) events;
	SF_VEC(const struct sf_name *) names;	/* by id */
	SF_VEC(const struct sf_frame *) frames; /* by id */
	struct tep_handle *tep;			/* tracepoint formats; holds a reference, or NULL */
	struct sf_map formats;			/* their text, by id */
	SF_VEC(const struct sf_name *) strings; /* lines of tracefs's printk_formats */
	struct sf_map name_index;
	struct sf_map frame_index;
};

/* A zeroed session is empty. */
void sf_session_release(struct sf_session *session);

struct sf_event *sf_session_add_event(struct sf_session *session, const char *name,
				      enum sf_kind kind);
/* The event called SF_SIDE_BAND, added on first use. */
struct sf_event *sf_session_side_band(struct sf_session *session);

bool sf_event_is_side_band(const struct sf_event *event);

/* Whether @name starts as those of the PMUs of one kind of core do. */
bool sf_names_core_pmu(const char *name);
/* What cpu_core/cycles/u has in common with its siblings, cycles:u, for the caller to free; or
 * NULL. */
char *sf_event_shared_name(const char *name);

/* The session's copy of @len bytes of @text, cut at any zero byte. */
const struct sf_name *sf_session_name(struct sf_session *session, const char *text, size_t len);
/* The session's copy of @frame, whose id is ignored and whose inlines are copied. */
const struct sf_frame *sf_session_frame(struct sf_session *session, const struct sf_frame *frame);
/* Frees all frames, whose ids will be used again. Whatever kept either must forget them too. */
void sf_session_forget_frames(struct sf_session *session);

static inline const struct sf_name *sf_session_str(struct sf_session *session, const char *text)
{
	return sf_session_name(session, text, strlen(text));
}

/* What --span adds to the filters of the other events. */
#define SF_IN_SPAN "span != na"

/* "start", "end" or "both"; NULL for a wait or span that is whole. */
const char *sf_cut_name(unsigned int cut);
const char *sf_gap_reason_name(enum sf_gap_reason reason);

#endif
