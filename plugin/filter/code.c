// SPDX-License-Identifier: LGPL-2.1
#include "filter/code.h"

#include "filter/bound.h"

/* How the names of BPF programs, trampolines and the like begin. */
static const char *const generated_prefixes[] = { "bpf_", "ftrace_", "kprobe_", SF_OWN_FRAME };

#define for_each_of_type(i, tests, wanted)          \
	for (size_t i = 0; i < (tests)->count; i++) \
		if ((tests)->at[i]->field.type == (wanted))

static bool is_of_code(const struct sf_test *test)
{
	enum sf_type type = test->field.type;

	return sf_test_is_of_functions(test) || type == SF_TYPE_DSO || type == SF_TYPE_MAPPING;
}

void sf_code_tests_add(struct sf_code_tests *tests, struct sf_bound_filter *bound, u64 available)
{
	sf_vec_for_each(test, &bound->tests) {
		size_t i = 0;

		if (!is_of_code(test) || (available & test->field.needs) != test->field.needs)
			continue;
		while (i < tests->count && strcmp(tests->at[i]->text, test->text) != 0)
			i++;
		if (i == SF_CODE_TESTS)
			continue;
		if (i == tests->count)
			tests->at[tests->count++] = test;
		test->has_bits = true;
		test->bits = i;
	}
}

u64 sf_code_tests_bits(const struct sf_code_tests *tests, enum sf_type type)
{
	u64 bits = 0;

	for_each_of_type(i, tests, type)
		bits |= SF_NOT_YES(i) |
			(type == SF_TYPE_STACK ? 0 : SF_NOT_NO(i) | SF_NOT_ABSENT(i));
	return bits;
}

u64 sf_code_tests_judge(const struct sf_code_tests *tests, enum sf_type type, const char *text,
			size_t len)
{
	u64 ruled_out = 0;

	for_each_of_type(i, tests, type) {
		bool matches = text && sf_test_matches(tests->at[i], text, len);

		ruled_out |= matches ? 0 : SF_NOT_YES(i);
		/* One frame says nothing of the others. */
		if (type != SF_TYPE_STACK)
			ruled_out |= (matches || !text ? SF_NOT_NO(i) : 0) |
				     (text && tests->at[i]->na ? SF_NOT_ABSENT(i) : 0);
	}
	return ruled_out;
}

u64 sf_code_tests_outside_heap(const struct sf_code_tests *tests)
{
	u64 ruled_out = 0;

	for_each_of_type(i, tests, SF_TYPE_MAPPING) {
		bool only_heap = true;

		sf_vec_for_each(pattern, &tests->at[i]->patterns)
			only_heap &= pattern->is_region && !strcmp(pattern->text, "heap");
		ruled_out |= only_heap ? SF_NOT_YES(i) : 0;
	}
	return ruled_out;
}

static bool may_match_generated(const struct sf_pattern *pattern)
{
	size_t plain = pattern->kind == SF_PATTERN_GLOB ? strcspn(pattern->text, SF_GLOB_CHARS) :
							  pattern->len;

	for (size_t i = 0; i < ARRAY_SIZE(generated_prefixes); i++)
		if (!strncmp(pattern->text, generated_prefixes[i],
			     sf_min(plain, strlen(generated_prefixes[i]))))
			return true;
	return false;
}

u64 sf_code_tests_of_generated(const struct sf_code_tests *tests)
{
	u64 ruled_out = 0;

	for (size_t i = 0; i < tests->count; i++) {
		bool excluded = sf_test_is_of_functions(tests->at[i]);

		sf_vec_for_each(pattern, &tests->at[i]->patterns)
			excluded &= !may_match_generated(pattern);
		ruled_out |= excluded ? SF_NOT_YES(i) : 0;
	}
	return ruled_out;
}
