// SPDX-License-Identifier: LGPL-2.1
#include "pt/config.h"

#include <ctype.h>

#include "model/record.h"

#define DEFAULT_PERIOD (100 * NSEC_PER_USEC)
#define ALL_GAPS       (~0U)

static void read_words(struct sf_cursor *info, u64 words[SF_PT_INFO_WORDS])
{
	for (size_t i = 0; i < SF_PT_INFO_WORDS; i++) {
		if (i > SF_PT_INFO_PER_CPU && sf_cursor_left(info) < sizeof(u64))
			return;
		words[i] = sf_cursor_u64(info);
		if (i == SF_PT_INFO_FILTER_LENGTH && words[i])
			sf_cursor_array(info, words[i] / sizeof(u64) + 1, sizeof(u64));
	}
}

int sf_pt_config_read(struct sf_pt_config *config, const struct perf_event_attr *attr,
		      struct sf_cursor *info, struct sf_error *err)
{
	u64 words[SF_PT_INFO_WORDS] = { 0 }, ctl = attr->config;
	u32 type = sf_cursor_u32(info);
	int ret;

	sf_cursor_u32(info);
	read_words(info, words);
	ret = sf_cursor_check(info, "the description of the Intel PT trace", err);
	if (ret)
		return ret;
	if (type != SF_AUXTRACE_INTEL_PT)
		return sf_fail(err, -ENOTSUP, "the hardware trace is of type %u, not Intel PT",
			       type);
	if (words[SF_PT_INFO_TIME_SHIFT] >= 64)
		return sf_fail(err, -EBADMSG,
			       "the Intel PT clock at offset %llu has a shift of %llu",
			       info->origin, words[SF_PT_INFO_TIME_SHIFT]);
	*config = (struct sf_pt_config){
		.time_zero = words[SF_PT_INFO_TIME_ZERO],
		.time_mult = words[SF_PT_INFO_TIME_MULT],
		.time_shift = words[SF_PT_INFO_TIME_SHIFT],
		.ctc_numerator = words[SF_PT_INFO_CTC_NUMERATOR],
		.ctc_denominator = words[SF_PT_INFO_CTC_DENOMINATOR],
		.mtc_shift = (ctl & SF_PT_CTL_MTC_PERIOD) >> __builtin_ctzll(SF_PT_CTL_MTC_PERIOD),
		.nonturbo_ratio = words[SF_PT_INFO_NONTURBO_RATIO],
		.timed = (ctl & SF_PT_CTL_TSC) && words[SF_PT_INFO_HAS_TIME_ZERO],
		.branches = !(ctl & SF_PT_CTL_PASS_THROUGH) || (ctl & SF_PT_CTL_BRANCH),
		.tnt = !(ctl & SF_PT_CTL_NOTNT),
		.events = ctl & SF_PT_CTL_EVENT,
		.iflag = (ctl & SF_PT_CTL_EVENT) || words[SF_PT_INFO_EVENT_TRACE],
		.ptwrite = ctl & SF_PT_CTL_PTWRITE,
		.power = ctl & SF_PT_CTL_POWER,
		.snapshot = words[SF_PT_INFO_SNAPSHOT],
		.per_cpu = words[SF_PT_INFO_PER_CPU],
		.switches = words[SF_PT_INFO_SWITCHES],
	};
	return 0;
}

void sf_itrace_default(struct sf_itrace *itrace, const struct sf_pt_config *config)
{
	/* Without TNT, the few branches that are known only repeat what the events tell. */
	bool branches = config->branches && (config->tnt || !config->events);

	*itrace = (struct sf_itrace){
		.branches = branches ? SF_FLAG_BRANCH : 0,
		.ptwrites = config->ptwrite,
		.power = config->power,
		.events = config->events,
		.gaps = ALL_GAPS,
	};
}

static bool parse_number(const char **at, u64 *number)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return false;
	errno = 0;
	*number = strtoull(*at, &end, 10);
	*at = end;
	return !errno;
}

