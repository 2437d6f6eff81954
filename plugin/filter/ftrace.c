// SPDX-License-Identifier: LGPL-2.1
/* Translation into ftrace's filter syntax, of those terms that mean the very same there. */
#include <ctype.h>
#include <event-parse.h>

#include "filter/bound.h"
#include "model/syscall-args.h"

/* The kernel takes a filter shorter than a page, and strings shorter than 256 bytes. */
#define MAX_FILTER 4000
#define MAX_STRING 255

static const char *ftrace_name(const struct sf_bound_filter *bound, const struct sf_test *test)
{
	if (test->field.arg)
		return test->field.name;
	/*
	 * Of our own fields only cpu means the same in ftrace. Its pids are those of the initial
	 * PID namespace, and its comm differs from /proc's and perf's for idle tasks and kernel
	 * workers.
	 */
	if (test->field.type == SF_TYPE_CPU && !test->masked &&
	    !tep_find_any_field(bound->event->tracepoint, "CPU"))
		return "CPU";
	return NULL;
}

static void print_compare(struct sf_out *out, const struct sf_test *test, const char *name,
			  const char *op, u64 value)
{
	sf_out_printf(out, "%s %s ", name, op);
	if (test->bias)
		sf_out_s64(out, (s64)(value ^ test->bias));
	else
		sf_out_u64(out, value);
}

static void print_range(struct sf_out *out, const struct sf_test *test, const char *name,
			const struct sf_interval *range)
{
	if (range->low == range->high) {
		print_compare(out, test, name, "==", range->low);
	} else if (range->high == test->domain.high) {
		print_compare(out, test, name, ">=", range->low);
	} else if (range->low == test->domain.low) {
		print_compare(out, test, name, "<=", range->high);
	} else {
		sf_out_char(out, '(');
		print_compare(out, test, name, ">=", range->low);
		sf_out_str(out, " && ");
		print_compare(out, test, name, "<=", range->high);
		sf_out_char(out, ')');
	}
}

static void print_stored(struct sf_out *out, const char *name, u64 low, u64 high)
{
	sf_out_printf(out, " || (%s >= %llu && %s <= %llu)", name, low, name, high);
}

/* To ftrace the argument is unsigned, and a negative int may or may not have been extended. */
static bool print_signed_arg(struct sf_out *out, const struct sf_test *test, const char *name)
{
	sf_out_printf(out, "%s < 0", name); /* never true there, and each range follows an || */
	sf_vec_for_each(range, &test->ranges) {
		s64 low = (s64)(sf_max(range->low, test->domain.low) ^ test->bias);
		s64 high = (s64)(sf_min(range->high, test->domain.high) ^ test->bias);

		if (low > high)
			continue;
		if (high >= 0)
			print_stored(out, name, sf_max(low, 0), high);
		if (low < 0 && test->field.size == sizeof(u32))
			print_stored(out, name, (u32)low, (u32)sf_min(high, -1));
		if (low < 0 && test->field.arg->size == sizeof(u64))
			print_stored(out, name, low, sf_min(high, -1));
	}
	return true;
}

static bool print_ranges(struct sf_out *out, const struct sf_test *test, const char *name)
{
	sf_vec_for_each(range, &test->ranges) {
		/* ftrace compares CPUs as signed ints. */
		if (!test->field.arg &&
		    (range->low > INT32_MAX ||
		     (range->high > INT32_MAX && range->high != test->domain.high)))
			return false;
		sf_out_str(out, range == test->ranges.at ? "" : " || ");
		print_range(out, test, name, range);
	}
	return test->ranges.count;
}

/* ftrace's & asks whether any bit is set, so it can only tell zero from the rest. */
static bool print_mask(struct sf_out *out, const struct sf_test *test, const char *name)
{
	if (test->ranges.count != 1 || test->ranges.at[0].high ||
	    (sf_field_is_signed(&test->field) && test->mask > INT64_MAX))
		return false;
	sf_out_printf(out, "!(%s & %llu)", name, test->mask);
	return true;
}

/*
 * ftrace has no escapes, reads a leading ! or digit in a pattern as something else, and matches
 * other globs against the padding of an array. It compares no further than the array's end.
 */
static bool is_plain(const struct sf_test *test, const struct sf_pattern *pattern)
{
	bool fixed = !(test->field.arg->flags & TEP_FIELD_IS_DYNAMIC);

	if (pattern->kind == SF_PATTERN_GLOB || !pattern->len || pattern->len >= MAX_STRING ||
	    (fixed && pattern->len >= test->field.size) || strpbrk(pattern->text, "\"\\"))
		return false;
	return pattern->kind == SF_PATTERN_EXACT ||
	       (*pattern->text != '!' && !isdigit((u8)*pattern->text));
}

static bool print_patterns(struct sf_out *out, const struct sf_test *test, const char *name)
{
	sf_vec_for_each(pattern, &test->patterns) {
		bool exact = pattern->kind == SF_PATTERN_EXACT;

		if (!is_plain(test, pattern))
			return false;
		sf_out_printf(out, "%s%s %s \"%s%s\"", pattern == test->patterns.at ? "" : " || ",
			      name, exact ? "==" : "~", pattern->text, exact ? "" : "*");
	}
	return true;
}

static bool print_test(struct sf_out *out, const struct sf_bound_filter *bound,
		       const struct sf_test *test, bool want)
{
	const char *name = ftrace_name(bound, test);
	bool is_signed_arg =
		test->field.arg && !test->masked && sf_signed_syscall_arg(test->field.arg);
	bool done;

	if (!name || test->na)
		return false;
	/* The caller may leave anything in the upper half of an int. User space then decides. */
	if (is_signed_arg && test->field.size < test->field.arg->size)
		sf_out_printf(out, "((%s > %u && %s < %llu) || ", name, UINT32_MAX, name,
			      (u64)INT32_MIN);
	sf_out_str(out, want != test->negated ? "(" : "!(");
	if (test->field.type == SF_TYPE_STRING)
		done = print_patterns(out, test, name);
	else if (is_signed_arg)
		done = print_signed_arg(out, test, name);
	else
		done = test->masked ? print_mask(out, test, name) : print_ranges(out, test, name);
	sf_out_str(out, is_signed_arg && test->field.size < test->field.arg->size ? "))" : ")");
	return done;
}

/* A tracepoint's fields are never absent, so ftrace's two-valued logic gives our result. */
static bool print_node(struct sf_out *out, const struct sf_bound_filter *bound,
		       const struct sf_node *node, bool want)
{
	if (node->kind == SF_NODE_LEAF)
		return print_test(out, bound, sf_leaf_test(bound, node), want);
	sf_out_char(out, '(');
	sf_vec_for_each(child, &node->children) {
		if (child != node->children.at)
			sf_out_str(out, sf_node_needs_all(node, want) ? " && " : " || ");
		if (!print_node(out, bound, *child, sf_node_passes_down(node, want)))
			return false;
	}
	sf_out_char(out, ')');
	return true;
}

char *sf_bound_filter_to_ftrace(const struct sf_bound_filter *bound, u64 *terms)
{
	struct sf_out out;

	*terms = 0;
	if (!bound->event || !bound->event->tracepoint)
		return NULL;
	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t i = 0; i < bound->terms.count; i++) {
		size_t before = out.len;

		sf_out_str(&out, before ? " && " : "");
		if (print_node(&out, bound, &bound->terms.at[i].node, true) && out.len < MAX_FILTER)
			*terms |= 1ULL << i;
		else
			out.len = before;
	}
	if (*terms)
		return sf_out_take(&out);
	sf_out_release(&out);
	return NULL;
}
