// SPDX-License-Identifier: LGPL-2.1
/* Intel PT's default terms, and which of them this CPU has. */
#include "event/internal.h"

#define USUAL_PERIOD 3 /* for both MTC and PSB packets, as in perf */

/* A term needs the capability @needs; @values, if any, has a bit for each value that works. */
static const struct rule {
	const char *term;
	const char *needs;
	const char *values;
	const char *what;
} rules[] = {
	{ "event", "event_trace", NULL, "Event Trace" },
	{ "notnt", "tnt_disable", NULL, "a way to turn TNT packets off" },
	{ "ptw", "ptwrite", NULL, "PTWRITE" },
	{ "fup_on_ptw", "ptwrite", NULL, "PTWRITE" },
	{ "pwr_evt", "power_event_trace", NULL, "power events" },
	{ "cyc", "psb_cyc", NULL, "cycle-accurate mode" },
	{ "mtc", "mtc", NULL, "MTC packets" },
	{ "cyc_thresh", "psb_cyc", "cycle_thresholds", "cycle-accurate mode" },
	{ "mtc_period", "mtc", "mtc_periods", "MTC packets" },
	{ "psb_period", "psb_cyc", "psb_periods", "a choice of PSB periods" },
};

/* Of the values with a bit in @valid, the largest up to USUAL_PERIOD, or else the least. */
static int pick_period(u64 valid)
{
	u64 low = valid & ((2 << USUAL_PERIOD) - 1);

	return low ? 63 - __builtin_clzll(low) : __builtin_ctzll(valid);
}

int sf_intel_pt_set_defaults(struct sf_event_spec *spec, struct sf_error *err)
{
	u64 mtc = sf_pmu_cap(SF_INTEL_PT, "mtc", 1) ? sf_pmu_cap(SF_INTEL_PT, "mtc_periods", 0) : 0;
	u64 psb = sf_pmu_cap(SF_INTEL_PT, "psb_cyc", 1) ?
			  sf_pmu_cap(SF_INTEL_PT, "psb_periods", 0) :
			  0;
	const struct {
		const char *term;
		u64 value;
	} defaults[] = {
		{ "pt", 1 },
		{ "branch", 1 },
		{ "tsc", 1 },
		{ "mtc", mtc != 0 },
		{ "mtc_period", mtc ? pick_period(mtc) : 0 },
		{ "psb_period", mtc && psb ? pick_period(psb) : 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		int ret = sf_pmu_set(SF_INTEL_PT, defaults[i].term, defaults[i].value, &spec->attr,
				     err);

		if (ret && ret != -ENOENT)
			return ret;
	}
	return 0;
}

static int check_rule(const struct rule *rule, u64 value, struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings values = { 0 };
	sf_cleanup(free) char *list = NULL;
	u64 valid;

	if (!sf_pmu_cap(SF_INTEL_PT, rule->needs, 0))
		return sf_fail(
			err, -EOPNOTSUPP,
			"this CPU's Intel PT lacks %s (caps/%s in sysfs is not 1); drop the term '%s'",
			rule->what, rule->needs, rule->term);
	valid = rule->values ? sf_pmu_cap(SF_INTEL_PT, rule->values, 0) | 1 : ~0ULL;
	if (value < 64 && valid >> value & 1)
		return 0;
	for (; valid; valid &= valid - 1)
		*sf_vec_add(&values) = sf_format("%d", __builtin_ctzll(valid));
	list = sf_strings_join(&values);
	return sf_fail_usage(err, "this CPU does not take %s=%llu; it takes %s", rule->term, value,
			     list);
}

int sf_intel_pt_finish(struct sf_event_spec *spec, struct sf_error *err)
{
	struct perf_event_attr *attr = &spec->attr;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		u64 value = sf_pmu_get(SF_INTEL_PT, rules[i].term, attr);
		int ret = value ? check_rule(&rules[i], value, err) : 0;

		if (ret)
			return ret;
	}
	if (attr->sample_period)
		return sf_fail_usage(err,
				     "Intel PT traces without sampling; drop period= and freq=");
	if (spec->absent || sf_pmu_get(SF_INTEL_PT, "event", attr))
		spec->fields |= SF_HAS_EVT_TYPE | SF_HAS_VECTOR | SF_HAS_IFLAG;
	/* Without the pt term the kernel refuses the branch term, and always traces branches. */
	if (sf_pmu_has(SF_INTEL_PT, "format", "pt"))
		return sf_pmu_set(SF_INTEL_PT, "pt", 1, attr, err);
	return 0;
}
