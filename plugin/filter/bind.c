// SPDX-License-Identifier: LGPL-2.1
/* Ties a filter to one event, and refuses what that event or a recording cannot answer. */
#include "filter/bound.h"

static const struct {
	u64 needs;
	const char *live; /* which events have it */
	const char *file; /* how to get it into a recording, where no one option does */
} advice[] = {
	{ SF_HAS_DATA_SRC | SF_HAS_WEIGHT | SF_HAS_WEIGHTS,
	  "only precise memory events have it, such as mem-loads, mem-stores and ibs_op//",
	  "record a memory event, such as mem-loads, with -d -W" },
	{ SF_HAS_ADDR | SF_HAS_MAPPING, "page faults, breakpoints and memory events have it",
	  "record page faults or a memory event with -d" },
	{ SF_HAS_EVT_TYPE | SF_HAS_VECTOR | SF_HAS_IFLAG, "intel_pt/event/ has it",
	  "record intel_pt/event/" },
	{ SF_HAS_DURATION, "the offcpu event and spans have it",
	  "record with --off-cpu or --span" },
	{ SF_HAS_ARGS, "probes and spans have it, if their function or USDT probe has so many",
	  "record a probe or a span" },
	{ SF_HAS_RETVAL, "a span has it, if it ends in a return with a value", "record a span" },
	{ SF_HAS_SPAN, "the other events have it beside a --span" },
	{ SF_HAS_INSTANCE, "only files of stock trace-cmd have it",
	  "record with trace-cmd record -B" },
	{ SF_HAS_UID, NULL, "no sample holds it unless the filter of the recording needed it" },
};

/* For the caller to free; NULL if there is nothing to say. */
static char *advise(const struct sf_field *field, enum sf_bind_mode mode)
{
	const char *text = NULL;

	if (mode == SF_BIND_FILE && field->option)
		return sf_format("record with %s", field->option);
	if (field->from & SF_FROM_ADDRESS)
		text = "page faults and memory events have it";
	else if (field->from & SF_FROM_WAIT)
		text = "the offcpu event has it";
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		if (advice[i].needs & field->needs)
			text = mode == SF_BIND_LIVE ? advice[i].live : advice[i].file;
	return text ? sf_strdup(text) : NULL;
}

static bool event_has(const struct sf_event *event, const struct sf_field *field)
{
	return field->arg || (event->fields & field->needs) == field->needs;
}

/* Whether @event's tracepoint has a field that @test's hides. */
static bool hides_arg(const struct sf_event *event, const struct sf_test *test)
{
	sf_cleanup(free) char *name = sf_format("args.%s", test->typed->field.text);
	struct sf_field field;

	return !test->field.arg && !sf_field_lookup(event, name, &field);
}

static int check_filled(const struct sf_event *event, const struct sf_test *test,
			struct sf_error *err)
{
	const struct sf_token *name = &test->typed->field;
	sf_cleanup(free) char *hint = NULL;

	if (event_has(event, &test->field))
		return 0;
	if (hides_arg(event, test))
		hint = sf_format("for the tracepoint's own field, write args.%s", name->text);
	else
		hint = advise(&test->field, SF_BIND_LIVE);
	return sf_span_fail(&name->span, err, hint, "%s never fills in %s", event->name,
			    test->field.name);
}

static void print_node(struct sf_out *out, const struct sf_bound_filter *bound,
		       const struct sf_node *node, bool nested)
{
	const struct sf_node *first;

	if (node->kind == SF_NODE_LEAF) {
		sf_out_str(out, sf_leaf_test(bound, node)->text);
		return;
	}
	first = node->children.at[0];
	if (node->kind == SF_NODE_NOT) {
		bool bare = first->kind == SF_NODE_NOT ||
			    (first->kind == SF_NODE_LEAF &&
			     !strchr(sf_leaf_test(bound, first)->text, ' '));

		sf_out_str(out, bare ? "!" : "!(");
		print_node(out, bound, first, false);
		sf_out_str(out, bare ? "" : ")");
		return;
	}
	sf_out_str(out, nested ? "(" : "");
	for (size_t i = 0; i < node->children.count; i++) {
		if (i)
			sf_out_str(out, node->kind == SF_NODE_AND ? " && " : " || ");
		print_node(out, bound, node->children.at[i], node->children.count > 1);
	}
	sf_out_str(out, nested ? ")" : "");
}

static char *text_of(const struct sf_bound_filter *bound, const struct sf_node *node)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	print_node(&out, bound, node, false);
	return sf_out_take(&out);
}

static void add_terms(struct sf_bound_filter *bound)
{
	const struct sf_node *root = &bound->filter->root;

	for (size_t i = 0; i < root->children.count && i < SF_MAX_TERMS; i++) {
		struct sf_term *term = sf_vec_add(&bound->terms);

		term->node = *root->children.at[i];
		if (i == SF_MAX_TERMS - 1) {
			term->node = *root;
			term->node.children.at += i;
			term->node.children.count -= i;
			term->node.first_leaf = root->children.at[i]->first_leaf;
		}
		term->text = text_of(bound, &term->node);
	}
}

int sf_filter_bind(const struct sf_filter *filter, const struct sf_event *event,
		   enum sf_bind_mode mode, struct sf_bound_filter **result, struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	int ret;

	bound = sf_new(struct sf_bound_filter);
	*bound = (struct sf_bound_filter){ .filter = filter, .event = event, .mode = mode };
	sf_vec_for_each(leaf, &filter->leaves) {
		struct sf_test *test = sf_vec_add(&bound->tests);

		test->typed = &(*leaf)->comparison;
		sf_field_lookup(event, test->typed->field.text, &test->field);
		ret = event && mode == SF_BIND_LIVE ? check_filled(event, test, err) : 0;
		ret = ret ?: sf_test_check(bound, test, err);
		if (ret)
			return ret;
	}
	ret = sf_bound_filter_check_possible(bound, err);
	if (ret)
		return ret;
	add_terms(bound);
	bound->text = text_of(bound, &filter->root);
	sf_bound_filter_plan_bpf(bound);
	*result = sf_take(bound);
	return 0;
}

