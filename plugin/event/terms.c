// SPDX-License-Identifier: LGPL-2.1
/* The terms in PMU/TERMS/: a PMU's events and formats, and the terms that all events take. */
#include <ctype.h>

#include "event/internal.h"

#define MAX_USER_STACK 65528 /* the kernel's limit for one sample */

static const char *const common_terms[] = {
	"name", "period", "freq", "call-graph", "stack-size", "config", "config1", "config2",
};

/* Known terms that may be unavailable, with the reason. A NULL pmu matches any PMU. */
static const struct {
	const char *pmu;
	const char *term;
	const char *reason;
} absent_terms[] = {
	{ SF_IBS_OP, "l3missonly", "needs Zen 4 and Linux 5.19; try --filter 'mem_lvl > l3'" },
	{ SF_IBS_FETCH, "l3missonly", "needs Zen 4 and Linux 5.19" },
	{ SF_IBS_OP, "ldlat", "needs Zen 5 and Linux 6.15; try --filter 'weight > CYCLES'" },
	{ NULL, "swfilt", "needs IBS and Linux 6.14; :u and :k work without it" },
	{ SF_INTEL_PT, "event", "needs Linux 5.18" },
	{ SF_INTEL_PT, "notnt", "needs Linux 5.18" },
	{ NULL, "time", "is not supported: every record has its time" },
	{ NULL, "inherit", "is not supported: children are followed unless -i is given" },
	{ NULL, "no-inherit", "is not supported for one event; use -i" },
	{ NULL, "overwrite", "is not supported for one event; use --overwrite" },
	{ NULL, "no-overwrite", "is not supported for one event; leave out --overwrite" },
	{ NULL, "branch_type", "is not supported: branch stacks are not recorded" },
	{ NULL, "aux-output", "is not supported: samples are not written into a trace" },
	{ NULL, "aux-sample-size", "is not supported: samples do not carry a trace" },
	{ NULL, "max-stack", "is not supported for one event; set kernel.perf_event_max_stack" },
	{ NULL, "nr", "is perf trace's; use --max-size" },
	{ NULL, "percore", "is perf stat's" },
	{ NULL, "metric-id", "is perf stat's" },
};

