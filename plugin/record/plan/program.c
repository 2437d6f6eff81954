// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/program.h"

#include <sys/utsname.h>

#include "model/tables.h"
#include "perf/parse.h"
#include "perf/quirks.h"
#include "quirks.h"

/* The programs know these two machines' registers. */
#if defined(__x86_64__) || defined(__aarch64__)
#define FROM_REGISTERS (SF_HAS_IP | SF_HAS_MODE)
#else
#define FROM_REGISTERS 0
#endif

#define FROM_TASK   sf_fields_from(SF_FROM_TASK)
#define FROM_DRIVER sf_fields_from(SF_FROM_DRIVER)
#define PREPARED    sf_fields_from(SF_FROM_PAGE_TABLES)
#define OF_WAITS    sf_fields_from(SF_FROM_WAIT)

#define OF_PROBES   (SF_HAS_PROBE | SF_HAS_ARGS | SF_HAS_RETVAL)
#define CODE_FIELDS (SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_MAPPING)
/* The size of a task's kernel stack, unless a page is larger. */
#define KERNEL_STACK_SIZE 16384

u64 sf_plan_kernel_fields(const struct sf_event_spec *spec)
{
	if (spec->class == SF_CLASS_TRACEPOINT || spec->class == SF_CLASS_INTEL_PT)
		return 0;
	return spec->fields & (SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_PERIOD | FROM_TASK |
			       FROM_REGISTERS | FROM_DRIVER | OF_WAITS | OF_PROBES | SF_HAS_SPAN);
}

u64 sf_plan_code_fields(const struct sf_event_spec *spec)
{
	return FROM_REGISTERS && sf_plan_kernel_fields(spec) ? spec->fields & CODE_FIELDS : 0;
}

bool sf_plan_has_code_tables(const struct sf_plan *plan)
{
	sf_vec_for_each(event, &plan->events)
		if (event->code.code_bits)
			return true;
	return false;
}

/* Only the event itself can write these, and only it has the registers that the hardware saved. */
static bool needs_own_sample(const struct sf_event_plan *event)
{
	return event->attr.precise_ip || event->spec->raw != SF_RAW_OPAQUE ||
	       (event->fields & (PREPARED | SF_HAS_ID | SF_HAS_RAW));
}

/* A bit for each 8 bytes of struct sf_values that hold has or one of @fields. */
static u32 words_of(u64 fields)
{
	u32 words = 1;

	for (const struct sf_field *field = sf_fields; field < sf_fields + SF_FIELDS; field++)
		/* The parts of data_src are decoded again from the word. */
		if (field->needs & fields && field->size && field->shape != SF_AS_MEM)
			words |= (2U << (field->offset + field->size - 1) / 8) -
				 (1U << field->offset / 8);
	return words;
}

/* A clock counts all the time but samples only in its modes, which would look like loss. */
static void move_modes_to_program(struct sf_event_plan *event)
{
	struct perf_event_attr *attr = &event->attr;

	if (!FROM_REGISTERS || event->spec->class != SF_CLASS_CLOCK ||
	    !(attr->exclude_user || attr->exclude_kernel))
		return;
	event->config.skip_modes = attr->exclude_user << SF_MODE_USER | attr->exclude_kernel
										<< SF_MODE_KERNEL;
	event->config.reads |= SF_HAS_MODE;
	attr->exclude_user = 0;
	attr->exclude_kernel = 0;
}

static bool can_copy_stacks(const struct sf_plan *plan, const struct sf_event_plan *event)
{
	return FROM_REGISTERS && (event->fields & SF_HAS_STACK) &&
	       plan->host->long_size == sizeof(u64);
}

