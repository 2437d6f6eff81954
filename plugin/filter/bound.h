/* SPDX-License-Identifier: LGPL-2.1 */
/* A filter after type checking: what the evaluators and the translators work from. */
#ifndef SF_FILTER_BOUND_H
#define SF_FILTER_BOUND_H

#include "filter/set.h"
#include "filter/syntax.h"

/* Added to signed numbers, so that they sort as unsigned ones. */
#define SF_SIGN_BIAS (1ULL << 63)

#define SF_GLOB_CHARS "*?[\\"

enum sf_pattern_kind {
	SF_PATTERN_EXACT,
	SF_PATTERN_PREFIX, /* a glob whose one special character is a final star */
	SF_PATTERN_GLOB,
};

struct sf_pattern {
	enum sf_pattern_kind kind;
	bool is_region; /* heap, stack or anon, and not a file of that name */
	char *text;	/* of a prefix, without the star; NULL for a cgroup given by its id */
	size_t len;
	char *plain; /* of a whole name after sym, its plainest form; else NULL */
	bool has_id; /* of a cgroup that this machine has, or that was given by number */
	u64 id;
};

/*
 * One comparison. It is true if the value is among @ranges or matches one of @patterns, or if
 * there is no value and @na is set; without either it is unknown. @negated then inverts it.
 */
struct sf_test {
	const struct sf_comparison *typed;
	struct sf_field field;
	bool missing; /* the event's tracepoint has no such field, so there is never a value */
	bool negated;
	bool na;
	bool masked;
	bool event_matches; /* the answer, when the field is "event" */
	u64 mask;	    /* the value is (stored & mask) ^ bias */
	u64 bias;
	struct sf_interval domain; /* what the value can be */
	struct sf_set ranges;
	SF_VEC(struct sf_pattern) patterns;
	bool bpf;	   /* BPF can decide it, given the field */
	bool has_bits;	   /* it is among a struct sf_code_tests */
	u8 bits;	   /* its number there */
	char *text;	   /* as it is understood */
	SF_VEC(u8) memory; /* cached enum answer, by the id of a name or a frame */
	u64 asked_at;	   /* the number of the record that @answer is for */
	u8 answer;
};

/*
 * A top-level AND term: one child of the root. Verdicts can number only SF_MAX_TERMS, so the last
 * term takes all the remaining children.
 */
struct sf_term {
	struct sf_node node;
	char *text;
};

struct sf_bound_filter {
	const struct sf_filter *filter;
	const struct sf_event *event; /* NULL while a filter is checked on its own */
	enum sf_bind_mode mode;
	SF_VEC(struct sf_test) tests; /* one for each of the filter's leaves */
	SF_VEC(struct sf_term) terms;
	u64 records; /* tested so far */
	char *text;
};

/* The tests under @node, as a loop. */
#define sf_node_for_each_test(test, bound, node)                            \
	for (struct sf_test *test = (bound)->tests.at + (node)->first_leaf; \
	     test < (bound)->tests.at + (node)->end_leaf; test++)

static inline struct sf_test *sf_leaf_test(const struct sf_bound_filter *bound,
					   const struct sf_node *leaf)
{
	return &bound->tests.at[leaf->first_leaf];
}

/* What the checkers of one comparison share. */
struct sf_checker {
	const struct sf_bound_filter *bound;
	struct sf_test *test;
	struct sf_out text; /* becomes test->text */
	struct sf_error *err;
};

/* check.c: fills in @test from test->typed. */
int sf_test_check(const struct sf_bound_filter *bound, struct sf_test *test, struct sf_error *err);
void sf_test_release(struct sf_test *test);
/* Fails at @token, a name that is no field of @event, which may be NULL. */
int sf_fail_unknown_field(const struct sf_event *event, const struct sf_token *token,
			  struct sf_error *err);

/* check-number.c and check-text.c: add one item to the test, and print it. */
int sf_check_number_item(struct sf_checker *checker, enum sf_op op, const struct sf_item *item);
int sf_check_text_item(struct sf_checker *checker, enum sf_op op, const struct sf_item *item);
/* Reads and prints what follows "&". */
int sf_check_mask(struct sf_checker *checker);
void sf_check_domain(struct sf_test *test);
void sf_check_add_truth(struct sf_test *test, bool truth);

static inline bool sf_token_is_na(const struct sf_token *token)
{
	return !token->quoted && !strcasecmp(token->text, "na");
}

/* contradict.c: refuses a filter with a part that no value of some field can satisfy. */
int sf_bound_filter_check_possible(const struct sf_bound_filter *bound, struct sf_error *err);

/* eval.c */
bool sf_pattern_matches(const struct sf_field *field, const struct sf_pattern *pattern,
			const char *text, size_t len);
/* Whether any of its patterns does. A function's name may be several, one on each line. */
bool sf_test_matches(const struct sf_test *test, const char *text, size_t len);

static inline bool sf_test_is_of_functions(const struct sf_test *test)
{
	return test->field.type == SF_TYPE_SYM || test->field.type == SF_TYPE_STACK;
}

/* bpf.c: sets each test's bpf. */
void sf_bound_filter_plan_bpf(struct sf_bound_filter *bound);

#endif
