// SPDX-License-Identifier: LGPL-2.1
/* Type checking of one comparison: its field and its operator. */
#include <event-parse.h>

#include "filter/bound.h"
#include "filter/show.h"
#include "filter/words.h"

#define LISTED_ARGS 24

static void print_args(struct sf_out *out, const struct sf_event *event)
{
	size_t count = 0;

	sf_out_printf(out, "%s has: ", event->name);
	for (struct tep_format_field *arg = event->tracepoint->format.fields;
	     arg && count < LISTED_ARGS; arg = arg->next)
		sf_out_printf(out, "%s%s%s", count++ ? ", " : "",
			      sf_field_hides(arg->name) ? "args." : "", arg->name);
	sf_out_str(out, count ? "\n" : "no fields of its own\n");
}

int sf_fail_unknown_field(const struct sf_event *event, const struct sf_token *token,
			  struct sf_error *err)
{
	const char *nearest = sf_field_suggest(event, token->text);
	sf_cleanup(free) char *hint = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	if (event && event->tracepoint)
		print_args(&out, event);
	sf_out_str(&out, "'trace-cmd sample-filter list fields' lists the fields");
	if (!event && !nearest)
		sf_out_str(&out, "; a tracepoint's own need that event");
	hint = sf_out_take(&out);
	if (nearest)
		return sf_span_fail(&token->span, err, hint,
				    "unknown field '%s'; did you mean '%s'?", token->text, nearest);
	return sf_span_fail(&token->span, err, hint, "unknown field '%s'", token->text);
}

static int check_field(struct sf_checker *checker)
{
	const struct sf_event *event = checker->bound->event;
	struct sf_test *test = checker->test;
	const struct sf_token *name = &test->typed->field;
	int ret = sf_field_lookup(event, name->text, &test->field);

	if (ret == -EOPNOTSUPP)
		return sf_span_fail(&name->span, checker->err, NULL,
				    "%s is a '%s'; a filter compares only numbers and strings",
				    name->text, test->field.arg->type);
	if (ret && checker->bound->mode == SF_BIND_LIVE)
		return sf_fail_unknown_field(event, name, checker->err);
	if (ret) {
		test->missing = true;
		test->field = (struct sf_field){ .name = name->text, .type = SF_TYPE_STRING };
	}
	if (test->field.arg &&
	    (sf_field_hides(test->field.name) || !strcasecmp(test->field.name, "not")))
		sf_out_str(&checker->text, "args.");
	sf_out_str(&checker->text, test->field.name);
	return 0;
}

static void print_as_typed(struct sf_out *out, const struct sf_token *token)
{
	if (token->quoted)
		sf_filter_quote(out, token->text);
	else
		sf_out_str(out, token->text);
}

static int check_item(struct sf_checker *checker, enum sf_op op, const struct sf_item *item)
{
	struct sf_test *test = checker->test;

	if (sf_token_is_na(&item->low) && !item->high.text) {
		if (op >= SF_OP_LE && op <= SF_OP_GT)
			return sf_span_fail(&item->low.span, checker->err, "write == na or != na",
					    "na is the lack of a value, and has no order");
		test->na = true;
		sf_out_str(&checker->text, "na");
	} else if (test->missing) {
		print_as_typed(&checker->text, &item->low);
		if (item->high.text) {
			sf_out_str(&checker->text, item->inclusive ? " - " : " .. ");
			print_as_typed(&checker->text, &item->high);
		}
	} else if (sf_field_is_text(&test->field)) {
		return sf_check_text_item(checker, op, item);
	} else {
		return sf_check_number_item(checker, op, item);
	}
	return 0;
}

static int check_items(struct sf_checker *checker, enum sf_op op, const struct sf_item *items,
		       size_t count)
{
	int ret = 0;

	checker->test->negated = op == SF_OP_NE || op == SF_OP_NO_MATCH || op == SF_OP_NOT_IN;
	sf_out_printf(&checker->text, " %s %s", sf_op_names[op], count > 1 ? "{" : "");
	for (size_t i = 0; !ret && i < count; i++) {
		sf_out_str(&checker->text, i ? ", " : "");
		ret = check_item(checker, op, &items[i]);
	}
	sf_out_str(&checker->text, count > 1 ? "}" : "");
	return ret;
}

/* In perf_mem_data_src, "not available" is 0, or an NA value such as PERF_MEM_OP_NA. */
static bool is_perf_na(const struct sf_field *field, const struct sf_token *token)
{
	enum sf_mem_part part = sf_field_mem_part(field);
	u64 number;

	if (sf_token_is_na(token))
		return true;
	if (sf_number_parse(SF_TYPE_NUMBER, token->text, &number) || part == SF_MEM_REMOTE)
		return false;
	if (part == SF_MEM_LVL)
		return number == 0 || number == 15;
	if (part == SF_MEM_HOPS)
		return number == 0;
	return number == 1 || (number == 0 && part != SF_MEM_LOCK);
}