static void compile(struct sf_plan *plan, struct sf_event_plan *event, u64 available)
{
	if (!event->bound)
		return;
	/* A program cannot read perf's clock, which a recording with Intel PT uses. */
	if (sf_record_options_intel_pt(plan->options))
		available &= ~(SF_HAS_TIME | CODE_FIELDS);
	sf_code_tests_add(&plan->code_tests, event->bound, available);
	sf_bound_filter_compile(event->bound, available, &event->code);
	for (size_t term = 0; term < sf_bound_filter_terms(event->bound); term++) {
		if (sf_bound_filter_term_in_bpf(event->bound, term, available))
			event->kernel_terms |= 1ULL << term;
		if (sf_bound_filter_term_drops(event->bound, term, available))
			event->dropping_terms |= 1ULL << term;
	}
}

/* All three bits of each comparison of @type that the compiled filter looks at. */
static u64 bits_read(const struct sf_plan *plan, const struct sf_event_plan *event,
		     enum sf_type type)
{
	u64 bits = 0;

	for (size_t i = 0; i < plan->code_tests.count; i++) {
		u64 own = SF_NOT_YES(i) | SF_NOT_NO(i) | SF_NOT_ABSENT(i);

		bits |= event->code.code_bits & own ? own : 0;
	}
	return bits & sf_code_tests_bits(&plan->code_tests, type);
}

static bool has_uprobes(const struct sf_record_options *options)
{
	sf_vec_for_each(probes, &options->probes)
		if (probes->fds.count)
			return true;
	return false;
}

/* Fills in what both kinds of program need for stacks and code, and returns what that reads. */
static u64 configure_code(const struct sf_plan *plan, struct sf_event_plan *event)
{
	const struct sf_code_tests *tests = &plan->code_tests;
	struct sf_code_config *code = &event->config.code;

	event->config.copy = (struct sf_copy_config){
		.kernel_stack_size = sf_max(KERNEL_STACK_SIZE, sysconf(_SC_PAGESIZE)),
		.sends = event->copies_stack,
		.shares = event->copies_stack &&
			  (event->path == SF_PATH_EMIT || event->path == SF_PATH_PROBE),
		.amid_probes = has_uprobes(plan->options),
#ifdef __aarch64__
		.arm64 = true,
#endif
	};
	*code = (struct sf_code_config){
		.by_ip = bits_read(plan, event, SF_TYPE_SYM) | bits_read(plan, event, SF_TYPE_DSO),
		.by_stack = bits_read(plan, event, SF_TYPE_STACK),
		.by_addr = bits_read(plan, event, SF_TYPE_MAPPING),
		.outside_heap = sf_code_tests_outside_heap(tests),
		.kernel_data =
			sf_code_tests_judge(tests, SF_TYPE_MAPPING, "kernel", strlen("kernel")),
		/*
		 * The kernel refuses that helper on a precise event without both parts of a
		 * callchain.
		 */
		.walks_kernel = !event->attr.precise_ip,
	};
	return (code->by_ip ? SF_HAS_TID | SF_HAS_IP : 0) |
	       (code->by_stack ? SF_HAS_TID | SF_HAS_IP | SF_HAS_MODE : 0) |
	       (code->by_addr ? SF_HAS_TID | SF_HAS_ADDR : 0);
}

void sf_plan_offcpu_program(struct sf_plan *plan, struct sf_event_plan *event)
{
	bool copies = can_copy_stacks(plan, event);

	event->path = SF_PATH_OFFCPU;
	event->copies_stack = copies && event->graph == SF_CALL_GRAPH_WHOLE;
	event->copies_waker =
		copies && plan->options->waker_stack && event->graph != SF_CALL_GRAPH_FP;
	compile(plan, event,
		sf_plan_kernel_fields(event->spec) |
			(copies ? sf_plan_code_fields(event->spec) : 0));
	event->code.reads |= configure_code(plan, event) & SF_HAS_TID;
}

