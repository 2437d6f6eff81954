// SPDX-License-Identifier: LGPL-2.1
/* The rules of AMD's Instruction-Based Sampling. */
#include <sys/syscall.h>

#include "event/internal.h"

#define PERIOD_STEP   16
#define MIN_OP_PERIOD 144
#define PROBE_PERIOD  0x100000
#define COUNT_BITS    0xffff
#define LDLAT_STEP    128
#define MAX_LDLAT     2048
#define MAX_PRECISE   2
#define RAW_CYCLES    0x76
#define RAW_OPS	      0xc1

static const char *pmu_of(const struct sf_event_spec *spec)
{
	return spec->class == SF_CLASS_IBS_FETCH ? SF_IBS_FETCH : SF_IBS_OP;
}

/*
 * Whether the PMU can follow this task: 0, -EINVAL on kernels where it is per-CPU only, or -EACCES
 * without the privilege to sample the kernel, which says nothing either way.
 */
static int probe_task(const char *pmu)
{
	struct perf_event_attr attr = {
		.type = sf_pmu_type(pmu),
		.size = sizeof(attr),
		.sample_period = PROBE_PERIOD,
		.disabled = 1,
	};
	sf_cleanup(close) int fd = -1;

	if (sf_pmu_is_copy())
		return 0;
	fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : 0;
}

static bool is_forwarded(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE)
		return attr->config == PERF_COUNT_HW_CPU_CYCLES;
	return attr->type == PERF_TYPE_RAW &&
	       (attr->config == RAW_CYCLES || attr->config == RAW_OPS);
}

static bool excludes_more_than_modes(const struct perf_event_attr *attr)
{
	return attr->exclude_guest || attr->exclude_host || attr->exclude_idle;
}

int sf_ibs_claim(struct sf_event_spec *spec, struct sf_error *err)
{
	struct perf_event_attr *attr = &spec->attr;
	bool possible;

	if (!attr->precise_ip || (spec->pmu && !sf_pmu_is_core(spec->pmu)) ||
	    !sf_event_cpu_is_amd())
		return 0;
	possible = is_forwarded(attr) && sf_pmu_type(SF_IBS_OP) >= 0;
	if (spec->precise_max) {
		/*
		 * Resolve :P now and not at perf_event_open(), since IBS samples have other fields.
		 */
		possible = possible && !excludes_more_than_modes(attr) && !probe_task(SF_IBS_OP);
		attr->precise_ip = 0;
		spec->core_attr = *attr;
		attr->precise_ip = possible ? MAX_PRECISE : 0;
		spec->may_leave_ibs = possible;
		spec->precise_max = false;
	} else if (spec->pmu && !is_forwarded(attr)) {
		return sf_fail_usage(
			err,
			"on AMD only cycles, r76 and rc1 can be precise, through IBS; drop the p, or sample operations with ibs_op/cnt_ctl/");
	} else if (spec->pmu && !possible) {
		return sf_fail(
			err, -ENODEV,
			"on AMD a precise event needs IBS, which this machine lacks; drop the p");
	} else if (possible && attr->precise_ip > MAX_PRECISE) {
		return sf_fail_usage(err, "AMD CPUs take at most :pp");
	}
	if (possible)
		spec->class = SF_CLASS_IBS_OP;
	return 0;
}

int sf_ibs_leave(struct sf_event_spec *spec, struct sf_error *err)
{
	free(sf_take(spec->implied_filter));
	spec->class = SF_CLASS_HARDWARE;
	spec->attr = spec->core_attr;
	spec->fields = 0;
	spec->raw = SF_RAW_OPAQUE;
	spec->may_leave_ibs = spec->cpu_wide_only = false;
	return sf_event_finish(spec, err);
}

int sf_event_settle_ibs(struct sf_event_spec *spec, u64 period, u64 needs, bool unwanted,
			struct sf_error *err)
{
	struct sf_error unfit;

