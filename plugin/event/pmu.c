// SPDX-License-Identifier: LGPL-2.1
#include "event/pmu.h"

#include <dirent.h>

#include "base/file.h"
#include "base/out.h"

#define DEVICES "%s/bus/event_source/devices"

/* Which bits of which word of the attribute a term fills. */
struct format {
	size_t offset;
	u64 mask;
};

static const struct {
	const char *name;
	size_t offset;
} config_words[] = {
	{ "config", offsetof(struct perf_event_attr, config) },
	{ "config1", offsetof(struct perf_event_attr, config1) },
	{ "config2", offsetof(struct perf_event_attr, config2) },
#ifdef PERF_ATTR_SIZE_VER8
	{ "config3", offsetof(struct perf_event_attr, config3) },
#endif
};

void sf_strings_release(struct sf_strings *strings)
{
	sf_vec_for_each(string, strings)
		free(*string);
	free(strings->at);
	*strings = (struct sf_strings){ 0 };
}

char *sf_strings_join(const struct sf_strings *strings)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_vec_for_each(string, strings)
		sf_out_printf(&out, "%s%s", string == strings->at ? "" : ", ", *string);
	return sf_out_take(&out);
}

const char *sf_strings_nearest(const struct sf_strings *strings, const char *typed)
{
	return sf_nearest_word(typed, (const char *const *)strings->at, strings->count);
}

bool sf_pmu_is_copy(void)
{
	return getenv("SYSFS_PATH") != NULL;
}

static const char *sysfs(void)
{
	const char *copy = getenv("SYSFS_PATH");

	return copy ? copy : "/sys";
}

/* Names with a dot are ".", "..", and an event's .scale, .unit and the like. */
static int is_plain(const struct dirent *entry)
{
	static const char *const notes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(entry->d_name, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(notes); i++)
		if (!strcmp(dot, notes[i]))
			return false;
	return entry->d_name[0] != '.';
}

void sf_pmu_list_files(const char *pmu, const char *directory, struct sf_strings *names)
{
	sf_cleanup(free) char *path = sf_format(DEVICES "/%s/%s", sysfs(), pmu, directory);
	sf_cleanup(free) struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_plain, versionsort);

	for (int i = 0; i < count; i++) {
		*sf_vec_add(names) = sf_strdup(entries[i]->d_name);
		free(entries[i]);
	}
}

bool sf_pmu_is_empty(const char *pmu)
{
	sf_cleanup(free) char *cpus = sf_pmu_read(pmu, ".", "cpus");

	return cpus && !*cpus;
}

/* Intel's driver registers a PMU for each kind of core, even if the firmware has disabled them. */
void sf_pmu_list(struct sf_strings *pmus)
{
	sf_cleanup(sf_strings_release) struct sf_strings all = { 0 };

	sf_pmu_list_files(".", ".", &all);
	for (int rest = 0; rest <= 1; rest++)
		sf_vec_for_each(pmu, &all)
			if (*pmu && (rest || !strcmp(*pmu, "cpu_core")) && !sf_pmu_is_empty(*pmu))
				*sf_vec_add(pmus) = sf_take(*pmu);
}

void sf_pmu_list_cores(struct sf_strings *pmus)
{
	sf_cleanup(sf_strings_release) struct sf_strings all = { 0 };

	sf_pmu_list(&all);
	sf_vec_for_each(pmu, &all)
		if (sf_pmu_is_core(*pmu))
			*sf_vec_add(pmus) = sf_take(*pmu);
}

char *sf_pmu_read(const char *pmu, const char *directory, const char *name)
{
	if (strchr(name, '/'))
		return NULL;
	return sf_read_line(DEVICES "/%s/%s/%s", sysfs(), pmu, directory, name);
}

bool sf_pmu_has(const char *pmu, const char *directory, const char *name)
{
	sf_cleanup(free) char *text = sf_pmu_read(pmu, directory, name);

	return text != NULL;
}

s64 sf_pmu_type(const char *pmu)
{
	sf_cleanup(free) char *text = sf_pmu_read(pmu, ".", "type");
	u64 type;

	return text && sf_event_number(text, &type) && type <= UINT32_MAX ? (s64)type : -ENOENT;
}

