// SPDX-License-Identifier: LGPL-2.1
/* What an event's samples can hold, and why it may not open. */
#include <linux/hw_breakpoint.h>

#include "event/internal.h"
#include "host/host.h"
#include "model/formats.h"

#define PROBE_PERIOD 1000000

#define FIELDS_TASK \
	(SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME)
#define FIELDS_LIVE   (FIELDS_TASK | sf_fields_from(SF_FROM_TASK) | SF_HAS_STACK)
#define FIELDS_SAMPLE (FIELDS_LIVE | sf_fields_from(SF_FROM_SAMPLE))
#define FIELDS_WAIT   (FIELDS_LIVE | sf_fields_from(SF_FROM_WAIT) | SF_HAS_WAKER)
#define FIELDS_TRACE  (FIELDS_TASK | SF_HAS_IP | SF_HAS_MODE | SF_HAS_ADDR | SF_HAS_FLAGS)

/* On POWER it is the event's code, not precise_ip, that makes a sample describe an access. */
#ifdef __powerpc__
#define ACCESS_NEEDS_PRECISE false
#else
#define ACCESS_NEEDS_PRECISE true
#endif

struct sf_event_spec *sf_event_specs_add(struct sf_event_specs *specs, char *name)
{
	struct sf_event_spec *spec = sf_vec_add(specs);

	spec->name = name;
	spec->class = SF_CLASS_HARDWARE;
	spec->attr.size = sizeof(spec->attr);
	return spec;
}

void sf_event_specs_cut(struct sf_event_specs *specs, size_t count)
{
	while (specs->count > count) {
		struct sf_event_spec *spec = &specs->at[--specs->count];

		free(spec->name);
		free(spec->implied_filter);
		free(spec->system);
		free(spec->format);
		free(spec->pmu);
	}
}

void sf_event_specs_release(struct sf_event_specs *specs)
{
	sf_event_specs_cut(specs, 0);
	free(specs->at);
	*specs = (struct sf_event_specs){ 0 };
}

void sf_event_imply(struct sf_event_spec *spec, const char *filter)
{
	sf_cleanup(free) char *old = spec->implied_filter;

	spec->implied_filter = old ? sf_format("%s && %s", old, filter) : sf_strdup(filter);
}

void sf_event_set_access(struct sf_event_spec *spec, bool stores)
{
	spec->attr.sample_type |=
		PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT;
	spec->fields |= SF_FIELDS_MEMORY;
	if (stores) {
		spec->sparse = SF_FIELDS_WEIGHT;
		spec->advice = "few CPUs time their stores; mem-loads has it";
	}
}

static void finish_software(struct sf_event_spec *spec)
{
	spec->class = SF_CLASS_OCCURRENCE;
	switch (spec->attr.config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		spec->class = SF_CLASS_CLOCK;
		spec->unit = "ns";
		break;
	case PERF_COUNT_SW_PAGE_FAULTS:
		/* Sampled before the page is mapped. */
		spec->fields |= SF_FIELDS_ADDR;
		spec->sparse =
			sf_fields_from(SF_FROM_ADDRESS) & sf_fields_from(SF_FROM_PAGE_TABLES);
		spec->advice = "minor-faults and major-faults have it";
		break;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
	case PERF_COUNT_SW_ALIGNMENT_FAULTS:
	case PERF_COUNT_SW_EMULATION_FAULTS:
		spec->fields |= SF_FIELDS_ADDR;
		break;
	default:
		break;
	}
}

const char *sf_event_hardware_unit(const struct perf_event_attr *attr)
{
	switch (attr->type == PERF_TYPE_HARDWARE ? (u32)attr->config : PERF_COUNT_HW_MAX) {
	case PERF_COUNT_HW_CPU_CYCLES:
	case PERF_COUNT_HW_BUS_CYCLES:
	case PERF_COUNT_HW_REF_CPU_CYCLES:
	case PERF_COUNT_HW_STALLED_CYCLES_FRONTEND:
	case PERF_COUNT_HW_STALLED_CYCLES_BACKEND:
		return "cycles";
	case PERF_COUNT_HW_INSTRUCTIONS:
		return "instructions";
	default:
		return "events";
	}
}

