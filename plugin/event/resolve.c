// SPDX-License-Identifier: LGPL-2.1
/* From an event's name to the events that it stands for on this machine. */
#include <fnmatch.h>
#include <linux/hw_breakpoint.h>

#include "event/internal.h"

#define MEM_LOADS_LATENCY 30 /* cycles, as for perf mem */

#ifdef __aarch64__
#define INSTRUCTION_LENGTH 4
#else
#define INSTRUCTION_LENGTH sizeof(long)
#endif

/* Each appends what @words names, or nothing if the name is not of its kind. */
typedef int resolve_fn(struct sf_event_specs *specs, const struct sf_event_words *words,
		       struct sf_error *err);

static struct sf_event_spec *add_as_typed(struct sf_event_specs *specs,
					  const struct sf_event_words *words)
{
	return sf_event_specs_add(specs, sf_strdup(words->text));
}

/* Where a name gives an event on each of several PMUs, perf calls them PMU/NAME/. */
static struct sf_event_spec *add_on_pmu(struct sf_event_specs *specs,
					const struct sf_event_words *words,
					const struct sf_strings *pmus, const char *pmu)
{
	const char *terms = words->term_text ? words->term_text : "";

	if (pmus->count == 1)
		return add_as_typed(specs, words);
	return sf_event_specs_add(specs, sf_format("%s/%s%s%s/%s", pmu, words->head,
						   *terms ? "," : "", terms, words->modifiers));
}

/* For an event whose PMU this machine lacks; @what names that PMU in the error. */
static int add_absent(struct sf_event_specs *specs, const struct sf_event_words *words,
		      const char *what, struct sf_error *err)
{
	struct sf_event_spec *spec;

	if (!specs->any_machine)
		return sf_event_fail_absent(words->text, what, err);
	spec = add_as_typed(specs, words);
	spec->absent = true;
	spec->class = sf_event_pmu_class(words->head);
	if (spec->class == SF_CLASS_HARDWARE)
		sf_event_set_access(spec, !strcasecmp(words->head, "mem-stores"));
	return 0;
}

static bool parse_access(const char *letters, u32 *access)
{
	static const char order[] = "rwx"; /* as HW_BREAKPOINT_R, W and X */

	for (*access = 0; *letters; letters++) {
		const char *letter = strchr(order, *letters);

		if (!letter || *access >> (letter - order) & 1)
			return false;
		*access |= 1U << (letter - order);
	}
	return *access;
}

static int resolve_breakpoint(struct sf_event_specs *specs, const struct sf_event_words *words,
			      struct sf_error *err)
{
	u32 access = HW_BREAKPOINT_RW;
	struct sf_event_spec *spec;
	u64 addr = 0, len = 0;
	const char *at;

	if (strncmp(words->head, "mem:", 4) != 0)
		return 0;
	at = sf_event_number(words->head + 4, &addr);
	if (at && *at == '/')
		at = sf_event_number(at + 1, &len);
	if (!at || (*at && (*at != ':' || !parse_access(at + 1, &access))))
		return sf_fail_usage(
			err,
			"'%s' is no breakpoint; write mem:ADDR[/LENGTH][:ACCESS], with r, w, rw or x for ACCESS",
			words->text);
	if (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X)
		return sf_fail_usage(err,
				     "%s: a breakpoint watches code (x) or data (r, w), not both",
				     words->text);
	spec = add_as_typed(specs, words);
	spec->class = SF_CLASS_BREAKPOINT;
	spec->attr.type = PERF_TYPE_BREAKPOINT;
	spec->attr.bp_type = access;
	spec->attr.bp_addr = addr;
	if (!len)
		len = access == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
	spec->attr.bp_len = len;
	return 0;
}

static int resolve_offcpu(struct sf_event_specs *specs, const struct sf_event_words *words,
			  struct sf_error *err)
{
	struct sf_event_spec *spec;

	if (strcasecmp(words->head, "offcpu") != 0 && strcmp(words->head, "offcpu-time") != 0)
		return 0;
	spec = add_as_typed(specs, words);
	spec->class = SF_CLASS_OFFCPU;
	spec->attr.type = PERF_TYPE_SOFTWARE;
	spec->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	return 0;
}

static int resolve_probe(struct sf_event_specs *specs, const struct sf_event_words *words,
			 struct sf_error *err)
{
	if (sf_names_probe(words->head))
		add_as_typed(specs, words)->class = SF_CLASS_PROBE;
	else if (sf_after(words->head, SF_SPAN))
		add_as_typed(specs, words)->class = SF_CLASS_SPAN;
	return 0;
}