/* On hybrid CPUs and on Arm, a core PMU is one that has a "cpus" file in sysfs. */
bool sf_pmu_is_core(const char *pmu)
{
	if (!strcmp(pmu, "cpu") || !strcmp(pmu, "cpum_cf"))
		return sf_pmu_type(pmu) >= 0;
	return sf_pmu_has(pmu, ".", "cpus");
}

/* Arm's drivers take a generic event on their own CPUs, and before Linux 6.6 only without this. */
u64 sf_pmu_extended_type(const char *pmu)
{
	return sf_after(pmu, "cpu_") ? (u64)sf_pmu_type(pmu) << PERF_PMU_TYPE_SHIFT : 0;
}

bool sf_pmu_have_cores(void)
{
	sf_cleanup(sf_strings_release) struct sf_strings cores = { 0 };

	sf_pmu_list_cores(&cores);
	return cores.count;
}

u64 sf_pmu_cap(const char *pmu, const char *name, u64 absent)
{
	sf_cleanup(free) char *text = sf_pmu_read(pmu, "caps", name);

	return text ? strtoull(text, NULL, 16) : absent;
}

char *sf_pmu_alias(const char *pmu, const char *name)
{
	sf_cleanup(sf_strings_release) struct sf_strings aliases = { 0 };

	sf_pmu_list_files(pmu, "events", &aliases);
	sf_vec_for_each(alias, &aliases)
		if (!strcasecmp(*alias, name))
			return sf_pmu_read(pmu, "events", *alias);
	return NULL;
}

static bool find_word(const char *name, size_t len, struct format *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(config_words); i++) {
		if (strlen(config_words[i].name) == len &&
		    !memcmp(name, config_words[i].name, len)) {
			format->offset = config_words[i].offset;
			return true;
		}
	}
	return false;
}

/* The text is like "config:0-7,32-35". */
static bool parse_format(const char *text, struct format *format)
{
	const char *at = strchr(text, ':');

	if (!at || !find_word(text, at - text, format))
		return false;
	format->mask = 0;
	do {
		u64 low = 0, high;

		at = sf_event_number(at + 1, &low);
		high = low;
		if (at && *at == '-')
			at = sf_event_number(at + 1, &high);
		if (!at || low > high || high > 63)
			return false;
		format->mask |= (~0ULL >> (63 - high)) & (~0ULL << low);
	} while (*at == ',');
	return !*at;
}

static int read_format(const char *pmu, const char *term, struct format *format)
{
	sf_cleanup(free) char *text = pmu ? sf_pmu_read(pmu, "format", term) : NULL;

	if (text)
		return parse_format(text, format) ? 0 : -EBADMSG;
	format->mask = ~0ULL;
	return find_word(term, strlen(term), format) ? 0 : -ENOENT;
}

int sf_pmu_set(const char *pmu, const char *term, u64 value, struct perf_event_attr *attr,
	       struct sf_error *err)
{
	struct format format;
	int width, ret = read_format(pmu, term, &format);
	u64 *word;

	if (ret == -EBADMSG)
		return sf_fail(
			err, ret,
			"%s/format/%s in sysfs has a form that this build does not know; give the bits with config=, config1= or config2=",
			pmu, term);
	if (ret)
		return ret;
	width = __builtin_popcountll(format.mask);
	if (width < 64 && value >> width)
		return sf_fail_usage(err, "%s=%llu is too large; the most is %llu", term, value,
				     (1ULL << width) - 1);
	word = (u64 *)((char *)attr + format.offset);
	*word &= ~format.mask;
	for (u64 mask = format.mask; mask; mask &= mask - 1, value >>= 1)
		*word |= (value & 1) << __builtin_ctzll(mask);
	return 0;
}

u64 sf_pmu_get(const char *pmu, const char *term, const struct perf_event_attr *attr)
{
	struct format format;
	u64 word, value = 0;

	if (read_format(pmu, term, &format))
		return 0;
	word = *(const u64 *)((const char *)attr + format.offset);
	for (int bit = 0; format.mask; format.mask &= format.mask - 1, bit++)
		value |= (word >> __builtin_ctzll(format.mask) & 1) << bit;
	return value;
}
