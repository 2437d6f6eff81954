// SPDX-License-Identifier: LGPL-2.1
/* One -e argument: its modifiers, and its groups. */
#include "event/internal.h"

#define MAX_TEXT    65536
#define MAX_EVENTS  16384
#define MAX_PRECISE 3

#define LOAD_LATENCY_CODE 0x01cd

int sf_event_blame(const char *name, int ret, struct sf_error *err)
{
	if (ret)
		sf_error_set(err, err->usage, "%s: %s", name, err->text);
	return ret;
}

int sf_event_fail_modifier(const char *name, const char *letters, struct sf_error *err)
{
	return sf_fail_usage(
		err,
		"%s: unknown modifier in '%s'; the modifiers are u (user), k (kernel), h (hypervisor), p and P (precise), G (guest), H (host), I (not idle), D (pinned), e (exclusive) and W (weak group)",
		name, letters);
}

static int check_modifiers(const char *name, const char *letters, struct sf_error *err)
{
	if (letters[strspn(letters, SF_EVENT_MODIFIERS)])
		return sf_event_fail_modifier(name, letters, err);
	if (strchr(letters, 'S'))
		return sf_fail_usage(
			err,
			"%s: samples do not carry counter values; drop the S, and each event is sampled by itself",
			name);
	if (strpbrk(letters, "bR"))
		return sf_fail_usage(err, "%s: the modifiers b and R are perf stat's; drop them",
				     name);
	return 0;
}

/* @letters are the event's own and its group's: perf adds them up. */
static int set_modifiers(struct sf_event_spec *spec, const char *letters, struct sf_error *err)
{
	struct perf_event_attr *attr = &spec->attr;
	int precise = 0;

	if (spec->class == SF_CLASS_OFFCPU && *letters)
		return sf_fail_usage(err, "a wait takes no modifiers");
	if (sf_event_is_hooked(spec) && *letters)
		return sf_fail_usage(err, "a probe or a span takes no modifiers");
	if (strpbrk(letters, "ukh")) {
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	spec->explicit_mode = strpbrk(letters, "ukh") || attr->exclude_user || attr->exclude_kernel;
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	}
	attr->exclude_idle = strchr(letters, 'I') != NULL;
	attr->pinned = strchr(letters, 'D') != NULL;
	attr->exclusive = strchr(letters, 'e') != NULL;
	for (const char *letter = letters; *letter; letter++)
		precise += *letter == 'p';
	if (precise > MAX_PRECISE)
		return sf_fail_usage(err, "the most precise is :ppp");
	/* Intel gives a data address and source only with precise_ip (PEBS). */
	spec->precise_max = strchr(letters, 'P') || (!precise && spec->class == SF_CLASS_HARDWARE &&
						     spec->fields & SF_HAS_DATA_SRC);
	attr->precise_ip = spec->precise_max ? MAX_PRECISE : precise;
	return 0;
}

static int check_count(const struct sf_event_specs *specs, struct sf_error *err)
{
	if (specs->count > MAX_EVENTS)
		return sf_fail_usage(err, "more than %d events; name fewer", MAX_EVENTS);
	return 0;
}

static int add_event(struct sf_event_specs *specs, const struct sf_event_words *words,
		     const char *group_modifiers, struct sf_error *err)
{
	sf_cleanup(free) char *letters =
		sf_format("%s%s", words->modifiers, group_modifiers ? group_modifiers : "");
	size_t first = specs->count;
	int ret = check_modifiers(words->text, letters, err);

	if (!ret)
		ret = sf_event_resolve(specs, words, err);
	for (size_t i = first; !ret && i < specs->count; i++) {
		ret = set_modifiers(&specs->at[i], letters, err);
		if (!ret)
			ret = sf_event_finish(&specs->at[i], err);
		ret = sf_event_blame(words->text, ret, err);
	}
	return ret ? ret : check_count(specs, err);
}

static bool same_pmu(const struct sf_event_spec *a, const struct sf_event_spec *b)
{
	return a->pmu && b->pmu && !strcmp(a->pmu, b->pmu);
}

static bool needs_aux(const struct sf_event_spec *spec)
{
	return spec->pmu && spec->attr.precise_ip && (u16)spec->attr.config == LOAD_LATENCY_CODE &&
	       spec->attr.type == sf_pmu_type(spec->pmu) &&
	       sf_pmu_has(spec->pmu, "events", "mem-loads-aux");
}

/* Newer Intel cores give a load's data source only if mem-loads-aux leads its group. */
static int add_aux(struct sf_event_specs *specs, const struct sf_event_spec *loads,
		   struct sf_error *err)
{
	struct sf_event_spec *aux =
		sf_event_specs_add(specs, sf_format("%s/mem-loads-aux/", loads->pmu));
	const struct sf_event_terms none = { 0 };
	int ret = sf_event_set_pmu(aux, loads->pmu, err);

