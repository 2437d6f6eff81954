// SPDX-License-Identifier: LGPL-2.1
/* Random filters on random samples. SF_SEED and SF_FILTERS choose which, and how many. */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "data-src.h"
#include "event/event.h"
#include "filter/oracle.h"

static struct oracle oracle;

/* A random filter may well be one that nothing could satisfy. No other refusal is right. */
static bool is_refused_as_impossible(const struct rig *rig)
{
	return strstr(rig->err.text, "contradicts") || strstr(rig->err.text, "no value of") ||
	       strstr(rig->err.text, "range is empty");
}

/* Binds the next random filter that is accepted, and returns the samples that it should keep. */
static u64 next_filter(struct rig *rig, bool complete)
{
	oracle_new_samples(&oracle, rig, complete);
	for (size_t i = 0; i < ORACLE_SAMPLES; i++) {
		struct sf_values *v = &oracle.samples[i].record.v;

		v->mem = sf_mem_decode(v->data_src);
	}
	for (;;) {
		u64 kept;
		sf_cleanup(free) char *text = oracle_new_filter(&oracle, &kept);

		if (rig_try(rig, text, SF_BIND_FILE))
			return kept;
		if (!is_refused_as_impossible(rig))
			fail_msg("%s", rig->err.text);
		/* Without an alternative to it, an impossible part makes the whole impossible. */
		if (kept && !strpbrk(text, "|({") && !strstr(text, " or "))
			fail_msg("it keeps a sample, and yet: %s", rig->err.text);
	}
}

static u64 kept_by_c(struct rig *rig)
{
	u64 kept = 0;

	for (size_t i = 0; i < ORACLE_SAMPLES; i++)
		kept |= (u64)(sf_bound_filter_test(rig->bound, &oracle.samples[i].record) ==
			      SF_KEEP)
			<< i;
	return kept;
}

static void expect_same(const struct rig *rig, u64 found, u64 expected)
{
	if (found != expected)
		fail_msg("%s: %#llx, not %#llx", sf_bound_filter_text(rig->bound), found, expected);
}

static void c_keeps_what_the_manual_says(void **state)
{
	unsigned int rounds = oracle_rounds(5000), mixed = 0;
	struct rig *rig = *state;

	oracle_start(&oracle);
	for (unsigned int round = 0; round < rounds; round++) {
		u64 kept = next_filter(rig, false);

		expect_same(rig, kept_by_c(rig), kept);
		mixed += kept && __builtin_popcountll(kept) < ORACLE_SAMPLES;
	}
	assert_true(mixed > rounds / 2);
}

static void printed_filter_parses_to_the_same(void **state)
{
	struct rig *rig = *state;

	oracle_start(&oracle);
	for (unsigned int round = oracle_rounds(2000); round; round--) {
		u64 kept = next_filter(rig, false);
		sf_cleanup(free) char *printed = sf_strdup(sf_bound_filter_text(rig->bound));

		rig_bind(rig, printed);
		assert_string_equal(sf_bound_filter_text(rig->bound), printed);
		expect_same(rig, kept_by_c(rig), kept);
	}
}

/* The kernel must not depend on what the recorder would not have filled in. */
static struct sf_values as_the_kernel_has_it(const struct rig *rig, const struct sf_values *values)
{
	struct sf_values seen = *values;

	seen.has = (seen.has & rig->reads) | (oracle_random(&oracle) & ~rig->reads);
	seen.mem = (struct sf_mem){ 0 };
	return seen;
}

static size_t terms_before_user_space(const struct rig *rig, u64 available)
{
	size_t term = 0;

	while (term < sf_bound_filter_terms(rig->bound) &&
	       sf_bound_filter_term_in_bpf(rig->bound, term, available))
		term++;
	return term;
}

/* Returns how many samples the kernel rejected. */
static unsigned int compare_with_kernel(struct rig *rig, u64 available)
{
	size_t decided = terms_before_user_space(rig, available);
	unsigned int rejected = 0;

	rig_load(rig, available);
	assert_int_equal(rig->reads & ~available, 0);
	for (size_t i = 0; i < ORACLE_SAMPLES; i++) {
		const struct sf_record *record = &oracle.samples[i].record;
		struct sf_values values = as_the_kernel_has_it(rig, &record->v);
		unsigned int in_c = sf_bound_filter_test(rig->bound, record);
		unsigned int in_kernel = rig_run(rig, &values);

		/* Elsewhere it may reject too, but only what C would. */
		if (in_c == SF_KEEP || in_c < SF_REJECT(decided, 0))
			expect_same(rig, in_kernel, in_c);
		else if (sf_bound_filter_term_in_bpf(rig->bound, (in_c - 1) / 2, available))
			expect_same(rig, in_kernel == SF_KEEP, false);
		rejected += in_kernel != SF_KEEP;
	}
	return rejected;
}

