// SPDX-License-Identifier: LGPL-2.1
/* Type checking of names, paths and patterns. */
#include "filter/bound.h"
#include "filter/forms.h"
#include "filter/show.h"
#include "filter/words.h"
#include "host/cgroup.h"

static const char *const mapping_words[] = { "heap", "stack", "anon" };

/* The kernel keeps 15 bytes of a task's name, in its own fields and in tracepoints'. */
static bool holds_comm(const struct sf_field *field)
{
	return field->type == SF_TYPE_COMM ||
	       (field->arg && field->size == SF_COMM_LEN && strstr(field->name, "comm"));
}

static bool keep_form(void *context, const char *form, size_t len)
{
	struct sf_pattern *pattern = context;

	free(pattern->plain);
	pattern->plain = sf_strndup(form, len);
	return false;
}

static void set_pattern(struct sf_pattern *pattern, const struct sf_field *field, const char *text,
			bool glob)
{
	size_t plain = glob ? strcspn(text, SF_GLOB_CHARS) : strlen(text);

	pattern->len = plain;
	if (holds_comm(field) && plain >= SF_COMM_LEN - 1) {
		pattern->len = SF_COMM_LEN - 1;
	} else if (!strcmp(text + plain, "*")) {
		pattern->kind = SF_PATTERN_PREFIX;
	} else if (text[plain]) {
		pattern->kind = SF_PATTERN_GLOB;
		pattern->len = strlen(text);
	}
	pattern->text = sf_strndup(text, pattern->len);
	if (field->type == SF_TYPE_SYM && pattern->kind == SF_PATTERN_EXACT)
		sf_function_forms(text, pattern->len, keep_form, pattern);
}

/* "a//b/" and "/sys/fs/cgroup/a/b" both become "/a/b", as samples have it. */
static char *cgroup_path(const char *name)
{
	bool unified;
	sf_cleanup(free) char *root = sf_cgroup_root(&unified);
	size_t len = root ? strlen(root) : 0;
	char *path, *last;

	if (root && !strncmp(name, root, len) && (!name[len] || name[len] == '/'))
		name += len;
	path = last = sf_format("/%s", name);
	for (; *name; name++)
		if (*name != '/' || *last != '/')
			*++last = *name;
	last[*last != '/' || last == path] = '\0';
	return path;
}

static int check_cgroup(struct sf_checker *checker, const struct sf_token *token,
			struct sf_pattern *pattern)
{
	struct sf_error absence;
	struct sf_cgroup cgroup;
	int ret = 0;

	if (!sf_number_parse(SF_TYPE_NUMBER, token->text, &cgroup.id)) {
		sf_out_u64(&checker->text, cgroup.id);
	} else {
		pattern->text = cgroup_path(token->text);
		pattern->len = strlen(pattern->text);
		sf_filter_quote(&checker->text, pattern->text);
		ret = sf_cgroup_find(&cgroup, pattern->text, &absence);
	}
	if (ret && checker->bound->mode == SF_BIND_LIVE)
		return sf_span_fail(&token->span, checker->err, NULL, "%s", absence.text);
	if (ret)
		return 0;
	pattern->has_id = true;
	pattern->id = cgroup.id;
	sf_set_add(&checker->test->ranges, cgroup.id, cgroup.id);
	return 0;
}

/*
 * Returns the entry of mapping_words[] that @text spells, in any case or in brackets as in
 * /proc/PID/maps; else NULL.
 */
static const char *region_named(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(mapping_words); i++) {
		const char *word = mapping_words[i];

		if (!strcasecmp(text, word) ||
		    (*text == '[' && !strncmp(text + 1, word, strlen(word)) &&
		     !strcmp(text + 1 + strlen(word), "]")))
			return word;
	}
	return NULL;
}

int sf_check_text_item(struct sf_checker *checker, enum sf_op op, const struct sf_item *item)
{
	const struct sf_event *event = checker->bound->event;
	struct sf_test *test = checker->test;
	struct sf_pattern *pattern = sf_vec_add(&test->patterns);
	bool glob = op == SF_OP_MATCH || op == SF_OP_NO_MATCH;
	const char *text = item->low.text;
	const char *region = NULL;

	if (item->high.text)
		return sf_span_fail(&item->high.span, checker->err, "put the whole value in quotes",
				    "%s is text, which has no ranges", test->field.name);
	if (!glob && !item->low.quoted && strchr(text, '*'))
		return sf_span_fail(&item->low.span, checker->err,
				    "write ~ to match a pattern, or quotes to mean the star itself",
				    "'%s' looks like a pattern", text);
	if (test->field.type == SF_TYPE_CGROUP && !glob)
		return check_cgroup(checker, &item->low, pattern);
	if (test->field.type == SF_TYPE_MAPPING)
		region = region_named(text);
	if (region && !glob)
		text = region;
	set_pattern(pattern, &test->field, text, glob);
	pattern->is_region = region && !strcmp(text, region);
	sf_filter_quote(&checker->text, glob ? text : pattern->text);
	if (test->field.type == SF_TYPE_EVENT && event)
		test->event_matches |=
			sf_pattern_matches(&test->field, pattern, event->name, strlen(event->name));
	return 0;
}