void sf_bound_filter_free(struct sf_bound_filter *bound)
{
	if (!bound)
		return;
	sf_vec_for_each(test, &bound->tests)
		sf_test_release(test);
	sf_vec_for_each(term, &bound->terms)
		free(term->text);
	free(bound->tests.at);
	free(bound->terms.at);
	free(bound->text);
	free(bound);
}

static bool names_an_event(const struct sf_session *session, const struct sf_test *test,
			   const struct sf_pattern *pattern)
{
	sf_vec_for_each(event, &session->events)
		if (sf_pattern_matches(&test->field, pattern, (*event)->name,
				       strlen((*event)->name)))
			return true;
	return false;
}

static int check_event_names(const struct sf_session *session, const struct sf_test *test,
			     struct sf_error *err)
{
	const struct sf_pattern *pattern = test->patterns.at;
	sf_cleanup(free) char *hint = NULL;
	const char *separator = "it has: ";
	struct sf_out out;

	sf_vec_for_each(item, &test->typed->items) {
		if (sf_token_is_na(&item->low) || names_an_event(session, test, pattern++))
			continue;
		sf_out_init(&out, SF_OUT_MEMORY);
		sf_vec_for_each(event, &session->events) {
			if (!sf_kind_is_data((*event)->kind))
				continue;
			sf_out_printf(&out, "%s%s", separator, (*event)->name);
			separator = ", ";
		}
		hint = sf_out_take(&out);
		return sf_span_fail(&item->low.span, err, hint, "the recording has no event '%s'",
				    item->low.text);
	}
	return 0;
}

static int check_recorded(const struct sf_session *session, const struct sf_test *test,
			  struct sf_error *err)
{
	const struct sf_token *name = &test->typed->field;
	const struct sf_event *tracepoint = NULL;
	sf_cleanup(free) char *hint = NULL;
	struct sf_field field;

	if (test->field.type == SF_TYPE_EVENT)
		return check_event_names(session, test, err);
	if (test->field.type == SF_TYPE_DURATION && test->field.needs == SF_HAS_TIME &&
	    sf_origin_has_ticks(&session->origin))
		return sf_span_fail(
			&name->span, err, "compare time with the numbers that script shows",
			"the clock %s does not count in seconds", session->origin.clock);
	sf_vec_for_each(event, &session->events) {
		if (sf_field_lookup(*event, name->text, &field) != -ENOENT &&
		    sf_kind_is_data((*event)->kind) && event_has(*event, &field))
			return 0;
		if ((*event)->tracepoint && (!tracepoint || sf_field_suggest(*event, name->text)))
			tracepoint = *event;
	}
	if (test->missing)
		return sf_fail_unknown_field(tracepoint, name, err);
	hint = advise(&test->field, SF_BIND_FILE);
	return sf_span_fail(&name->span, err, hint, "no event in the recording has %s",
			    test->field.name);
}

int sf_filter_check_session(const struct sf_filter *filter, const struct sf_session *session,
			    struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	int ret = sf_filter_bind(filter, NULL, SF_BIND_FILE, &bound, err);

	for (size_t i = 0; !ret && session->events.count && i < bound->tests.count; i++)
		ret = check_recorded(session, &bound->tests.at[i], err);
	return ret;
}

static bool is_first_use(const struct sf_bound_filter *bound, const struct sf_test *test)
{
	for (const struct sf_test *other = bound->tests.at; other < test; other++)
		if (other->field.name == test->field.name)
			return false;
	return true;
}

void sf_bound_filter_warn_sparse(const struct sf_bound_filter *bound, u64 sparse, const char *hint)
{
	sf_vec_for_each(test, &bound->tests) {
		const char *name = test->field.name;

		if (!is_first_use(bound, test))
			continue;
		if (test->field.needs & sparse)
			sf_warn("%s is mostly empty on %s, and a comparison with an empty field keeps nothing%s%s",
				name, bound->event->name, hint ? "; " : "", hint ?: "");
		if (hides_arg(bound->event, test))
			sf_note("%s is the sample's; for the field of %s with that name, write args.%s",
				name, bound->event->name, name);
	}
}

u64 sf_bound_filter_needs(const struct sf_bound_filter *bound)
{
	u64 needs = 0;

	sf_vec_for_each(test, &bound->tests)
		needs |= test->field.needs;
	/* Inlined functions come with the lines. */
	return needs & SF_HAS_STACK ? needs | SF_HAS_SRCLINE : needs;
}

const char *sf_bound_filter_text(const struct sf_bound_filter *bound)
{
	return bound->text;
}

size_t sf_bound_filter_terms(const struct sf_bound_filter *bound)
{
	return bound->terms.count;
}

const char *sf_bound_filter_term_text(const struct sf_bound_filter *bound, size_t term)
{
	return bound->terms.at[term].text;
}

void sf_bound_filter_functions(const struct sf_bound_filter *bound,
			       void (*visit)(void *context, const char *name), void *context)
{
	sf_vec_for_each(test, &bound->tests)
		sf_vec_for_each(pattern, &test->patterns)
			if (sf_test_is_of_functions(test) && pattern->kind == SF_PATTERN_EXACT)
				visit(context, pattern->text);
}