static int parse_period(struct sf_itrace *itrace, const char **at, struct sf_error *err)
{
	static const struct {
		const char *name;
		enum sf_itrace_unit unit;
		u64 scale;
	} units[] = {
		{ "i", SF_ITRACE_INSTRUCTIONS, 1 },
		{ "t", SF_ITRACE_TICKS, 1 },
		{ "ms", SF_ITRACE_NANOSECONDS, NSEC_PER_MSEC },
		{ "us", SF_ITRACE_NANOSECONDS, NSEC_PER_USEC },
		{ "ns", SF_ITRACE_NANOSECONDS, 1 },
	};
	u64 number;

	itrace->instructions = true;
	*at += strspn(*at, " ,");
	if (!isdigit((unsigned char)**at))
		return 0;
	if (!parse_number(at, &number))
		return sf_fail_usage(err, "the period in --itrace is too large");
	*at += strspn(*at, " ,");
	itrace->period = number;
	if (!**at)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strncmp(*at, units[i].name, strlen(units[i].name)) != 0)
			continue;
		*at += strlen(units[i].name);
		itrace->unit = units[i].unit;
		if (__builtin_mul_overflow(number, units[i].scale, &itrace->period))
			return sf_fail_usage(err, "the period in --itrace is too large");
		return 0;
	}
	return sf_fail_usage(err, "the period in --itrace needs a unit: i, t, ms, us or ns");
}

static int parse_gaps(struct sf_itrace *itrace, const char **at, struct sf_error *err)
{
	itrace->gaps = ALL_GAPS;
	for (; **at == '-'; *at += 2) {
		if ((*at)[1] != 'o' && (*at)[1] != 'l')
			return sf_fail_usage(
				err, "e in --itrace takes -o (no overflows) and -l (no lost data)");
		itrace->gaps &= ~(1U << ((*at)[1] == 'o' ? SF_GAP_OVERFLOW : SF_GAP_LOST));
	}
	return 0;
}

static int refuse_letter(char letter, struct sf_error *err)
{
	return sf_fail_usage(
		err,
		"--itrace %s '%c'; it takes\n"
		"  b branches  c calls  r returns  i instructions  x transactions  w ptwrite\n"
		"  p power  I interrupts  e errors  q quick  s skip  Z no time",
		strchr("ygGlLodfmtaMAT", letter) ? "does not support perf's letter" :
						   "has no letter",
		isgraph((unsigned char)letter) ? letter : '?');
}

static int parse_letter(struct sf_itrace *itrace, const char **at, struct sf_error *err)
{
	char letter = *(*at)++;

	switch (letter) {
	case 'b':
		itrace->branches |= SF_FLAG_BRANCH;
		return 0;
	case 'c':
		itrace->branches |= SF_FLAG_CALL | SF_FLAG_ASYNC | SF_FLAG_TRACE_END;
		return 0;
	case 'r':
		itrace->branches |= SF_FLAG_RETURN | SF_FLAG_TRACE_BEGIN;
		return 0;
	case 'i':
		return parse_period(itrace, at, err);
	case 'x':
		itrace->transactions = true;
		return 0;
	case 'w':
		itrace->ptwrites = true;
		return 0;
	case 'p':
		itrace->power = true;
		return 0;
	case 'I':
		itrace->events = true;
		return 0;
	case 'e':
		return parse_gaps(itrace, at, err);
	case 'q':
		itrace->quick++;
		return 0;
	case 'Z':
		itrace->timeless = true;
		return 0;
	case 's':
		if (!parse_number(at, &itrace->skip))
			return sf_fail_usage(err,
					     "s in --itrace needs a number of records to skip");
		return 0;
	case ' ':
	case ',':
		return 0;
	default:
		return refuse_letter(letter, err);
	}
}

int sf_itrace_parse(struct sf_itrace *itrace, const char *letters, struct sf_error *err)
{
	int ret = 0;

	*itrace = (struct sf_itrace){ .period = DEFAULT_PERIOD };
	while (*letters && !ret)
		ret = parse_letter(itrace, &letters, err);
	/* As in perf, c and r narrow b. */
	if (itrace->branches != SF_FLAG_BRANCH)
		itrace->branches &= ~SF_FLAG_BRANCH;
	return ret;
}