static int resolve_generic(struct sf_event_specs *specs, const struct sf_event_words *words,
			   struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings cores = { 0 };
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .size = sizeof(attr) };

	if (!sf_generic_find(words->head, &attr) && !sf_event_raw_code(words->head, &attr.config))
		return 0;
	if (attr.type != PERF_TYPE_SOFTWARE)
		sf_pmu_list_cores(&cores);
	if (!cores.count)
		add_as_typed(specs, words)->attr = attr;
	sf_vec_for_each(pmu, &cores) {
		struct sf_event_spec *spec = add_on_pmu(specs, words, &cores, *pmu);
		int ret = sf_event_set_pmu(spec, *pmu, err);
		u64 type = spec->attr.type;

		if (ret)
			return ret;
		spec->attr = attr;
		if (attr.type == PERF_TYPE_RAW)
			spec->attr.type = type;
		else
			spec->attr.config |= sf_pmu_extended_type(*pmu);
	}
	return 0;
}

static int resolve_alias(struct sf_event_specs *specs, const struct sf_event_words *words,
			 struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings all = { 0 };
	sf_cleanup(sf_strings_release) struct sf_strings pmus = { 0 };

	sf_pmu_list(&all);
	sf_vec_for_each(pmu, &all) {
		sf_cleanup(free) char *definition = sf_pmu_alias(*pmu, words->head);

		if (definition)
			*sf_vec_add(&pmus) = sf_take(*pmu);
	}
	sf_vec_for_each(pmu, &pmus) {
		struct sf_event_spec *spec = add_on_pmu(specs, words, &pmus, *pmu);
		int ret = sf_event_set_pmu(spec, *pmu, err);

		if (!ret)
			ret = sf_event_set_alias(spec, words->head, &words->terms, err);
		if (ret)
			return ret;
	}
	return 0;
}

/* IBS samples operations of every kind, so the filter picks the loads or the stores. */
static int add_ibs_access(struct sf_event_specs *specs, const struct sf_event_words *words,
			  bool stores, struct sf_error *err)
{
	struct sf_event_spec *spec = add_as_typed(specs, words);

	sf_event_set_access(spec, stores);
	sf_event_imply(spec, stores ? "mem_op == store" : "mem_op == load");
	if (stores)
		spec->fields &= ~SF_FIELDS_WEIGHT;
	return sf_event_set_pmu(spec, SF_IBS_OP, err);
}

static int resolve_memory(struct sf_event_specs *specs, const struct sf_event_words *words,
			  struct sf_error *err)
{
	bool stores = !strcasecmp(words->head, "mem-stores");
	size_t first = specs->count;
	int ret;

	if (!stores && strcasecmp(words->head, "mem-loads") != 0)
		return 0;
	if (sf_pmu_type(SF_IBS_OP) >= 0)
		return add_ibs_access(specs, words, stores, err);
	ret = resolve_alias(specs, words, err);
	if (!ret && specs->count == first)
		return add_absent(specs, words,
				  "PMU that samples memory accesses (AMD IBS, Intel PEBS or POWER)",
				  err);
	for (struct sf_event_spec *spec = specs->at + first;
	     !ret && spec < specs->at + specs->count; spec++)
		if (sf_pmu_get(spec->pmu, "ldlat", &spec->attr))
			ret = sf_pmu_set(spec->pmu, "ldlat", MEM_LOADS_LATENCY, &spec->attr, err);
	return ret;
}

static const char *special_pmu(const char *name)
{
	if (!strcmp(name, SF_IBS_OP) || !strcmp(name, SF_IBS_FETCH))
		return "AMD IBS";
	return strcmp(name, SF_INTEL_PT) ? NULL : "Intel PT";
}

/* As in perf, "imc" and "uncore_imc" both name uncore_imc_0, uncore_imc_1 and so on. */
static bool pmu_matches(const char *pmu, const char *pattern)
{
	sf_cleanup(free) char *numbered = sf_format("%s_[0-9]*", pattern);

	if (!strncmp(pmu, "uncore_", 7) && strncmp(pattern, "uncore_", 7) != 0)
		pmu += 7;
	return !fnmatch(pattern, pmu, 0) || !fnmatch(numbered, pmu, 0);
}

