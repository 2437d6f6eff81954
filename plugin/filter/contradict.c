// SPDX-License-Identifier: LGPL-2.1
/*
 * Finds parts of a filter that no record can satisfy. It takes one field at a time, and works out
 * the values for which each node could still come out as it must. It errs on the side of "could".
 */
#include "base/search.h"
#include "filter/bound.h"

/* Longer than any name, even with the slash that a cgroup gains. */
#define WHOLE_NAME (SF_FILTER_MAX_WORD + 2)

struct outcome {
	struct sf_set values;
	bool absent;
};

struct search {
	const struct sf_bound_filter *bound;
	const struct sf_test *subject;
	SF_VEC(const char *) names; /* that the subject is compared with, sorted */
	struct sf_error *err;
};

static bool same_subject(const struct sf_test *a, const struct sf_test *b)
{
	if (a->missing || b->missing || a->field.arg != b->field.arg || a->masked != b->masked ||
	    a->mask != b->mask)
		return false;
	/* "kernel" and "user" are one value. */
	return a->field.type == b->field.type && a->field.offset == b->field.offset;
}

static bool is_path(const struct sf_test *test)
{
	return test->field.type == SF_TYPE_DSO || test->field.type == SF_TYPE_MAPPING;
}

/* What two patterns must have in common to match one value. */
static const char *essence(const struct sf_test *test, const struct sf_pattern *pattern)
{
	const char *slash = is_path(test) ? strrchr(pattern->text, '/') : NULL;

	return slash ? slash + 1 : pattern->plain ?: pattern->text;
}

static int compare_names(const struct search *search, const char *a, const char *b, size_t len)
{
	bool any_case = search->subject->field.type == SF_TYPE_EVENT;

	return any_case ? strncasecmp(a, b, len) : strncmp(a, b, len);
}

static int by_name(const void *a, const void *b, void *search)
{
	return compare_names(search, *(const char *const *)a, *(const char *const *)b, WHOLE_NAME);
}

static void collect_names(struct search *search)
{
	sf_vec_for_each(test, &search->bound->tests)
		if (same_subject(test, search->subject))
			sf_vec_for_each(pattern, &test->patterns)
				if (pattern->text)
					*sf_vec_add(&search->names) = essence(test, pattern);
	if (search->names.count)
		qsort_r(search->names.at, search->names.count, sizeof(char *), by_name, search);
}

/* How many names sort before the first @len bytes of @text, or with @ties, not after them. */
static u64 rank(const struct search *search, const char *text, size_t len, bool ties)
{
	return sf_search_first(i, search->names.count,
			       compare_names(search, search->names.at[i], text, len) >= ties);
}

/* Ruling out one form of a function leaves the others, and a prefix may be that of any form. */
static bool is_plain(const struct sf_pattern *pattern, bool member)
{
	if (pattern->kind == SF_PATTERN_PREFIX)
		return *pattern->text != '_' && !strpbrk(pattern->text, "@.(<[ ");
	return member || !strcmp(pattern->plain, pattern->text);
}

/*
 * Text becomes numbers: 2n + 1 is the filter's nth name in sorted order, and the even ones are all
 * else. This adds those that may match if @member, or else those that must. It returns false
 * where it cannot tell.
 */
static bool add_ranks(const struct search *search, const struct sf_test *test, bool member,
		      struct sf_set *values)
{
	/* Stacks and spans have many names. Ruling out a path leaves others with its file name. */
	if (test->field.type == SF_TYPE_STACK || test->field.type == SF_TYPE_SPAN ||
	    (is_path(test) && !member))
		return false;
	sf_vec_for_each(pattern, &test->patterns) {
		bool prefix = pattern->kind == SF_PATTERN_PREFIX;
		size_t len = prefix ? pattern->len : WHOLE_NAME;

		if (!pattern->text || pattern->kind == SF_PATTERN_GLOB || (prefix && is_path(test)))
			return false;
		/* The event of one kind of core has a second name. */
		if (test->field.type == SF_TYPE_EVENT && sf_names_core_pmu(pattern->text))
			return false;
		if (test->field.type == SF_TYPE_SYM && !is_plain(pattern, member))
			return false;
		sf_set_add(values, 2 * rank(search, essence(test, pattern), len, false) + 1,
			   2 * rank(search, essence(test, pattern), len, true) -
				   !(prefix && member));
	}
	return true;
}

static void leaf_outcome(const struct search *search, const struct sf_test *test, bool want,
			 struct outcome *outcome)
{
	bool member = want != test->negated, known = true;

	outcome->absent = member && test->na;
	if (sf_field_is_text(&test->field))
		known = add_ranks(search, test, member, &outcome->values);
	else
		sf_set_add_all(&outcome->values, &test->ranges);
	if (!known)
		sf_set_add(&outcome->values, 0, UINT64_MAX);
	sf_set_settle(&outcome->values);
	if (known && !member)
		sf_set_invert(&outcome->values, test->domain);
}

static bool is_impossible(const struct outcome *outcome)
{
	return !outcome->values.count && !outcome->absent;
}

static int find_outcome(const struct search *search, const struct sf_node *node, bool want,
			struct outcome *outcome);

static int join_outcomes(const struct search *search, const struct sf_node *node, bool want,
			 struct outcome *outcome)
{
	bool all = sf_node_needs_all(node, want);

	for (size_t i = 0; i < node->children.count; i++) {
		const struct sf_node *child = node->children.at[i];
		struct outcome part = { 0 };
		int ret = find_outcome(search, child, sf_node_passes_down(node, want), &part);

		if (all && i) {
			sf_set_intersect(&outcome->values, &part.values);
			outcome->absent &= part.absent;
		} else {
			sf_set_add_all(&outcome->values, &part.values);
			outcome->absent |= part.absent;
		}
		free(part.values.at);
		if (ret)
			return ret;
		if (is_impossible(outcome))
			return sf_span_fail(
				&child->span, search->err,
				want ? "both a comma and && mean \"and\"; for \"or\", write || or 'in {a, b}'" :
				       NULL,
				"this contradicts what the filter already asks of %s",
				search->subject->field.name);
	}
	if (!all)
		sf_set_settle(&outcome->values);
	return 0;
}

static int find_outcome(const struct search *search, const struct sf_node *node, bool want,
			struct outcome *outcome)
{
	const struct sf_test *test = sf_leaf_test(search->bound, node);

	if (node->kind != SF_NODE_LEAF)
		return join_outcomes(search, node, want, outcome);
	if (!same_subject(test, search->subject)) {
		sf_set_add(&outcome->values, 0, UINT64_MAX);
		outcome->absent = true;
		return 0;
	}
	leaf_outcome(search, test, want, outcome);
	if (is_impossible(outcome))
		return sf_span_fail(&node->span, search->err, NULL, "no value of %s makes this %s",
				    test->field.name, want ? "true" : "false, as its ! asks");
	return 0;
}

int sf_bound_filter_check_possible(const struct sf_bound_filter *bound, struct sf_error *err)
{
	sf_vec_for_each(test, &bound->tests) {
		struct search search = { bound, bound->tests.at, .err = err };
		struct outcome outcome = { 0 };
		int ret;

		while (search.subject < test && !same_subject(search.subject, test))
			search.subject++;
		if (search.subject < test || test->missing)
			continue;
		collect_names(&search);
		ret = find_outcome(&search, &bound->filter->root, true, &outcome);
		free(outcome.values.at);
		free(search.names.at);
		if (ret)
			return ret;
	}
	return 0;
}
