// SPDX-License-Identifier: LGPL-2.1
/* The names in the CPU vendors' manuals, from libpfm4. */
#include "event/internal.h"

/* It declares its own perf_event_attr unless the kernel's header came first. */
#include <perfmon/pfmlib_perf_event.h>

#if defined(__x86_64__) || defined(__i386__)
#define IS_X86 true
#else
#define IS_X86 false
#endif

#define PMU_LETTERS	  3
#define CODE_BITS	  0xffff /* the event and its unit mask */
#define LAST_FIXED_MASK	  0x04
#define FIRST_METRIC_MASK 0x80

/* Where libpfm4 4.13 differs from Intel's tables. A version that has the right code is left alone.
 */
static const struct correction {
	const char *pmus; /* how their names start, each followed by a space */
	const char *name;
	u64 wrong;
	u64 right;
	u64 config1;
} corrections[] = {
	{ "spr ", "arith:idiv_active", 0x8b0, 0x10008b0 },
	{ "spr ", "arith:int_divider_active", 0x8b0, 0x10008b0 },
	{ "spr ", "cpu_clk_unhalted:thread", 0x200, 0x3c },
	{ "spr ", "exe:amx_busy", 0x2b7, 0x2b7 },
	{ "spr ", "inst_retired:any", 0x1c0, 0xc0 },
	{ "spr ", "int_misc:unknown_branch_cycles", 0x7ad, 0x40ad, 7 },
	{ "spr ", "mem_trans_retired:store_sample", 0x3cd, 0x2cd },
	{ "spr ", "topdown:bad_spec_slots", 0x400, 0x4a4 },
	{ "spr ", "topdown:br_mispredict_slots", 0x800, 0x8a4 },
	{ "spr ", "topdown:memory_bound_slots", 0x1000, 0x10a4 },
	{ "spr ", "uops_retired:ms", 0x8c2, 0x4c2, 8 },
	{ "spr icl icx ", "topdown:backend_bound_slots", 0x200, 0x2a4 },
	{ "icl icx ", "cpu_clk_unhalted:thread", 0x200, 0x3c },
	{ "icl icx ", "inst_retired:any", 0x100, 0xc0 },
	{ "icl icx ", "mem_load_misc_retired:uc", 0x4c4, 0x4d4 },
	{ "skl skx clx ", "uops_retired:stall_cycles", 0x18001c2, 0x18002c2 },
	{ "skl skx clx ", "uops_retired:total_cycles", 0xa8001c2, 0x108002c2 },
	{ "hsw bdw ", "l2_rqsts:code_rd_hit", 0x4424, 0xc424 },
	{ "hsw bdw ", "l2_rqsts:demand_data_rd_hit", 0x4124, 0xc124 },
	{ "hsw bdw ", "l2_rqsts:l2_pf_hit", 0xd824, 0xd024 },
	{ "hsw bdw ", "l2_rqsts:l2_pf_miss", 0x3824, 0x3024 },
	{ "hsw bdw ", "l2_rqsts:rfo_hit", 0x4224, 0xc224 },
	{ "hsw bdw ", "uops_retired:total_cycles", 0xa8001c2, 0x108001c2 },
};

/* Starting libpfm4 takes milliseconds, which most recordings should not pay. */
static bool is_ready(void)
{
	return sf_pmu_have_cores() && pfm_initialize() == PFM_SUCCESS;
}

/* Whether one of the words of @pmus starts @encoded, which reads PMU::EVENT:MASK:TERMS. */
static bool is_among(const char *encoded, const char *pmus)
{
	for (; *pmus; pmus += PMU_LETTERS + 1)
		if (!strncmp(encoded, pmus, PMU_LETTERS))
			return true;
	return false;
}

/* libpfm4 takes a dot for a colon, and may spell a mask in another way than was @typed. */
static void correct(const char *typed, const char *encoded, struct perf_event_attr *attr)
{
	sf_cleanup(free) char *names = sf_format("::%s: %s", typed, encoded);

	for (char *dot = names; (dot = strchr(dot, '.'));)
		*dot = ':';
	for (const struct correction *fix = corrections;
	     fix < corrections + ARRAY_SIZE(corrections); fix++) {
		sf_cleanup(free) char *name = sf_format("::%s:", fix->name);
		u64 change = fix->wrong ^ fix->right;

		if (!is_among(encoded, fix->pmus) || !strcasestr(names, name) ||
		    (attr->config ^ fix->wrong) & CODE_BITS)
			continue;
		/* A user who gives terms such as a counter mask keeps them. */
		attr->config ^= attr->config == fix->wrong ? change : change & CODE_BITS;
		attr->config1 = fix->config1;
		return;
	}
}

/* On Intel, event 0 stands for a fixed counter or a metric, which its mask names. */
static bool is_stray(const struct perf_event_attr *attr)
{
	u8 mask = attr->config >> 8;

	return attr->type == PERF_TYPE_RAW && !(u8)attr->config && mask > LAST_FIXED_MASK &&
	       mask < FIRST_METRIC_MASK && IS_X86 && !sf_event_cpu_is_amd();
}

int sf_vendor_find(const char *name, struct perf_event_attr *attr, struct sf_error *err)
{
	sf_cleanup(free) char *encoded = NULL;
	struct perf_event_attr found = { .size = sizeof(found) };
	pfm_perf_encode_arg_t arg = { .attr = &found, .fstr = &encoded, .size = sizeof(arg) };

	if (!is_ready() || pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						     &arg) != PFM_SUCCESS)
		return -ENOENT;
	/* libpfm4 also has names for the kernel's own events, which need more than a config. */
	if (found.type == PERF_TYPE_TRACEPOINT || found.type == PERF_TYPE_SOFTWARE)
		return -ENOENT;
	correct(name, encoded, &found);
	if (is_stray(&found))
		return sf_fail_usage(
			err,
			"libpfm4 gives %s the code %#llx, which is no event\n" SF_VENDOR_ADVICE,
			name, found.config);
	attr->type = found.type;
	attr->config = found.config;
	attr->config1 = found.config1;
	attr->config2 = found.config2;
	attr->exclude_user = found.exclude_user;
	attr->exclude_kernel = found.exclude_kernel;
	return 0;
}

static void list_event(struct sf_catalog *catalog, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	size_t first = catalog->count;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			sf_catalog_add(catalog, sf_format("%s.%s", event.name, mask.name), "vendor",
				       mask.desc);
	}
	if (catalog->count == first)
		sf_catalog_add(catalog, sf_strdup(event.name), "vendor", event.desc);
}

void sf_vendor_list(struct sf_catalog *catalog)
{
	if (!is_ready())
		return;
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
			list_event(catalog, index);
	}
}