bool sf_event_raw_code(const char *name, u64 *config)
{
	const char *digits = name + (strncmp(name, "r0x", 3) ? 1 : 3);
	size_t len = name[0] == 'r' ? strspn(digits, "0123456789abcdefABCDEF") : 0;

	if (!len || len > 16 || digits[len])
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

enum sf_event_class sf_event_pmu_class(const char *pmu)
{
	if (!strcmp(pmu, SF_IBS_OP))
		return SF_CLASS_IBS_OP;
	if (!strcmp(pmu, SF_IBS_FETCH))
		return SF_CLASS_IBS_FETCH;
	return strcmp(pmu, SF_INTEL_PT) ? SF_CLASS_HARDWARE : SF_CLASS_INTEL_PT;
}

/* These write to an AUX ring, in a format that is not decoded here, and take no samples. */
static bool is_foreign_tracer(const char *pmu)
{
	static const char *const tracers[] = { "arm_spe", "cs_etm", "hisi_ptt", "intel_bts",
					       "vpa_dtl" };

	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		if (sf_after(pmu, tracers[i]))
			return true;
	return false;
}

int sf_event_set_pmu(struct sf_event_spec *spec, const char *pmu, struct sf_error *err)
{
	sf_cleanup(free) char *own = sf_pmu_read(pmu, ".", "cpus");
	sf_cleanup(free) char *shared = sf_pmu_read(pmu, ".", "cpumask");
	s64 type = sf_pmu_type(pmu);

	if (type < 0)
		return sf_fail(err, -ENODEV, "sysfs does not give the type of the PMU %s", pmu);
	if (type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT || strstr(pmu, "probe"))
		return sf_fail_usage(
			err,
			"name a breakpoint as mem:ADDR, and a tracepoint or a probe as SYSTEM:EVENT");
	if (is_foreign_tracer(pmu))
		return sf_fail_usage(
			err,
			"%s writes a hardware trace, and only Intel PT's can be decoded; record it with perf",
			pmu);
	if (sf_pmu_is_empty(pmu))
		return sf_fail(err, -ENODEV,
			       "no online CPU belongs to %s; give the event without that PMU", pmu);
	spec->pmu = sf_strdup(pmu);
	spec->attr.type = type;
	spec->cpu_wide_only = shared != NULL;
	spec->has_cpus = own || shared;
	if (spec->has_cpus && sf_cpus_parse(&spec->cpus, own ? own : shared))
		return sf_fail(err, -EBADMSG, "sysfs has a list of CPUs for %s that cannot be read",
			       pmu);
	spec->class = sf_event_pmu_class(pmu);
	return spec->class == SF_CLASS_INTEL_PT ? sf_intel_pt_set_defaults(spec, err) : 0;
}

static int set_format(struct sf_event_spec *spec, const struct sf_event_term *term,
		      struct sf_error *err)
{
	struct perf_event_attr scratch = { 0 };
	u64 value;
	int ret = sf_pmu_set(spec->pmu, term->name, 0, &scratch, err);

	if (!ret)
		ret = sf_event_term_number(term, &value, err);
	return ret ? ret : sf_pmu_set(spec->pmu, term->name, value, &spec->attr, err);
}

static int set_alias_term(struct sf_event_spec *spec, const struct sf_event_term *term,
			  const struct sf_event_terms *given, struct sf_error *err)
{
	int ret;

	/* An alias's period is only a hint, and must not win over -c and -F. */
	if (!strcmp(term->name, "period"))
		return 0;
	if (term->value && !strcmp(term->value, "?") && sf_event_terms_find(given, term->name))
		return 0;
	if (term->value && !strcmp(term->value, "?"))
		return sf_fail_usage(err, "this event has a parameter; add %s=VALUE", term->name);
	ret = set_format(spec, term, err);
	if (ret == -ENOENT)
		return sf_fail(err, -EBADMSG,
			       "sysfs defines it by the term '%s', which %s does not have",
			       term->name, spec->pmu);
	return ret;
}

static int set_sysfs_alias(struct sf_event_spec *spec, const char *name, const char *definition,
			   const struct sf_event_terms *given, struct sf_error *err)
{
	bool loads = !strcasecmp(name, "mem-loads"), stores = !strcasecmp(name, "mem-stores");
	struct sf_event_terms terms = { 0 };
	int ret = sf_event_terms_parse(&terms, definition, err);

	for (size_t i = 0; !ret && i < terms.count; i++)
		ret = set_alias_term(spec, &terms.at[i], given, err);
	sf_event_terms_release(&terms);
	spec->counts_only = !strcasecmp(name, "mem-loads-aux");
	if (loads || stores)
		sf_event_set_access(spec, stores);
	return ret;
}

/* The kernel's and the vendor's names, which only a core PMU knows. */
static int set_core_name(struct sf_event_spec *spec, const char *name, struct sf_error *err)
{
	struct perf_event_attr *attr = &spec->attr, found;
	u64 extended_type = sf_pmu_extended_type(spec->pmu);
	int ret;

	if (sf_generic_find(name, &found) && found.type != PERF_TYPE_SOFTWARE) {
		attr->type = found.type;
		attr->config = found.config | extended_type;
		return 0;
	}
	/* A hybrid CPU's PMUs have different codes, so libpfm4's must be for this PMU. */
	found = *attr;
	ret = sf_vendor_find(name, &found, err);
	if (!ret && extended_type && found.type != attr->type)
		return -ENOENT;
	if (!ret)
		*attr = found;
	return ret;
}

int sf_event_set_alias(struct sf_event_spec *spec, const char *name,
		       const struct sf_event_terms *terms, struct sf_error *err)
{
	sf_cleanup(free) char *definition = sf_pmu_alias(spec->pmu, name);

	if (definition)
		return set_sysfs_alias(spec, name, definition, terms, err);
	if (sf_event_raw_code(name, &spec->attr.config))
		return 0;
	return sf_pmu_is_core(spec->pmu) ? set_core_name(spec, name, err) : -ENOENT;
}

static int set_call_graph(struct sf_event_spec *spec, const char *value, struct sf_error *err)
{
	if (!strcmp(value, "fp"))
		spec->call_graph = SF_CALL_GRAPH_FP;
	else if (!strcmp(value, "dwarf"))
		spec->call_graph = SF_CALL_GRAPH_DWARF;
	else if (!strcmp(value, "no"))
		spec->call_graph = SF_CALL_GRAPH_NONE;
	else
		return sf_fail_usage(err, "call-graph takes fp, dwarf or no, not '%s'", value);
	return 0;
}

static int number_up_to(const struct sf_event_term *term, u64 most, u64 *number,
			struct sf_error *err)
{
	int ret = sf_event_term_number(term, number, err);

	if (!ret && (!*number || *number > most))
		return sf_fail_usage(err, "%s takes a number from 1 to %llu", term->name, most);
	return ret;
}

static int set_common(struct sf_event_spec *spec, const struct sf_event_term *term,
		      struct sf_error *err)
{
	u64 number = 0;
	int ret = 0;

	if (!strcmp(term->name, "name")) {
		free(spec->name);
		spec->name = sf_strdup(term->value);
	} else if (!strcmp(term->name, "call-graph")) {
		ret = set_call_graph(spec, term->value, err);
	} else if (!strcmp(term->name, "period") || !strcmp(term->name, "freq")) {
		spec->attr.freq = term->name[0] == 'f';
		ret = number_up_to(term, INT64_MAX, &spec->attr.sample_period, err);
	} else if (!strcmp(term->name, "stack-size")) {
		ret = number_up_to(term, MAX_USER_STACK, &number, err);
		spec->stack_size = sf_round_up(number, sizeof(u64));
	} else if (spec->format || spec->class == SF_CLASS_BREAKPOINT ||
		   spec->class == SF_CLASS_OFFCPU) {
		ret = sf_fail_usage(err, "this event has no %s", term->name);
	} else {
		ret = set_format(spec, term, err);
	}
	return ret;
}

static bool is_common(const struct sf_event_term *term)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		if (!strcmp(term->name, common_terms[i]))
			return true;
	return false;
}

