// SPDX-License-Identifier: LGPL-2.1
/*
 * Finds parts of a filter that no record can satisfy. It takes one field at a time, and works out
 * the values for which each node could still come out as it must. It errs on the side of "could".
 */
#include "filter/bound.h"

struct outcome {
	struct sf_set values;
	bool absent;
};

static bool same_subject(const struct sf_test *a, const struct sf_test *b)
{
	if (a->missing || b->missing || a->field.arg != b->field.arg || a->masked != b->masked ||
	    a->mask != b->mask)
		return false;
	/* "kernel" and "user" are one value. */
	return a->field.type == b->field.type && a->field.offset == b->field.offset;
}

/* Stands a hash in for each name. Returns false if the test can match more than it names. */
static bool add_hashes(const struct sf_test *test, struct sf_set *values)
{
	enum sf_type type = test->field.type;

	if (type == SF_TYPE_STACK)
		return false;
	sf_vec_for_each(pattern, &test->patterns) {
		const char *text = pattern->text, *slash = text ? strrchr(text, '/') : NULL;
		u64 hash = 0;

		if (pattern->kind != SF_PATTERN_EXACT || !text)
			return false;
		if (slash && (type == SF_TYPE_DSO || type == SF_TYPE_MAPPING))
			text = slash + 1;
		for (; *text; text++)
			hash = sf_hash_mix(hash, type == SF_TYPE_EVENT ? *text | 0x20 : *text);
		sf_set_add(values, hash, hash);
	}
	return true;
}

static void leaf_outcome(const struct sf_test *test, bool want, struct outcome *outcome)
{
	enum sf_type type = test->field.type;
	bool member = want != test->negated, known = true;

	outcome->absent = member && test->na;
	if (!sf_field_is_text(&test->field))
		sf_set_add_all(&outcome->values, &test->ranges);
	else if (!member && (type == SF_TYPE_DSO || type == SF_TYPE_MAPPING))
		known = false; /* ruling out one path leaves others with that file name */
	else
		known = add_hashes(test, &outcome->values);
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

struct search {
	const struct sf_bound_filter *bound;
	const struct sf_test *subject;
	struct sf_error *err;
};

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
	leaf_outcome(test, want, outcome);
	if (is_impossible(outcome))
		return sf_span_fail(&node->span, search->err, NULL, "no value of %s makes this %s",
				    test->field.name, want ? "true" : "false, as its ! asks");
	return 0;
}

int sf_bound_filter_check_possible(const struct sf_bound_filter *bound, struct sf_error *err)
{
	sf_vec_for_each(test, &bound->tests) {
		struct search search = { bound, bound->tests.at, err };
		struct outcome outcome = { 0 };
		int ret;

		while (search.subject < test && !same_subject(search.subject, test))
			search.subject++;
		if (search.subject < test || test->missing)
			continue;
		ret = find_outcome(&search, &bound->filter->root, true, &outcome);
		free(outcome.values.at);
		if (ret)
			return ret;
	}
	return 0;
}