void sf_plan_probe_program(struct sf_plan *plan, struct sf_event_plan *event, u64 needs)
{
	bool span = event->spec->class == SF_CLASS_SPAN;
	u64 sent = (event->fields & (SF_HAS_TID | SF_HAS_CGROUP | OF_PROBES)) | (needs & FROM_TASK);
	u64 early;

	/* A span is judged at its start, when the worker may not yet know its task. */
	if (span)
		sent |= SF_HAS_TIME | SF_HAS_DURATION | SF_HAS_COMM | SF_HAS_PROCESS;
	event->path = span ? SF_PATH_SPAN : SF_PATH_PROBE;
	event->copies_stack = can_copy_stacks(plan, event) && event->graph == SF_CALL_GRAPH_WHOLE;
	compile(plan, event,
		(sf_plan_kernel_fields(event->spec) | sf_plan_code_fields(event->spec)) &
			event->fields);
	event->config = (struct sf_sample_config){
		.words = words_of(sent),
		.pid_ns = plan->host->pid_ns,
		.user = plan->user,
		.follow = event->follows,
		.cgroup = event->cgroup ? event->cgroup->id : 0,
		.recorder = getpid(),
	};
	early = event->code.reads | configure_code(plan, event);
	event->config.reads = early | sent;
	event->config.late = sent & ~early;
}

/* The program must see a sample as the worker will. */
static void configure_quirks(struct sf_event_plan *event)
{
	sf_cleanup(free) char *cpuid =
		sf_event_takes_counter(event->spec) ? sf_event_cpuid() : NULL;
	struct sf_sample_config *config = &event->config;
	struct utsname names = { 0 };

	uname(&names);
	config->quirks =
		sf_perf_quirks(cpuid, names.release, event->spec->class == SF_CLASS_IBS_OP);
	if (!event->from_registers)
		config->quirks &= ~SF_QUIRK_ONLY_REGISTERS;
	else if (config->reads & SF_HAS_ADDR)
		config->reads |= SF_HAS_DATA_SRC;
}

void sf_plan_sample_program(struct sf_plan *plan, struct sf_event_plan *event, u64 needs)
{
	u64 available = sf_plan_kernel_fields(event->spec) & (event->fields | SF_HAS_UID);
	struct sf_sample_config *config = &event->config;
	u64 sent = 0, for_code;

	if ((needs & PREPARED) && plan->host->prepares_samples())
		available |= needs & PREPARED;
	if (plan->host->long_size == sizeof(u64))
		available |= sf_plan_code_fields(event->spec) & event->fields;
	compile(plan, event, available);
	event->copies_stack = can_copy_stacks(plan, event) && event->graph == SF_CALL_GRAPH_WHOLE;
	/* With a program, the kernel skips the samples that interrupt other BPF work. */
	if (!event->dropping_terms && !event->copies_stack && !event->follows &&
	    !(needs & SF_HAS_UID)) {
		event->kernel_terms = 0;
		return;
	}
	event->path = needs_own_sample(event) ? SF_PATH_PASS : SF_PATH_EMIT;
	/* The filter runs again in the worker, and must see there what it saw in the kernel. */
	if (event->path == SF_PATH_EMIT)
		sent = (event->fields & (FROM_DRIVER | SF_HAS_CGROUP | SF_HAS_TID)) |
		       (needs & FROM_TASK) | (event->attr.freq ? SF_HAS_PERIOD : 0);
	else if (needs & SF_HAS_UID)
		sent = SF_HAS_UID;
	*config = (struct sf_sample_config){
		.reads = event->code.reads | sent,
		.words = sent || event->path == SF_PATH_EMIT || event->copies_stack ?
				 words_of(sent) :
				 0,
		.pid_ns = plan->host->pid_ns,
		.user = plan->user,
		.pass = event->path == SF_PATH_PASS,
		.decode = !!(event->code.reads & SF_HAS_DATA_SRC),
		.zero_is_address = sf_perf_zero_is_address(&event->attr),
		.follow = event->follows,
	};
	for_code = configure_code(plan, event);
	config->reads |= for_code;
	config->late = sent & ~event->code.reads & ~for_code;
	if (config->reads & (SF_HAS_WEIGHT | SF_HAS_WEIGHTS))
		config->reads |= event->fields & (SF_HAS_WEIGHT | SF_HAS_WEIGHTS);
	move_modes_to_program(event);
	configure_quirks(event);
}