static int fail_unknown(const struct sf_event_spec *spec, const char *name, struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings known = { 0 };
	sf_cleanup(free) char *list = NULL;
	const char *nearest;

	for (size_t i = 0; i < ARRAY_SIZE(absent_terms); i++) {
		const char *pmu = absent_terms[i].pmu;

		if (!strcmp(name, absent_terms[i].term) &&
		    (!pmu || (spec->pmu && !strcmp(pmu, spec->pmu))))
			return sf_fail_usage(err, "the term '%s' %s", name, absent_terms[i].reason);
	}
	if (spec->pmu)
		sf_pmu_list_files(spec->pmu, "format", &known);
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		*sf_vec_add(&known) = sf_strdup(common_terms[i]);
	list = sf_strings_join(&known);
	if (spec->pmu)
		sf_pmu_list_files(spec->pmu, "events", &known);
	nearest = sf_strings_nearest(&known, name);
	if (nearest)
		return sf_fail_usage(err, "unknown term '%s'; did you mean %s?\nits terms are: %s",
				     name, nearest, list);
	return sf_fail_usage(err, "unknown term '%s'\nits terms are: %s", name, list);
}

/* The event that @term names, as in cpu/mem-loads/ and cpu/event=mem-loads/; or NULL. */
static const char *alias_in(const struct sf_event_spec *spec, const struct sf_event_term *term)
{
	if (!spec->pmu || is_common(term))
		return NULL;
	if (!term->value)
		return sf_pmu_has(spec->pmu, "format", term->name) ? NULL : term->name;
	return !strcmp(term->name, "event") && isalpha((u8)term->value[0]) ? term->value : NULL;
}

static int set_term(struct sf_event_spec *spec, const struct sf_event_term *term,
		    struct sf_error *err)
{
	if (!is_common(term))
		return set_format(spec, term, err);
	if (!term->value || !term->value[0])
		return sf_fail_usage(err, "%s needs a value; write %s=VALUE", term->name,
				     term->name);
	return set_common(spec, term, err);
}

int sf_event_set_terms(struct sf_event_spec *spec, const struct sf_event_terms *terms,
		       struct sf_error *err)
{
	const char *named = NULL;

	/* Apply the term that names an event first, so that the other terms override it. */
	sf_vec_for_each(term, terms) {
		const char *alias = alias_in(spec, term);
		int ret = alias ? sf_event_set_alias(spec, alias, terms, err) : 0;

		if (ret)
			return ret == -ENOENT ? fail_unknown(spec, alias, err) : ret;
		if (alias && named)
			return sf_fail_usage(err,
					     "%s and %s are two events; give each its own slashes",
					     named, alias);
		named = alias ? alias : named;
	}
	sf_vec_for_each(term, terms) {
		int ret = alias_in(spec, term) ? 0 : set_term(spec, term, err);

		if (ret)
			return ret == -ENOENT ? fail_unknown(spec, term->name, err) : ret;
	}
	return 0;
}