static int resolve_pmu(struct sf_event_specs *specs, const struct sf_event_words *words,
		       struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings pmus = { 0 };
	const char *special = special_pmu(words->head), *tail = words->text + strlen(words->head);

	if (special && sf_pmu_type(words->head) < 0)
		return add_absent(specs, words, special, err);
	if (!special && !words->term_text)
		return 0;
	if (sf_pmu_type(words->head) >= 0)
		return sf_event_set_pmu(add_as_typed(specs, words), words->head, err);
	sf_pmu_list(&pmus);
	sf_vec_for_each(pmu, &pmus) {
		int ret = 0;

		if (pmu_matches(*pmu, words->head))
			ret = sf_event_set_pmu(
				sf_event_specs_add(specs, sf_format("%s%s", *pmu, tail)), *pmu,
				err);
		if (ret)
			return ret;
	}
	return 0;
}

static int resolve_vendor(struct sf_event_specs *specs, const struct sf_event_words *words,
			  struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings cores = { 0 };
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct sf_event_spec *spec;
	int ret = sf_vendor_find(words->head, &attr, err);

	if (ret)
		return ret == -ENOENT ? 0 : ret;
	spec = add_as_typed(specs, words);
	sf_pmu_list_cores(&cores);
	sf_vec_for_each(pmu, &cores)
		if (!spec->pmu && sf_pmu_type(*pmu) == attr.type)
			ret = sf_event_set_pmu(spec, *pmu, err);
	spec->attr = attr;
	return ret;
}

/* SYSTEM:EVENT, or libpfm4's EVENT:MASK, or a known event with an invalid modifier. */
static int resolve_colon(struct sf_event_specs *specs, const struct sf_event_words *words,
			 struct sf_error *err)
{
	size_t first = specs->count, len = strcspn(words->head, ":");
	sf_cleanup(free) char *before = sf_strndup(words->head, len);
	struct perf_event_attr attr;
	int ret;

	if (!words->head[len])
		return 0;
	if (sf_generic_find(before, &attr) || special_pmu(before) || !strncmp(before, "mem-", 4))
		return sf_event_fail_modifier(words->text, words->head + len + 1, err);
	ret = sf_tracepoint_resolve(specs, words, err);
	if (ret && specs->count == first && !resolve_vendor(specs, words, err) &&
	    specs->count > first)
		return 0;
	return ret;
}

static int fail_no_pmu(const struct sf_event_words *words, struct sf_error *err)
{
	sf_cleanup(sf_strings_release) struct sf_strings pmus = { 0 };
	sf_cleanup(free) char *list = NULL;

	if (!strncmp(words->head, "cpu", 3) && !sf_pmu_have_cores())
		return sf_event_fail_absent(words->text, "hardware PMU", err);
	sf_pmu_list(&pmus);
	list = sf_strings_join(&pmus);
	return sf_fail_usage(err, "unknown event or PMU '%s'; the PMUs of this machine are: %s",
			     words->head, list);
}

static int fail_unknown(const struct sf_event_words *words, struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog known = { 0 };
	bool like_vendors = strpbrk(words->head, "._") && sf_pmu_have_cores();
	const char *nearest, *hint = like_vendors ? "\n" SF_VENDOR_ADVICE : "";

	sf_catalog_fill(&known);
	if (!sf_pmu_have_cores())
		sf_generic_list(&known, true);
	nearest = sf_catalog_nearest(&known, words->head);
	if (words->term_text && (!nearest || strchr(nearest, '/')))
		return fail_no_pmu(words, err);
	if (!nearest && !sf_catalog_add_tracepoints(&known, err))
		nearest = sf_catalog_nearest(&known, words->head);
	if (nearest)
		return sf_fail_usage(err, "unknown event '%s'; did you mean %s?%s", words->head,
				     nearest, hint);
	return sf_fail_usage(
		err,
		"unknown event '%s'; 'trace-cmd sample-filter list events' shows those of this machine%s",
		words->head, hint);
}

int sf_event_resolve(struct sf_event_specs *specs, const struct sf_event_words *words,
		     struct sf_error *err)
{
	static resolve_fn *const resolvers[] = {
		resolve_probe, resolve_breakpoint, resolve_offcpu, resolve_generic, resolve_memory,
		resolve_pmu,   resolve_colon,	   resolve_alias,  resolve_vendor,
	};
	size_t first = specs->count;
	int ret = 0;

	for (size_t i = 0; !ret && specs->count == first && i < ARRAY_SIZE(resolvers); i++)
		ret = resolvers[i](specs, words, err);
	if (!ret && specs->count == first)
		return fail_unknown(words, err);
	for (size_t i = first; !ret && i < specs->count; i++)
		if (!specs->at[i].absent)
			ret = sf_event_blame(words->text,
					     sf_event_set_terms(&specs->at[i], &words->terms, err),
					     err);
	return ret;
}
