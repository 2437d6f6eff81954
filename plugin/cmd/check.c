// SPDX-License-Identifier: LGPL-2.1
/* check: prints a filter as it is understood, and where each of its terms would run. */
#include "base/file.h"
#include "base/json.h"
#include "cmd/verbs.h"
#include "event/event.h"
#include "filter/filter.h"
#include "record/plan/plan.h"

enum place {
	IN_USER_SPACE,
	IN_BOTH, /* BPF drops what it can rule out, and user space decides */
	IN_BPF,
	IN_FTRACE,
};

static const struct {
	const char *key;
	const char *words;
} places[] = {
	[IN_USER_SPACE] = { "user", "in user space" },
	[IN_BOTH] = { "user", "in the kernel, then in user space" },
	[IN_BPF] = { "bpf", "in the kernel" },
	[IN_FTRACE] = { "ftrace", "in the kernel" },
};

struct check {
	bool json;
	struct sf_event_specs specs;
	struct sf_session session;
	struct sf_filter *filter;
	struct sf_out out;
	struct sf_json writer; /* to @out */
};

static void release(struct check *check)
{
	sf_out_release(&check->out);
	sf_filter_free(check->filter);
	sf_session_release(&check->session);
	sf_event_specs_release(&check->specs);
}

static enum place place_of(const struct sf_bound_filter *bound, const struct sf_event_spec *spec,
			   size_t term)
{
	u64 available = sf_plan_kernel_fields(spec), terms;

	if (spec->class == SF_CLASS_TRACEPOINT) {
		free(sf_bound_filter_to_ftrace(bound, &terms));
		return terms >> term & 1 ? IN_FTRACE : IN_USER_SPACE;
	}
	if (!available)
		return IN_USER_SPACE;
	if (sf_bound_filter_term_in_bpf(bound, term, available))
		return IN_BPF;
	available |= sf_plan_code_fields(spec);
	return sf_bound_filter_term_drops(bound, term, available) ? IN_BOTH : IN_USER_SPACE;
}

static void print_event_json(struct sf_json *json, const struct sf_bound_filter *bound,
			     const struct sf_event_spec *spec)
{
	sf_json_begin(json, NULL, '{');
	sf_json_str(json, "name", spec->name);
	sf_json_str(json, "filter", sf_bound_filter_text(bound));
	sf_json_begin(json, "terms", '[');
	for (size_t term = 0; term < sf_bound_filter_terms(bound); term++) {
		enum place place = place_of(bound, spec, term);

		sf_json_begin(json, NULL, '{');
		sf_json_str(json, "text", sf_bound_filter_term_text(bound, term));
		sf_json_bool(json, "kernel", place >= IN_BPF);
		if (place == IN_BOTH)
			sf_json_bool(json, "partly_kernel", true);
		sf_json_word(json, "evaluator", places[place].key);
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
	sf_json_end(json, '}');
}

/* As comments, so that the whole output is still a filter. */
static void print_event(struct sf_out *out, const struct sf_bound_filter *bound,
			const struct sf_event_spec *spec)
{
	sf_out_str(out, "# on ");
	sf_out_text(out, spec->name, strlen(spec->name));
	sf_out_str(out, ":\n");
	for (size_t term = 0; term < sf_bound_filter_terms(bound); term++)
		sf_out_printf(out, "#   %s: %s\n", places[place_of(bound, spec, term)].words,
			      sf_bound_filter_term_text(bound, term));
}

static void print_filter(struct check *check, const struct sf_bound_filter *bound)
{
	if (!check->json) {
		sf_out_printf(&check->out, "%s\n", sf_bound_filter_text(bound));
		return;
	}
	sf_json_begin(&check->writer, NULL, '{');
	sf_json_str(&check->writer, "filter", sf_bound_filter_text(bound));
	sf_json_begin(&check->writer, "events", '[');
}

static int check_event(struct check *check, const struct sf_event_spec *spec, struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	struct sf_code_tests tests = { 0 };
	struct sf_event *event;
	int ret = sf_event_describe(spec, &check->session, &event, err);

	ret = ret ?: sf_filter_bind(check->filter, event, SF_BIND_LIVE, &bound, err);
	if (ret)
		return ret;
	sf_code_tests_add(&tests, bound, sf_plan_code_fields(spec));
	sf_bound_filter_warn_sparse(bound, spec->sparse, spec->advice);
	if (!check->out.len)
		print_filter(check, bound);
	if (check->json)
		print_event_json(&check->writer, bound, spec);
	else
		print_event(&check->out, bound, spec);
	return 0;
}

static int check_filter(struct check *check, struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	int ret = 0;

	sf_vec_for_each(span, &check->specs)
		sf_vec_for_each(spec, &check->specs)
			if (span->class == SF_CLASS_SPAN && spec->class != SF_CLASS_SPAN)
				spec->fields |= SF_HAS_SPAN;
	sf_vec_for_each(spec, &check->specs)
		if (!ret && !spec->counts_only)
			ret = check_event(check, spec, err);
	if (!check->specs.count)
		ret = sf_filter_bind(check->filter, NULL, SF_BIND_LIVE, &bound, err);
	if (ret)
		return ret;
	if (bound)
		print_filter(check, bound);
	if (check->json) {
		sf_json_end(&check->writer, ']');
		sf_json_end(&check->writer, '}');
		sf_out_char(&check->out, '\n');
	}
	ret = sf_write_all(STDOUT_FILENO, check->out.data, check->out.len);
	return ret ? sf_fail(err, ret, "cannot write standard output: %s", strerror(-ret)) : 0;
}

static int add_events(const struct sf_option_arg *arg, struct sf_error *err)
{
	return sf_event_parse(arg->to, arg->text, err);
}

static int read_options(struct check *check, int argc, char **argv, struct sf_error *err)
{
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter check [-e EVENT] [--json] EXPR|@FILE\n" },
		{ 'e', "event", "EVENT", "check it for this event, and say which terms run in the kernel",
		  .call = add_events, .to = &check->specs },
		{ 0, "json", NULL, "print one JSON object", .set = &check->json },
		{ .help = "\n'list fields' has the fields, and trace-cmd-sample-filter-language(7) the rest." },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 10 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (!table.operands[0])
		return sf_fail_usage(err, "check needs a filter, such as 'pid == 1'; see --help");
	if (table.operands[1])
		return sf_fail_usage(
			err,
			"check takes one filter, and '%s' is a second; put the whole filter in quotes",
			table.operands[1]);
	return sf_filter_parse(&check->filter, table.operands[0], err);
}

static int run(int argc, char **argv, struct sf_error *err)
{
	struct check check = { .specs.any_machine = true,
			       .writer = { &check.out, .spaced = true } };
	int ret;

	/* Buffered in memory, so that nothing is printed if a later event refuses the filter. */
	sf_out_init(&check.out, SF_OUT_MEMORY);
	ret = read_options(&check, argc, argv, err) ?: check_filter(&check, err);
	release(&check);
	return ret;
}

const struct sf_verb sf_verb_check = {
	.name = "check",
	.summary = "print a filter as it is understood, or what is wrong with it",
	.run = run,
};