static void run_in_kernel(struct rig *rig, bool partial)
{
	unsigned int rounds = oracle_rounds(500), rejected = 0;

	oracle_start(&oracle);
	for (unsigned int round = 0; round < rounds; round++) {
		u64 kept = next_filter(rig, false);

		expect_same(rig, kept_by_c(rig), kept);
		rejected += compare_with_kernel(rig,
						partial ? (u32)oracle_random(&oracle) : UINT32_MAX);
	}
	assert_true(rejected > rounds * ORACLE_SAMPLES / 20);
}

static void bpf_gives_the_verdicts_of_c(void **state)
{
	run_in_kernel(*state, false);
}

static void bpf_with_some_values_rejects_only_what_c_would(void **state)
{
	run_in_kernel(*state, true);
}

static void bpf_decodes_any_word_as_c_does(void **state)
{
	struct rig *rig = *state;

	oracle_start(&oracle);
	rig_bind(rig, "mem_op == load");
	rig_load(rig, UINT32_MAX);
	for (unsigned int round = 20 * oracle_rounds(2000); round; round--) {
		struct sf_values values = { .data_src = oracle_random(&oracle) };
		struct sf_mem in_c;

		for (unsigned int thinner = round % 4; thinner; thinner--)
			values.data_src &= oracle_random(&oracle);
		in_c = sf_mem_decode(values.data_src);
		rig_run(rig, &values);
		assert_memory_equal(&values.mem, &in_c, sizeof(in_c));
		for (int part = 0; part < SF_MEM_PARTS; part++)
			assert_non_null(sf_mem_word(part, sf_mem_get(&in_c, part)));
	}
}

/* Makes signal_generate fire with the sample's code, errno and comm. */
static bool kernel_counts(int counter, const struct rig_args *args)
{
	siginfo_t info = { .si_signo = SIGURG, .si_code = args->code, .si_errno = args->error };
	u64 count;

	assert_int_equal(ioctl(counter, PERF_EVENT_IOC_RESET, 0), 0);
	assert_int_equal(prctl(PR_SET_NAME, args->comm), 0);
	assert_int_equal(syscall(SYS_rt_sigqueueinfo, getpid(), SIGURG, &info), 0);
	assert_int_equal(read(counter, &count, sizeof(count)), sizeof(count));
	return count;
}

/* Returns whether ftrace had the whole filter. */
static bool compare_with_ftrace(struct rig *rig, struct perf_event_attr *attr, u64 kept)
{
	sf_cleanup(close) int counter = (int)syscall(SYS_perf_event_open, attr, 0, -1, -1, 0);
	u64 terms, counted = 0;
	sf_cleanup(free) char *text = sf_bound_filter_to_ftrace(rig->bound, &terms);
	bool whole = terms + 1 == 1ULL << sf_bound_filter_terms(rig->bound);

	assert_true(counter >= 0);
	if (!text)
		return false;
	if (ioctl(counter, PERF_EVENT_IOC_SET_FILTER, text))
		fail_msg("the kernel refuses %s", text);
	for (size_t i = 0; i < ORACLE_SAMPLES; i++)
		counted |= (u64)kernel_counts(counter, &oracle.samples[i].args) << i;
	if (whole ? counted != kept : kept & ~counted)
		fail_msg("%s, as %s: %#llx, not %#llx", sf_bound_filter_text(rig->bound), text,
			 counted, kept);
	return whole;
}

static void ftrace_counts_what_the_manual_says(void **state)
{
	unsigned int rounds = oracle_rounds(1000), whole = 0;
	struct sf_event_specs specs = { 0 };
	struct rig *rig = *state;
	int keeper;

	if (geteuid())
		skip_because("needs root");
	if (sf_event_parse(&specs, "signal:signal_generate", &rig->err))
		skip_because(rig->err.text);
	specs.at->attr.size = sizeof(specs.at->attr);
	/* The last close of a tracepoint waits for the other CPUs. */
	keeper = (int)syscall(SYS_perf_event_open, &specs.at->attr, 0, -1, -1, 0);
	oracle_start(&oracle);
	oracle.only = (const char *[]){ "code", "args.errno", "args.comm", NULL };
	for (unsigned int round = 0; round < rounds; round++)
		whole += compare_with_ftrace(rig, &specs.at->attr, next_filter(rig, true));
	assert_true(whole > rounds / 5);
	close(keeper);
	sf_event_specs_release(&specs);
}

UNIT_MAIN(cmocka_unit_test_setup_teardown(c_keeps_what_the_manual_says, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(printed_filter_parses_to_the_same, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(bpf_gives_the_verdicts_of_c, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(bpf_with_some_values_rejects_only_what_c_would, rig_start,
					  rig_stop),
	  cmocka_unit_test_setup_teardown(bpf_decodes_any_word_as_c_does, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(ftrace_counts_what_the_manual_says, rig_start, rig_stop))
