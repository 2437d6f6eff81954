/* SPDX-License-Identifier: LGPL-2.1 */
/* How a trace was recorded, and what is asked of it. */
#ifndef SF_PT_CONFIG_H
#define SF_PT_CONFIG_H

#include <linux/perf_event.h>

#include "base/cursor.h"

/* Bits of the event's config, which are those of the IA32_RTIT_CTL register. */
#define SF_PT_CTL_PASS_THROUGH (1ULL << 0) /* without it the kernel turns branches on */
#define SF_PT_CTL_CYC	       (1ULL << 1)
#define SF_PT_CTL_POWER	       (1ULL << 4)
#define SF_PT_CTL_MTC	       (1ULL << 9)
#define SF_PT_CTL_TSC	       (1ULL << 10)
#define SF_PT_CTL_NORETCOMP    (1ULL << 11)
#define SF_PT_CTL_PTWRITE      (1ULL << 12)
#define SF_PT_CTL_BRANCH       (1ULL << 13)
#define SF_PT_CTL_MTC_PERIOD   (15ULL << 14)
#define SF_PT_CTL_EVENT	       (1ULL << 31)
#define SF_PT_CTL_NOTNT	       (1ULL << 55)

#define SF_AUXTRACE_INTEL_PT 1

/* The words of PERF_RECORD_AUXTRACE_INFO that follow its type. Older files end sooner. */
enum sf_pt_info {
	SF_PT_INFO_PMU_TYPE,
	SF_PT_INFO_TIME_SHIFT,
	SF_PT_INFO_TIME_MULT,
	SF_PT_INFO_TIME_ZERO,
	SF_PT_INFO_HAS_TIME_ZERO,
	SF_PT_INFO_TSC_MASK,
	SF_PT_INFO_NORETCOMP_MASK,
	SF_PT_INFO_SWITCHES, /* 0 none, 1 the tracepoint, 2 a task's own records, 3 a CPU's */
	SF_PT_INFO_SNAPSHOT,
	SF_PT_INFO_PER_CPU,
	SF_PT_INFO_MTC_MASK,
	SF_PT_INFO_MTC_PERIOD_MASK,
	SF_PT_INFO_CTC_NUMERATOR,
	SF_PT_INFO_CTC_DENOMINATOR,
	SF_PT_INFO_CYC_MASK,
	SF_PT_INFO_NONTURBO_RATIO,
	SF_PT_INFO_FILTER_LENGTH, /* the filter's text comes next */
	SF_PT_INFO_EVENT_TRACE,
	SF_PT_INFO_WORDS,
};

struct sf_pt_config {
	u64 time_zero;
	u32 time_mult;
	u32 time_shift;
	u32 ctc_numerator; /* TSC ticks for each ctc_denominator of the crystal */
	u32 ctc_denominator;
	u32 mtc_shift;
	u8 nonturbo_ratio;
	bool timed;
	bool branches;
	bool tnt;
	bool events; /* CFE and EVD packets */
	bool iflag;  /* MODE.Exec has the interrupt flag */
	bool ptwrite;
	bool power;
	bool snapshot; /* each buffer stands alone, and may repeat the one before */
	bool per_cpu;
	bool switches;
};

int sf_pt_config_read(struct sf_pt_config *config, const struct perf_event_attr *attr,
		      struct sf_cursor *info, struct sf_error *err);

static inline u64 sf_pt_nanoseconds(const struct sf_pt_config *config, u64 tsc)
{
	u64 whole = tsc >> config->time_shift, rest = tsc - (whole << config->time_shift);

	return config->time_zero + whole * config->time_mult +
	       (rest * config->time_mult >> config->time_shift);
}

enum sf_itrace_unit {
	SF_ITRACE_NANOSECONDS,
	SF_ITRACE_TICKS,
	SF_ITRACE_INSTRUCTIONS,
};

/* What --itrace asks for. */
struct sf_itrace {
	u32 branches; /* enum sf_flag: a branch with any of these is wanted */
	bool instructions;
	bool transactions;
	bool ptwrites;
	bool power;
	bool events;
	bool timeless;
	u32 gaps;  /* a bit for each enum sf_gap_reason */
	u32 quick; /* 1: walk no code; 2: read PSB+ alone */
	enum sf_itrace_unit unit;
	u64 period;
	u64 skip; /* records to leave out at the start */
};

int sf_itrace_parse(struct sf_itrace *itrace, const char *letters, struct sf_error *err);
/* All that @config recorded, and nothing that it did not. */
void sf_itrace_default(struct sf_itrace *itrace, const struct sf_pt_config *config);

#endif
