// SPDX-License-Identifier: LGPL-2.1
#include "base/cpus.h"

#include <ctype.h>

#include "base/file.h"
#include "base/out.h"

static long parse_cpu(const char **text)
{
	unsigned long cpu;
	char *end;

	if (!isdigit((u8)(*text)[0]))
		return -1;
	cpu = strtoul(*text, &end, 10);
	*text = end;
	return cpu < SF_MAX_CPUS ? (long)cpu : -1;
}

int sf_cpus_parse(struct sf_cpus *cpus, const char *list)
{
	*cpus = (struct sf_cpus){ 0 };
	while (*list) {
		long first = parse_cpu(&list), last = first;

		if (*list == '-') {
			list++;
			last = parse_cpu(&list);
		}
		if (first < 0 || last < first || (*list && (*list++ != ',' || !*list)))
			return -EINVAL;
		for (long cpu = first; cpu <= last; cpu++)
			cpus->bits[cpu / 64] |= 1ULL << cpu % 64;
	}
	return 0;
}

int sf_cpus_read(struct sf_cpus *cpus, const char *path)
{
	char *list = sf_read_line("%s", path);
	int ret = list ? sf_cpus_parse(cpus, list) : -ENOENT;

	free(list);
	return ret;
}

char *sf_cpus_format(const struct sf_cpus *cpus)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_cpus_for_each(cpu, cpus) {
		if (!cpu || !sf_cpus_has(cpus, cpu - 1))
			sf_out_printf(&out, "%s%d", out.len ? "," : "", cpu);
		else if (!sf_cpus_has(cpus, cpu + 1))
			sf_out_printf(&out, "-%d", cpu);
	}
	return sf_out_take(&out);
}

int sf_cpus_next(const struct sf_cpus *cpus, int cpu)
{
	for (; cpu < SF_MAX_CPUS; cpu = (cpu | 63) + 1) {
		u64 rest = cpus->bits[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

int sf_cpus_count(const struct sf_cpus *cpus)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		count += __builtin_popcountll(cpus->bits[i]);
	return count;
}