	if (!ret)
		ret = sf_event_set_alias(aux, "mem-loads-aux", &none, err);
	aux->explicit_mode = loads->explicit_mode;
	aux->attr.exclude_user = loads->attr.exclude_user;
	aux->attr.exclude_kernel = loads->attr.exclude_kernel;
	aux->attr.exclude_hv = loads->attr.exclude_hv;
	aux->attr.pinned = loads->attr.pinned;
	aux->attr.exclusive = loads->attr.exclusive;
	return ret ? ret : sf_event_finish(aux, err);
}

/* Moves @members, which become one group, to the end of @specs. */
static int move_group(struct sf_event_specs *specs, struct sf_event_spec **members, size_t count,
		      struct sf_error *err)
{
	size_t first = specs->count;
	int ret = 0;

	for (size_t i = 0; !ret && !members[0]->counts_only && specs->count == first && i < count;
	     i++)
		if (needs_aux(members[i]))
			ret = add_aux(specs, members[i], err);
	for (size_t i = 0; !ret && i < count; i++) {
		struct sf_event_spec *spec = sf_vec_add(specs);

		*spec = *members[i];
		*members[i] = (struct sf_event_spec){ 0 };
		spec->group_member = specs->count - 1 > first;
		/* perf_event_open() accepts pinned and exclusive only on a group leader. */
		if (spec->group_member)
			spec->attr.pinned = spec->attr.exclusive = 0;
	}
	if (!ret && specs->count - first == 1 && specs->at[first].counts_only)
		return sf_fail_usage(err,
				     "%s only leads a group; use mem-loads, which brings it along",
				     specs->at[first].name);
	return ret;
}

/* IBS is a PMU of its own with one counter, and a group cannot span two hardware PMUs. */
static int check_group(struct sf_event_specs *found, struct sf_error *err)
{
	size_t counters = 0;
	int ret = 0;

	sf_vec_for_each(spec, found)
		counters += sf_event_takes_counter(spec);
	for (struct sf_event_spec *spec = found->at; !ret && spec < found->at + found->count;
	     spec++) {
		if (sf_event_is_hooked(spec) && found->count > 1)
			ret = sf_fail_usage(err,
					    "%s cannot be in a group; give it outside the braces",
					    spec->name);
		else if (counters > 1 && spec->may_leave_ibs)
			ret = sf_ibs_leave(spec, err);
		else if (counters > 1 && sf_event_is_ibs(spec))
			ret = sf_fail_usage(
				err,
				"%s uses IBS, and cannot be in one group with another hardware event; drop the braces",
				spec->name);
	}
	return ret;
}

/*
 * A group cannot span the core PMUs of a hybrid CPU, so it becomes one group for each. An event
 * that runs on every CPU would have no leader on some, so it then stands alone.
 */
static int split_group(struct sf_event_specs *specs, struct sf_event_specs *found,
		       struct sf_error *err)
{
	sf_cleanup(free) struct sf_event_spec **members = sf_alloc(found->count, sizeof(void *));
	int ret = check_group(found, err);
	bool split = false;

	sf_vec_for_each(spec, found)
		split |= spec->has_cpus;
	for (struct sf_event_spec *first = found->at; !ret && first < found->at + found->count;
	     first++) {
		size_t count = 0;

		for (struct sf_event_spec *spec = first;
		     first->name && spec < found->at + found->count; spec++)
			if (spec == first || !split || (first->has_cpus && same_pmu(spec, first)))
				members[count++] = spec;
		if (count)
			ret = move_group(specs, members, count, err);
	}
	return ret;
}

static int add_group(struct sf_event_specs *specs, const char **text, struct sf_error *err)
{
	struct sf_event_specs found = { .any_machine = specs->any_machine };
	struct sf_group_words group = { 0 };
	int ret = sf_group_words_parse(&group, text, err);

	for (size_t i = 0; !ret && i < group.events.count; i++)
		ret = add_event(&found, &group.events.at[i], group.modifiers, err);
	if (!ret && group.modifiers)
		ret = split_group(specs, &found, err);
	for (size_t i = 0; !ret && !group.modifiers && i < found.count; i++)
		ret = move_group(specs, &(struct sf_event_spec *){ &found.at[i] }, 1, err);
	sf_group_words_release(&group);
	sf_event_specs_release(&found);
	return ret ? ret : check_count(specs, err);
}

int sf_event_parse(struct sf_event_specs *specs, const char *text, struct sf_error *err)
{
	size_t first = specs->count;
	int ret;

	if (strnlen(text, MAX_TEXT + 1) > MAX_TEXT)
		return sf_fail_usage(
			err, "a list of events may have at most %d bytes; use -e several times",
			MAX_TEXT);
	do
		ret = add_group(specs, &text, err);
	while (!ret && *text++);
	if (ret)
		sf_event_specs_cut(specs, first);
	return ret;
}
