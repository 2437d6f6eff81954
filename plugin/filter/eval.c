// SPDX-License-Identifier: LGPL-2.1
/* The C evaluator. */
#include <fnmatch.h>

#include "filter/bound.h"
#include "filter/forms.h"

enum answer {
	ABSENT, /* the record has no value; in sf_test.memory, not cached yet */
	NO,
	YES,
};

static bool glob_matches(const char *glob, const char *text, size_t len, int flags)
{
	sf_cleanup(free) char *large = NULL;
	char small[256];

	if (len >= sizeof(small)) {
		large = sf_strndup(text, len);
		text = large;
	} else {
		small[len] = '\0';
		text = memcpy(small, text, len);
	}
	/* So that the brackets of [vdso] need no escapes. */
	return !strcmp(glob, text) || !fnmatch(glob, text, flags);
}

static bool matches_whole(const struct sf_pattern *pattern, const char *text, size_t len,
			  bool any_case)
{
	if (pattern->kind == SF_PATTERN_GLOB)
		return glob_matches(pattern->text, text, len, any_case ? FNM_CASEFOLD : 0);
	if (pattern->kind == SF_PATTERN_EXACT ? len != pattern->len : len < pattern->len)
		return false;
	return any_case ? !strncasecmp(text, pattern->text, pattern->len) :
			  !memcmp(text, pattern->text, pattern->len);
}

/* On a hybrid CPU, cpu_core/cycles/u also answers to cycles:u and to cycles. */
static bool is_shared_name(const struct sf_pattern *pattern, const char *text, size_t len)
{
	sf_cleanup(free) char *name = sf_strndup(text, len);
	sf_cleanup(free) char *shared = sf_event_shared_name(name);

	return shared && pattern->kind == SF_PATTERN_EXACT &&
	       (matches_whole(pattern, shared, strlen(shared), true) ||
		matches_whole(pattern, shared, strcspn(shared, ",:"), true));
}

bool sf_bound_filter_joins_cores(const struct sf_bound_filter *bound, const struct sf_event *event)
{
	sf_vec_for_each(test, &bound->tests)
		if (test->field.type == SF_TYPE_EVENT)
			sf_vec_for_each(pattern, &test->patterns)
				if (pattern->text &&
				    is_shared_name(pattern, event->name, strlen(event->name)))
					return true;
	return false;
}

bool sf_pattern_matches(const struct sf_field *field, const struct sf_pattern *pattern,
			const char *text, size_t len)
{
	bool path = field->type == SF_TYPE_DSO || field->type == SF_TYPE_MAPPING;
	const char *slash = path && !pattern->is_region ? memrchr(text, '/', len) : NULL;

	if (!pattern->text)
		return false;
	if (field->type == SF_TYPE_EVENT && is_shared_name(pattern, text, len))
		return true;
	/* A span also answers to what follows any colon, such as its function. */
	for (size_t i = 0; field->type == SF_TYPE_SPAN && i < len; i++)
		if (text[i] == ':' && matches_whole(pattern, text + i + 1, len - i - 1, false))
			return true;
	return matches_whole(pattern, text, len, field->type == SF_TYPE_EVENT) ||
	       (slash && matches_whole(pattern, slash + 1, text + len - slash - 1, false));
}

static bool any_matches(void *context, const char *text, size_t len)
{
	const struct sf_test *test = context;

	sf_vec_for_each(pattern, &test->patterns)
		if (sf_pattern_matches(&test->field, pattern, text, len))
			return true;
	return false;
}

/* Whole symbol tables are searched, and nearly every name can be refused without its forms. */
static bool may_match(const struct sf_test *test, const char *text, size_t len)
{
	sf_vec_for_each(pattern, &test->patterns)
		if (pattern->kind == SF_PATTERN_GLOB ||
		    (pattern->text && memmem(text, len, pattern->text, pattern->len)))
			return true;
	return !sf_forms_are_parts(text, len);
}