/* Turns a numeric mask, as in perf's "mem_op & 6", into the words whose bits it has. */
static int check_flag_number(struct sf_checker *checker, const struct sf_item *mask, u64 number)
{
	const struct sf_field *field = &checker->test->field;
	enum sf_mem_part part = sf_field_mem_part(field);
	struct sf_item items[SF_MAX_WORDS];
	struct sf_words words;
	size_t count = 0;

	sf_field_words(field, &words);
	for (size_t i = 0; i < words.count; i++) {
		if (words.at[i].number == SF_NO_NUMBER || !(words.at[i].number & number))
			continue;
		items[count] = *mask;
		items[count++].low.text = (char *)words.at[i].name;
	}
	if (number & 1 && part != SF_MEM_LVL && part != SF_MEM_REMOTE && part != SF_MEM_HOPS)
		items[count++] = (struct sf_item){ .low.text = "na" };
	if (!count)
		return check_items(checker, SF_OP_EQ, mask, 1);
	return check_items(checker, count > 1 ? SF_OP_IN : SF_OP_EQ, items, count);
}

/*
 * perf compares the mem_* fields as raw bits. This rewrites its idioms, such as "mem_op & load" and
 * "mem_lvl > na", as comparisons of words.
 */
static int check_memory(struct sf_checker *checker)
{
	const struct sf_comparison *typed = checker->test->typed;
	const struct sf_field *field = &checker->test->field;
	struct sf_item mask = { .low = typed->mask }, na = { .low.text = "na" };
	enum sf_op op = typed->op;
	u64 number;

	if (mask.low.text && !sf_number_parse(SF_TYPE_NUMBER, mask.low.text, &number))
		return check_flag_number(checker, &mask, number);
	if (mask.low.text)
		return check_items(checker, SF_OP_EQ, &mask, 1);
	if (op < SF_OP_MATCH && is_perf_na(field, &typed->items.at[0].low)) {
		if (op == SF_OP_EQ || op == SF_OP_NE)
			return check_items(checker, op, &na, 1);
		/* PERF_MEM_LVLNUM_NA is the highest level; every other na is the lowest value. */
		if (op == SF_OP_GT || (op == SF_OP_LT && sf_field_mem_part(field) == SF_MEM_LVL))
			return check_items(checker, SF_OP_NE, &na, 1);
	}
	return check_items(checker, op, typed->items.at, typed->items.count);
}

static int check_alone(struct sf_checker *checker)
{
	struct sf_test *test = checker->test;
	sf_cleanup(free) char *hint = NULL;

	if (test->missing)
		return 0;
	/* As in C, a tracepoint's number is true unless it is zero. */
	if (test->masked || test->field.type == SF_TYPE_INTEGER) {
		sf_set_add(&test->ranges, test->bias, test->bias);
		test->negated = true;
		return 0;
	}
	if (test->field.type == SF_TYPE_BOOL || test->field.truth) {
		sf_check_add_truth(test, true);
		return 0;
	}
	hint = sf_field_takes(&test->field);
	return sf_span_fail(&test->typed->field.span, checker->err, hint,
			    "%s must be compared with something", test->field.name);
}

static int check_operator(const struct sf_checker *checker)
{
	const struct sf_comparison *typed = checker->test->typed;
	const struct sf_field *field = &checker->test->field;
	bool match = typed->op == SF_OP_MATCH || typed->op == SF_OP_NO_MATCH;
	bool order = typed->op >= SF_OP_LE && typed->op <= SF_OP_GT;
	bool text = sf_field_is_text(field), words = sf_field_has_words(field);

	if (checker->test->missing)
		return 0;
	if (typed->mask.text &&
	    (text || (words && (field->type != SF_TYPE_MEM || typed->op != SF_OP_NONE))))
		return sf_span_fail(&typed->mask.span, checker->err, "write && for \"and\"",
				    "%s is not a number, so it has no bits to test", field->name);
	if (match && !text)
		return sf_span_fail(&typed->op_span, checker->err, "write == or 'in'",
				    "%s is not text, so no pattern can match it", field->name);
	if (order && (text || (words && field->type != SF_TYPE_MEM)))
		return sf_span_fail(&typed->op_span, checker->err,
				    text ? "write ==, !=, 'in' or ~" : "write ==, != or 'in'",
				    "the values of %s have no order", field->name);
	return 0;
}

static int check_rest(struct sf_checker *checker)
{
	struct sf_test *test = checker->test;
	const struct sf_comparison *typed = test->typed;
	int ret = 0;

	sf_check_domain(test);
	if (test->field.type == SF_TYPE_MEM && (typed->mask.text || typed->op != SF_OP_NONE))
		return check_memory(checker);
	if (typed->mask.text) {
		sf_out_str(&checker->text, " & ");
		if (test->missing)
			print_as_typed(&checker->text, &typed->mask);
		else
			ret = sf_check_mask(checker);
	}
	if (!ret && typed->op == SF_OP_NONE)
		return check_alone(checker);
	return ret ?: check_items(checker, typed->op, typed->items.at, typed->items.count);
}

int sf_test_check(const struct sf_bound_filter *bound, struct sf_test *test, struct sf_error *err)
{
	struct sf_checker checker = { .bound = bound, .test = test, .err = err };
	int ret;

	sf_out_init(&checker.text, SF_OUT_MEMORY);
	ret = check_field(&checker) ?: check_operator(&checker) ?: check_rest(&checker);
	test->text = sf_out_take(&checker.text);
	sf_set_settle(&test->ranges);
	sf_set_clip(&test->ranges, test->domain);
	return ret;
}

void sf_test_release(struct sf_test *test)
{
	sf_vec_for_each(pattern, &test->patterns) {
		free(pattern->text);
		free(pattern->plain);
	}
	free(test->patterns.at);
	free(test->ranges.at);
	free(test->memory.at);
	free(test->text);
}