static void finish_hardware(struct sf_event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	bool core = !spec->pmu || sf_pmu_is_core(spec->pmu);

	spec->unit = sf_event_hardware_unit(attr);
	/* The kernel refuses a precise event that does not sample. */
	if (spec->counts_only) {
		attr->precise_ip = 0;
		spec->precise_max = false;
	}
	if (attr->precise_ip)
		spec->fields |= SF_HAS_TXN;
	if (spec->fields & SF_HAS_DATA_SRC || attr->type == PERF_TYPE_HARDWARE || !core ||
	    (ACCESS_NEEDS_PRECISE && !attr->precise_ip))
		return;
	/* Which of a vendor's precise events describe an access, only its manual says. */
	spec->fields |= SF_FIELDS_MEMORY;
	if (!spec->pmu || !sf_pmu_get(spec->pmu, "ldlat", attr)) {
		spec->sparse = SF_FIELDS_WEIGHT | SF_HAS_DATA_SRC;
		spec->advice = "most precise events leave it empty; mem-loads has it";
	}
}

static int finish_class(struct sf_event_spec *spec, struct sf_error *err)
{
	switch (spec->class) {
	case SF_CLASS_OFFCPU:
		spec->fields = FIELDS_WAIT;
		spec->unit = "ns";
		if (spec->attr.sample_period)
			return sf_fail_usage(
				err,
				"every wait is recorded; choose among them with --filter 'duration > 1ms'");
		return 0;
	case SF_CLASS_PROBE:
		spec->fields = FIELDS_LIVE | SF_HAS_IP | SF_HAS_MODE | SF_HAS_PERIOD |
			       SF_HAS_PROBE | SF_HAS_ARGS;
		return 0;
	case SF_CLASS_SPAN:
		spec->fields = (FIELDS_LIVE & ~(SF_HAS_FRAME | SF_HAS_STACK)) | SF_HAS_DURATION |
			       SF_HAS_PROBE | SF_HAS_ARGS | SF_HAS_RETVAL;
		spec->unit = "ns";
		return 0;
	case SF_CLASS_INTEL_PT:
		spec->fields = FIELDS_TRACE;
		return sf_intel_pt_finish(spec, err);
	case SF_CLASS_IBS_OP:
	case SF_CLASS_IBS_FETCH:
		return sf_ibs_finish(spec, err);
	case SF_CLASS_TRACEPOINT:
		spec->fields |= SF_HAS_RAW;
		spec->raw = SF_RAW_TRACEPOINT;
		return 0;
	case SF_CLASS_BREAKPOINT:
		spec->fields |= SF_FIELDS_ADDR;
		return 0;
	default:
		if (spec->attr.type == PERF_TYPE_SOFTWARE)
			finish_software(spec);
		else
			finish_hardware(spec);
		return 0;
	}
}

int sf_event_finish(struct sf_event_spec *spec, struct sf_error *err)
{
	int ret = 0;

	spec->fields |= FIELDS_SAMPLE;
	spec->unit = "events";
	if (spec->class == SF_CLASS_HARDWARE && spec->attr.type != PERF_TYPE_SOFTWARE)
		ret = sf_ibs_claim(spec, err);
	if (!ret)
		ret = finish_class(spec, err);
	spec->sparse &= spec->fields;
	return ret;
}

/* A hypervisor may offer a PMU without the event, or one that counts and never interrupts. */
static bool samples_cycles(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = PROBE_PERIOD,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
	};
	sf_cleanup(close) int fd = sf_pmu_is_copy() ? -1 : sf_perf_open(&attr, 0, -1, -1, 0);

	return fd != -ENOENT && fd != -EOPNOTSUPP && fd != -ENXIO && fd != -ENODEV;
}

const char *sf_event_default(void)
{
	if (!sf_pmu_have_cores())
		return "cpu-clock";
	if (samples_cycles())
		return "cycles:P";
	sf_note("this machine's PMU cannot sample cycles, so the event is cpu-clock");
	return "cpu-clock";
}

unsigned int sf_event_least_precise(const struct sf_event_spec *spec)
{
	return ACCESS_NEEDS_PRECISE && spec->attr.sample_type & PERF_SAMPLE_DATA_SRC;
}

int sf_event_check_period(const struct sf_event_spec *spec, u64 period, struct sf_error *err)
{
	if (!period || period > INT64_MAX)
		return sf_fail_usage(err, "%s needs a period from 1 to %lld", spec->name,
				     (long long)INT64_MAX);
	if (sf_event_is_ibs(spec))
		return sf_ibs_check_period(spec, period, err);
	return 0;
}