bool sf_test_matches(const struct sf_test *test, const char *text, size_t len)
{
	const char *end = text + len, *next;

	if (!sf_test_is_of_functions(test))
		return any_matches((void *)test, text, len);
	if (!may_match(test, text, len))
		return false;
	for (; (next = memchr(text, '\n', end - text)); text = next + 1)
		if (sf_function_forms(text, next - text, any_matches, (void *)test))
			return true;
	return sf_function_forms(text, end - text, any_matches, (void *)test);
}

static enum answer ask_text(const struct sf_test *test, const char *text, size_t len)
{
	return sf_test_matches(test, text, len) ? YES : NO;
}

static u8 *memory_of(struct sf_test *test, u32 id)
{
	while (sf_unlikely(test->memory.count <= id))
		sf_vec_add(&test->memory);
	return &test->memory.at[id];
}

void sf_bound_filter_forget(struct sf_bound_filter *bound)
{
	for (size_t i = 0; bound && i < bound->tests.count; i++)
		bound->tests.at[i].memory.count = 0;
}

static enum answer ask_name(struct sf_test *test, const struct sf_name *name)
{
	u8 *answer = memory_of(test, name->id);

	if (sf_unlikely(!*answer))
		*answer = ask_text(test, name->text, name->len);
	return *answer;
}

static enum answer ask_function(struct sf_test *test, const struct sf_frame *frame)
{
	if (!frame || !frame->sym)
		return ABSENT;
	if (frame->aliases && ask_name(test, frame->aliases) == YES)
		return YES;
	return ask_name(test, frame->sym);
}

static enum answer ask_frame(const struct sf_test *test, const struct sf_frame *frame)
{
	if (frame->aliases && sf_test_matches(test, frame->aliases->text, frame->aliases->len))
		return YES;
	for (u32 i = 0; i <= frame->nr_inlines; i++) {
		const struct sf_name *sym = i ? frame->inlines[i - 1].sym : frame->sym;

		if (sym && ask_text(test, sym->text, sym->len) == YES)
			return YES;
	}
	return NO;
}

static enum answer ask_stack(struct sf_test *test, const struct sf_stack *stack)
{
	for (u32 i = 0; i < stack->depth; i++) {
		u8 *answer = memory_of(test, stack->frames[i]->id);

		if (sf_unlikely(!*answer))
			*answer = ask_frame(test, stack->frames[i]);
		if (*answer == YES)
			return YES;
	}
	return NO;
}

/*
 * A file may come from another machine, so its cgroup paths take precedence over the ids that were
 * looked up on this one.
 */
static enum answer ask_cgroup(const struct sf_bound_filter *bound, struct sf_test *test,
			      const struct sf_record *record)
{
	const struct sf_name *path = record->cgroup_path;
	bool by_id = sf_set_has(&test->ranges, record->v.cgroup);
	bool all_ids = true, any_path = false;

	sf_vec_for_each(pattern, &test->patterns) {
		all_ids &= pattern->has_id;
		any_path |= pattern->text != NULL;
	}
	if (all_ids && (!path || !any_path || bound->mode == SF_BIND_LIVE))
		return by_id ? YES : NO;
	if (!path)
		return by_id ? YES : ABSENT;
	sf_vec_for_each(pattern, &test->patterns)
		if (!pattern->text && pattern->id == record->v.cgroup)
			return YES;
	return ask_name(test, path);
}

static bool is_of_waker_stack(const struct sf_test *test)
{
	return test->field.type == SF_TYPE_STACK && test->field.needs & SF_HAS_WAKER;
}

bool sf_bound_filter_reads_waker_stack(const struct sf_bound_filter *bound)
{
	sf_vec_for_each(test, &bound->tests)
		if (is_of_waker_stack(test))
			return true;
	return false;
}

