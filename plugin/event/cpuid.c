// SPDX-License-Identifier: LGPL-2.1
/* The CPU's model, as in the CPUID header of a perf.data. */
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "event/internal.h"

#if defined(__x86_64__) || defined(__i386__)
static char *read_cpuid(void)
{
	unsigned int vendor[3], signature, unused[3], family, model;

	__cpuid(0, unused[0], vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused[0], unused[1], unused[2]);
	family = signature >> 8 & 0xf;
	model = signature >> 4 & 0xf;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	if (family >= 6)
		model |= signature >> 12 & 0xf0;
	return sf_format("%.12s,%u,%u,%u", (const char *)vendor, family, model, signature & 0xf);
}
#else
static char *read_cpuid(void)
{
	/* Arm has this file; elsewhere the model stays unknown. */
	return sf_read_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
}
#endif

/* $PERF_CPUID has the form VENDOR-FAMILY-MODEL-STEPPING, the last two in hexadecimal. */
static char *convert(const char *given)
{
	int len = (int)strcspn(given, "-");
	unsigned long family, model, stepping;
	char *at;

	if (!given[len])
		return sf_strdup(given);
	family = strtoul(given + len + 1, &at, 10);
	model = *at == '-' ? strtoul(at + 1, &at, 16) : 0;
	stepping = *at == '-' ? strtoul(at + 1, &at, 16) : 0;
	return sf_format("%.*s,%lu,%lu,%lu", len, given, family, model, stepping);
}

char *sf_event_cpuid(void)
{
	const char *given = getenv("PERF_CPUID");

	return given ? convert(given) : read_cpuid();
}

bool sf_event_cpu_is_amd(void)
{
	sf_cleanup(free) char *cpuid = sf_event_cpuid();

	return cpuid && (strstr(cpuid, "AuthenticAMD") || strstr(cpuid, "HygonGenuine"));
}
