// SPDX-License-Identifier: LGPL-2.1
/* Why a filter kept nothing. */
#include "data-src.h"
#include "filter/bound.h"

#define SHOWN_TERM 200

/* A hint for a comparison that is often misunderstood, or NULL. */
static const char *trap_of(const struct sf_test *test)
{
	const struct sf_set *ranges = &test->ranges;
	enum sf_op op = test->typed->op;

	if (!strcmp(test->field.name, "mem_dtlb") && sf_set_has(ranges, SF_MEM_DTLB_L1_HIT) &&
	    !sf_set_has(ranges, SF_MEM_DTLB_ANY_HIT))
		return "Intel does not tell which TLB hit, so there write any_hit";
	if (!strcmp(test->field.name, "mem_lock") &&
	    sf_set_has(ranges, SF_MEM_LOCK_LOCKED) == test->negated)
		return "AMD IBS gives na for an access that is not locked";
	if (test->field.type == SF_TYPE_CGROUP && op == SF_OP_EQ)
		return "== leaves out the cgroups below this one, which ~ \"PATH/*\" matches";
	sf_vec_for_each(pattern, &test->patterns) {
		if (test->negated || pattern->kind != SF_PATTERN_EXACT || !pattern->text)
			continue;
		if (op == SF_OP_MATCH)
			return "a pattern must match the whole name, so \"*part*\" finds a part";
		if (strchr(pattern->text, '*'))
			return "only ~ takes a pattern";
	}
	return NULL;
}

static void explain_term(struct sf_out *out, const struct sf_bound_filter *bound,
			 const struct sf_term *term, u64 refused, u64 lacking)
{
	sf_out_printf(out, "\n  '%.*s%s' rejected %llu", SHOWN_TERM, term->text,
		      strlen(term->text) > SHOWN_TERM ? "..." : "", refused + lacking);
	if (lacking && refused)
		sf_out_printf(out, ", of which %llu lacked a value that it reads", lacking);
	else if (lacking)
		sf_out_str(out, ", all of which lacked a value that it reads");
	sf_node_for_each_test(test, bound, &term->node)
	{
		if (!trap_of(test))
			continue;
		sf_out_printf(out, "; %s", trap_of(test));
		break;
	}
}

void sf_bound_filter_explain(const struct sf_bound_filter *bound, const struct sf_event *event,
			     const u64 rejected[SF_VERDICTS])
{
	sf_cleanup(free) char *terms = NULL;
	struct sf_out out;
	u64 total = 0;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t i = 0; i < bound->terms.count; i++) {
		u64 refused = rejected[SF_REJECT(i, 0)], lacking = rejected[SF_REJECT(i, 1)];

		if (refused || lacking)
			explain_term(&out, bound, &bound->terms.at[i], refused, lacking);
		total += refused + lacking;
	}
	terms = sf_out_take(&out);
	if (total)
		sf_warn("the filter kept nothing of %s:%s", event->name, terms);
}