	if (spec->attr.sample_period)
		period = spec->attr.freq ? 0 : spec->attr.sample_period;
	if (!spec->may_leave_ibs || needs & (SF_FIELDS_MEMORY | SF_HAS_RAW))
		return 0;
	return unwanted || (period && sf_ibs_check_period(spec, period, &unfit)) ?
		       sf_ibs_leave(spec, err) :
		       0;
}

/*
 * IBS samples user and kernel mode alike. If the PMU has the swfilt term, the kernel applies
 * exclude_user and exclude_kernel in software; otherwise an implied filter does.
 */
static int choose_modes(struct sf_event_spec *spec, bool unprivileged, struct sf_error *err)
{
	struct perf_event_attr *attr = &spec->attr;
	bool excludes = attr->exclude_user || attr->exclude_kernel;

	if (attr->exclude_user && attr->exclude_kernel)
		return sf_fail_usage(err, "IBS cannot sample the hypervisor alone; use :u or :k");
	attr->exclude_hv = 0;
	/* Without privilege the plan sets exclude_kernel later, which needs swfilt too. */
	if ((excludes || unprivileged) && sf_pmu_has(pmu_of(spec), "format", "swfilt"))
		return sf_pmu_set(pmu_of(spec), "swfilt", 1, attr, err);
	if (excludes)
		sf_event_imply(spec, attr->exclude_user ? "kernel" : "user");
	attr->exclude_user = 0;
	attr->exclude_kernel = 0;
	return 0;
}

static int check_config(const struct sf_event_spec *spec, struct sf_error *err)
{
	u64 ldlat = sf_pmu_get(pmu_of(spec), "ldlat", &spec->attr);

	if (spec->attr.config & COUNT_BITS)
		return sf_fail_usage(
			err,
			"the low 16 bits of IBS's config are its count; give that with -c or period=");
	if (ldlat % LDLAT_STEP || ldlat > MAX_LDLAT)
		return sf_fail_usage(
			err,
			"IBS takes an ldlat from %d to %d in steps of %d; for another threshold use --filter 'weight > %llu'",
			LDLAT_STEP, MAX_LDLAT, LDLAT_STEP, ldlat);
	return 0;
}

int sf_ibs_finish(struct sf_event_spec *spec, struct sf_error *err)
{
	bool direct = spec->attr.type == sf_pmu_type(pmu_of(spec));
	bool counts_ops = direct ? sf_pmu_get(SF_IBS_OP, "cnt_ctl", &spec->attr) :
				   spec->attr.config == RAW_OPS;
	int ret = direct ? check_config(spec, err) : 0;

	if (ret)
		return ret;
	if (excludes_more_than_modes(&spec->attr))
		return sf_fail_usage(
			err, "IBS cannot tell guests, hosts and idle apart; drop G, H and I");
	if (spec->class == SF_CLASS_IBS_FETCH) {
		spec->raw = SF_RAW_IBS_FETCH;
		spec->unit = "fetches";
	} else {
		spec->raw = SF_RAW_IBS_OP;
		spec->unit = counts_ops ? "ops" : "cycles";
		/* For mem-loads and mem-stores, sf_event_set_access() has set the fields. */
		if (!(spec->fields & SF_HAS_DATA_SRC))
			spec->fields |= SF_FIELDS_MEMORY;
	}
	spec->fields |= SF_HAS_RAW;
	spec->precise_max = false;
	ret = probe_task(pmu_of(spec));
	spec->cpu_wide_only = ret == -EINVAL;
	return choose_modes(spec, ret == -EACCES, err);
}

int sf_ibs_check_period(const struct sf_event_spec *spec, u64 period, struct sf_error *err)
{
	int least = spec->class == SF_CLASS_IBS_OP ? MIN_OP_PERIOD : PERIOD_STEP;

	if (period < (u64)least)
		return sf_fail_usage(err, "%s needs a period of at least %d; try -c 100000",
				     spec->name, least);
	if (period % PERIOD_STEP)
		return sf_fail_usage(
			err,
			"%s needs a period divisible by %d, since IBS counts in such steps; try -c %llu",
			spec->name, PERIOD_STEP, sf_round_up(period, PERIOD_STEP));
	return 0;
}