/* Whether the record's value is one that the test names. */
static enum answer ask(const struct sf_bound_filter *bound, struct sf_test *test,
		       const struct sf_record *record)
{
	const struct sf_field *field = &test->field;
	const struct sf_stack *stack;
	const struct sf_name *name;
	const char *chars;
	size_t len;
	u64 value;

	if (!sf_field_is_text(field)) {
		if (!sf_field_number(field, record, &value))
			return ABSENT;
		return sf_set_has(&test->ranges, (value & test->mask) ^ test->bias) ? YES : NO;
	}
	if (test->missing || !sf_record_has(record, field->needs))
		return ABSENT;
	switch (field->type) {
	case SF_TYPE_EVENT:
		return test->event_matches ? YES : NO;
	case SF_TYPE_STACK:
		stack = is_of_waker_stack(test) ? &record->wait.waker.stack : &record->stack;
		return stack->depth ? ask_stack(test, stack) : ABSENT;
	case SF_TYPE_SYM:
		return ask_function(test, record->frame);
	case SF_TYPE_CGROUP:
		return ask_cgroup(bound, test, record);
	case SF_TYPE_COMM:
	case SF_TYPE_STRING:
		chars = sf_field_chars(field, record, &len);
		return chars ? ask_text(test, chars, len) : ABSENT;
	default:
		name = sf_field_name(field, record);
		return name ? ask_name(test, name) : ABSENT;
	}
}

/* Caches ask() for one record, since lacks_a_value() repeats the tests of a rejecting term. */
static enum answer ask_once(const struct sf_bound_filter *bound, struct sf_test *test,
			    const struct sf_record *record)
{
	if (test->asked_at != bound->records) {
		test->asked_at = bound->records;
		test->answer = ask(bound, test, record);
	}
	return test->answer;
}

/* Whether @node is known to be @want. What is unknown is neither true nor false. */
static bool comes_out(const struct sf_bound_filter *bound, const struct sf_node *node, bool want,
		      const struct sf_record *record)
{
	bool all = sf_node_needs_all(node, want);

	if (node->kind == SF_NODE_LEAF) {
		struct sf_test *test = sf_leaf_test(bound, node);
		enum answer answer = ask_once(bound, test, record);

		if (answer == ABSENT && test->na)
			answer = YES;
		return answer == (want != test->negated ? YES : NO);
	}
	sf_vec_for_each(child, &node->children)
		if (comes_out(bound, *child, sf_node_passes_down(node, want), record) != all)
			return !all;
	return all;
}

static bool lacks_a_value(const struct sf_bound_filter *bound, const struct sf_node *node,
			  const struct sf_record *record)
{
	sf_node_for_each_test(test, bound,
			      node) if (ask_once(bound, test, record) == ABSENT) return true;
	return false;
}

unsigned int sf_bound_filter_test(struct sf_bound_filter *bound, const struct sf_record *record)
{
	bound->records++;
	for (unsigned int i = 0; i < bound->terms.count; i++) {
		const struct sf_node *node = &bound->terms.at[i].node;

		if (!comes_out(bound, node, true, record))
			return SF_REJECT(i, lacks_a_value(bound, node, record));
	}
	return SF_KEEP;
}

/*
 * As comes_out(), but a test that needs a field in @unnamed (SF_HAS_*) is taken to give @want if
 * @lucky, and the opposite if not.
 */
static bool would_come_out(const struct sf_bound_filter *bound, const struct sf_node *node,
			   bool want, const struct sf_record *record, u64 unnamed, bool lucky)
{
	bool all = sf_node_needs_all(node, want);

	if (node->kind == SF_NODE_LEAF) {
		struct sf_test *test = sf_leaf_test(bound, node);
		u64 needs =
			is_of_waker_stack(test) ? SF_HAS_WAKER : test->field.needs & ~SF_HAS_WAKER;

		/* A match stands: naming more frames cannot take a function off the stack. */
		if ((needs & unnamed) && ask_once(bound, test, record) != YES)
			return lucky;
		return comes_out(bound, node, want, record);
	}
	sf_vec_for_each(child, &node->children)
		if (would_come_out(bound, *child, sf_node_passes_down(node, want), record, unnamed,
				   lucky) != all)
			return !all;
	return all;
}

bool sf_bound_filter_rests_on(struct sf_bound_filter *bound, const struct sf_record *record,
			      unsigned int verdict, u64 unnamed)
{
	bool kept = verdict == SF_KEEP;

	return would_come_out(bound, &bound->filter->root, true, record, unnamed, !kept) != kept;
}