int sf_event_fail_absent(const char *name, const char *what, struct sf_error *err)
{
	bool cores = sf_pmu_have_cores();
	bool memory = sf_pmu_type(SF_IBS_OP) >= 0 || sf_pmu_has("cpu", "events", "mem-loads") ||
		      sf_pmu_has("cpu_core", "events", "mem-loads");

	return sf_fail(
		err, -ENODEV,
		"%s: this machine has no %s%s\n"
		"events that work here: %s%scpu-clock for time, offcpu for waits, page-faults and mem:ADDR for data addresses",
		name, what, cores ? "" : " (a virtual machine seldom has)",
		memory ? "mem-loads and mem-stores for memory accesses, " : "",
		cores ? "cycles and " : "");
}

static const char *breakpoint_trouble(const struct perf_event_attr *attr, int error)
{
	if (error == ENOSPC)
		return "the CPU has no debug register left; use fewer breakpoints (x86 has four)";
	if (error != EINVAL && error != EOPNOTSUPP)
		return NULL;
	if (attr->bp_type == HW_BREAKPOINT_R)
		return "this CPU cannot watch reads alone; use :rw";
	return "the CPU cannot watch that; use a length of 1, 2, 4 or 8 and an address that is a multiple of it";
}

static const char *hardware_trouble(const struct sf_event_spec *spec, int error)
{
	const struct perf_event_attr *attr = &spec->attr;
	bool ibs = sf_event_is_ibs(spec);

	if (error == ENODATA)
		return "its data source needs mem-loads-aux as the group's leader; use -e mem-loads";
	if (error == EBUSY)
		return "another user holds the PMU; stop the other tracer";
	if (error == ENOENT)
		return "this CPU does not have the event; see 'trace-cmd sample-filter list events'";
	if (error != EINVAL && error != EOPNOTSUPP)
		return NULL;
	if (ibs && attr->exclude_kernel)
		return "IBS cannot leave the kernel out here, so it needs the right to sample the kernel; use sudo";
	if (!ibs && sf_event_least_precise(spec) && (spec->precise_max || attr->precise_ip == 1))
		return "the PMU takes no precise samples here (a virtual machine seldom has PEBS), and others have no address; use page-faults or mem:ADDR";
	if (attr->precise_ip && !spec->precise_max && !ibs)
		return "the PMU cannot sample it that precisely; use fewer p, or :P for the most that works";
	if (spec->group_member)
		return "the PMU cannot count the whole group at once; put fewer events in it";
	if (spec->class == SF_CLASS_HARDWARE && spec->pmu && !sf_pmu_is_core(spec->pmu))
		return "its PMU seems able only to count, not to sample; use perf stat";
	return "the PMU cannot sample it with these terms and modifiers; try without them";
}

int sf_event_open_error(const struct sf_event_spec *spec, int error, struct sf_error *err)
{
	const char *trouble = NULL;

	error = abs(error);
	switch (spec->class) {
	case SF_CLASS_BREAKPOINT:
		trouble = breakpoint_trouble(&spec->attr, error);
		break;
	case SF_CLASS_HARDWARE:
		if (!spec->pmu && !sf_pmu_have_cores())
			return sf_event_fail_absent(spec->name, "hardware PMU", err);
		/* fall through */
	case SF_CLASS_IBS_OP:
	case SF_CLASS_IBS_FETCH:
	case SF_CLASS_INTEL_PT:
		trouble = hardware_trouble(spec, error);
		break;
	default:
		if (error == ENOENT)
			trouble = "this kernel does not have the event";
	}
	if (trouble)
		return sf_fail(err, -error, "cannot open %s: %s", spec->name, trouble);
	return sf_fail(err, -error, "cannot open %s: %s; dmesg may say why", spec->name,
		       strerror(error));
}

int sf_event_describe(const struct sf_event_spec *spec, struct sf_session *session,
		      struct sf_event **event, struct sf_error *err)
{
	enum sf_kind kind = SF_KIND_SAMPLE;

	if (spec->class == SF_CLASS_OFFCPU)
		kind = SF_KIND_OFFCPU;
	if (spec->class == SF_CLASS_SPAN)
		kind = SF_KIND_SPAN;
	if (spec->class == SF_CLASS_INTEL_PT)
		kind = SF_KIND_GAP; /* what is decoded from it gets events of its own */
	*event = sf_session_add_event(session, spec->name, kind);
	(*event)->fields = spec->fields;
	(*event)->unit = spec->unit;
	(*event)->raw = spec->raw;
	if (!spec->format)
		return 0;
	return sf_session_add_format(session, spec->system, spec->format, strlen(spec->format),
				     &(*event)->tracepoint, err);
}
