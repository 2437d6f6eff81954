// SPDX-License-Identifier: LGPL-2.1
#include "print/ibs.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Angle brackets, or this would find the header beside this file. */
#include <ibs.h>

#include "quirks.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* What must hold for a field to mean something. Outside these, registers keep stale values. */
enum condition {
	ALWAYS = 0,
	ZEN4 = 1 << 0,
	BEFORE_ZEN4 = 1 << 1,
	NO_ERRATA = 1 << 2,
	ERRATA = 1 << 3,
	HAS_PHYS = 1 << 4,
	HAS_EXTRA = 1 << 5, /* DATA4, or the extended fetch control */
	/* Of an op */
	HAS_RIP = 1 << 6,
	HAS_LIN = 1 << 7,
	HAS_TARGET = 1 << 8,
	HAS_LDLAT = 1 << 9,
	HAS_PAGE_SIZE = 1 << 10,
	BRANCH = 1 << 11,
	MEMORY = 1 << 12,
	LOAD_MISS = 1 << 13,
	TLB_MISS = 1 << 14,
	SOUND_MISS = 1 << 15, /* erratum 1293 does not apply */
	HAS_SOURCE = 1 << 16,
	FROM_CACHE = 1 << 17,
	HAS_TLB = 1 << 18,
	HAS_STREAMING = 1 << 19,
	/* Of a fetch */
	COMPLETED = 1 << 20,
	HAS_STATUS = 1 << 21,
};

struct registers {
	__u32 caps;
	__u64 at[SF_IBS_OP_REGS];
	unsigned int holds; /* enum condition */
};

struct field {
	const char *name;
	enum sf_ibs_type type;
	unsigned int needs; /* enum condition */
	__u8 reg;
	__u8 shift;
	__u8 width;
	__u64 (*compute)(const struct registers *regs); /* in place of the three above */
	const char *const *words;			/* one for each value of the field */
};

static __u64 bits(__u64 reg, unsigned int shift, unsigned int width)
{
	return reg << (64 - shift - width) >> (64 - width);
}

static __u64 op_max_count(const struct registers *regs)
{
	__u64 ctl = regs->at[SF_IBS_OP_CTL];

	return bits(ctl, 20, 7) << 20 | bits(ctl, 0, 16) << 4;
}

static __u64 op_ldlat(const struct registers *regs)
{
	return (bits(regs->at[SF_IBS_OP_CTL], 59, 4) + 1) * 128;
}

static __u64 op_width(const struct registers *regs)
{
	return 1U << bits(regs->at[SF_IBS_OP_DATA3], 22, 4) >> 1;
}

static __u64 op_source(const struct registers *regs)
{
	__u64 data2 = regs->at[SF_IBS_OP_DATA2];

	return (regs->caps & SF_IBS_CAP_ZEN4 ? bits(data2, 6, 2) << 3 : 0) | bits(data2, 0, 3);
}

/* An index into page_sizes. Before Zen 5, each TLB level has its own pair of bits. */
static __u64 op_page_size(const struct registers *regs)
{
	__u64 data3 = regs->at[SF_IBS_OP_DATA3];

	if (regs->caps & SF_IBS_CAP_PAGE_SIZE || !bits(data3, 2, 1))
		return bits(data3, 4, 2);
	return bits(data3, 19, 1) << 1 | bits(data3, 6, 1);
}

static __u64 fetch_max_count(const struct registers *regs)
{
	return bits(regs->at[SF_IBS_FETCH_CTL], 0, 16) << 4;
}

static const char *const counted[2] = { "cycles", "ops" };
static const char *const cache_states[2] = { "modified", "owned" };
static const char *const page_sizes[4] = { "4K", "2M", "1G" };
static const char *const page_sizes_1347[4] = { "4K", "16K", "2M", "1G" };
static const char *const old_sources[8] = {
	[2] = "local_cache",
	[3] = "dram",
	[4] = "remote_cache",
	[7] = "io",
};
static const char *const zen4_sources[32] = {
	[1] = "local_cache", [2] = "near_ccx", [3] = "dram", [5] = "far_ccx",
	[6] = "pmem",	     [7] = "io",       [8] = "cxl",  [12] = "peer_agent",
};

#define REGISTER(name, needs, reg)                       \
	{                                                \
		name, SF_IBS_REGISTER, needs, reg, 0, 64 \
	}
#define ADDRESS(name, needs, reg)                       \
	{                                               \
		name, SF_IBS_ADDRESS, needs, reg, 0, 64 \
	}
#define FLAG(name, needs, reg, bit)                   \
	{                                             \
		name, SF_IBS_FLAG, needs, reg, bit, 1 \
	}
#define NUMBER(name, needs, reg, shift, width)                \
	{                                                     \
		name, SF_IBS_NUMBER, needs, reg, shift, width \
	}

static const struct field op_fields[] = {
	REGISTER("ctl", ALWAYS, SF_IBS_OP_CTL),
	REGISTER("data", ALWAYS, SF_IBS_OP_DATA),
	REGISTER("data2", ALWAYS, SF_IBS_OP_DATA2),
	REGISTER("data3", ALWAYS, SF_IBS_OP_DATA3),
	REGISTER("data4", HAS_EXTRA, SF_IBS_OP_DATA4),
	ADDRESS("rip", HAS_RIP, SF_IBS_OP_RIP),
	FLAG("load", ALWAYS, SF_IBS_OP_DATA3, 0),
	FLAG("store", ALWAYS, SF_IBS_OP_DATA3, 1),
	FLAG("sw_prefetch", MEMORY, SF_IBS_OP_DATA3, 21),
	{ "width", SF_IBS_NUMBER, MEMORY, .compute = op_width },
	ADDRESS("lin_addr", HAS_LIN, SF_IBS_OP_LIN_ADDR),
	ADDRESS("phys_addr", HAS_PHYS, SF_IBS_OP_PHYS_ADDR),
	FLAG("locked", MEMORY, SF_IBS_OP_DATA3, 15),
	FLAG("misaligned", MEMORY, SF_IBS_OP_DATA3, 8),
	FLAG("write_combining", MEMORY, SF_IBS_OP_DATA3, 13),
	FLAG("uncached", MEMORY, SF_IBS_OP_DATA3, 14),
	FLAG("dc_miss", MEMORY, SF_IBS_OP_DATA3, 7),
	FLAG("no_mab", MEMORY, SF_IBS_OP_DATA3, 16),
	FLAG("l2_miss", MEMORY | SOUND_MISS, SF_IBS_OP_DATA3, 20),
	{ "source", SF_IBS_WORD, HAS_SOURCE | ZEN4, .compute = op_source, zen4_sources },
	{ "source", SF_IBS_WORD, HAS_SOURCE | BEFORE_ZEN4, .compute = op_source, old_sources },
	FLAG("remote_node", HAS_SOURCE, SF_IBS_OP_DATA2, 4),
	FLAG("remote_socket", HAS_SOURCE | HAS_STREAMING, SF_IBS_OP_DATA2, 9),
	FLAG("streaming_store", MEMORY | HAS_STREAMING, SF_IBS_OP_DATA2, 8),
	{ "cache_state", SF_IBS_WORD, FROM_CACHE, SF_IBS_OP_DATA2, 5, 1, NULL, cache_states },
	NUMBER("miss_latency", LOAD_MISS, SF_IBS_OP_DATA3, 32, 16),
	NUMBER("open_requests", LOAD_MISS | SOUND_MISS, SF_IBS_OP_DATA3, 26, 6),
	FLAG("l1_tlb_miss", HAS_TLB, SF_IBS_OP_DATA3, 2),
	FLAG("l2_tlb_miss", HAS_TLB, SF_IBS_OP_DATA3, 3),
	NUMBER("tlb_refill_latency", HAS_TLB | TLB_MISS, SF_IBS_OP_DATA3, 48, 16),
	{ "page_size", SF_IBS_WORD, HAS_PAGE_SIZE, .compute = op_page_size, page_sizes },
	FLAG("branch", ALWAYS, SF_IBS_OP_DATA, 37),
	FLAG("return", BRANCH, SF_IBS_OP_DATA, 34),
	FLAG("taken", BRANCH, SF_IBS_OP_DATA, 35),
	FLAG("mispredicted", BRANCH, SF_IBS_OP_DATA, 36),
	FLAG("fused", BRANCH, SF_IBS_OP_DATA, 39),
	ADDRESS("branch_target", HAS_TARGET, SF_IBS_OP_BRANCH_TARGET),
	FLAG("microcode", ALWAYS, SF_IBS_OP_DATA, 40),
	NUMBER("tag_to_retire", ALWAYS, SF_IBS_OP_DATA, 16, 16),
	NUMBER("completion_to_retire", ALWAYS, SF_IBS_OP_DATA, 0, 16),
	{ "max_count", SF_IBS_NUMBER, ALWAYS, .compute = op_max_count },
	{ "counting", SF_IBS_WORD, ALWAYS, SF_IBS_OP_CTL, 19, 1, NULL, counted },
	FLAG("l3missonly", ZEN4, SF_IBS_OP_CTL, 16),
	{ "ldlat", SF_IBS_NUMBER, HAS_LDLAT, .compute = op_ldlat },
};

static const struct field fetch_fields[] = {
	REGISTER("ctl", ALWAYS, SF_IBS_FETCH_CTL),
	REGISTER("ctl_ext", HAS_EXTRA, SF_IBS_FETCH_CTL_EXT),
	ADDRESS("lin_addr", ALWAYS, SF_IBS_FETCH_LIN_ADDR),
	ADDRESS("phys_addr", HAS_PHYS, SF_IBS_FETCH_PHYS_ADDR),
	FLAG("completed", ALWAYS, SF_IBS_FETCH_CTL, 50),
	NUMBER("latency", HAS_STATUS, SF_IBS_FETCH_CTL, 32, 16),
	FLAG("oc_miss", HAS_STATUS | ZEN4, SF_IBS_FETCH_CTL, 60),
	FLAG("ic_miss", HAS_STATUS | NO_ERRATA, SF_IBS_FETCH_CTL, 51), /* erratum 1238 */
	FLAG("l2_miss", HAS_STATUS | COMPLETED, SF_IBS_FETCH_CTL, 58),
	FLAG("l3_miss", HAS_STATUS | ZEN4, SF_IBS_FETCH_CTL, 61),
	FLAG("l1_tlb_miss", HAS_STATUS, SF_IBS_FETCH_CTL, 55),
	FLAG("l2_tlb_miss", HAS_STATUS, SF_IBS_FETCH_CTL, 56),
	NUMBER("tlb_refill_latency", HAS_STATUS | HAS_EXTRA | TLB_MISS, SF_IBS_FETCH_CTL_EXT, 0,
	       16),
	{ "page_size", SF_IBS_WORD, HAS_PHYS | NO_ERRATA, SF_IBS_FETCH_CTL, 53, 2, NULL,
	  page_sizes },
	{ "page_size", SF_IBS_WORD, HAS_PHYS | ERRATA, SF_IBS_FETCH_CTL, 53, 2, NULL,
	  page_sizes_1347 },
	{ "max_count", SF_IBS_NUMBER, ALWAYS, .compute = fetch_max_count },
	FLAG("rand_en", ALWAYS, SF_IBS_FETCH_CTL, 57),
	FLAG("l3missonly", ZEN4, SF_IBS_FETCH_CTL, 59),
};

_Static_assert(COUNT_OF(op_fields) < SF_IBS_MAX_ITEMS, "the caller's array is too small");

__u8 sf_ibs_quirks(const char *cpuid)
{
	static const char vendor[] = "AuthenticAMD,";
	/* Ranges of family << 8 | model. */
	static const struct {
		unsigned int first, last;
		__u8 quirks;
	} models[] = {
		{ 0x1900, 0x190f, SF_QUIRK_EARLY_ZEN3 | SF_QUIRK_NO_HIT_STATE },
		{ 0x1920, 0x195f, SF_QUIRK_NO_HIT_STATE },
		{ 0x1a50, 0x1a5f, SF_QUIRK_FETCH_NEEDS_PHYS },
		{ 0x1a80, 0x1aaf, SF_QUIRK_FETCH_NEEDS_PHYS },
		{ 0x1ac0, 0x1acf, SF_QUIRK_FETCH_NEEDS_PHYS },
		{ 0x1b00, 0xffff, SF_QUIRK_FETCH_NEEDS_PHYS },
	};
	unsigned long model;
	char *rest;

	if (!cpuid || strncmp(cpuid, vendor, strlen(vendor)) != 0)
		return 0;
	model = strtoul(cpuid + strlen(vendor), &rest, 10) << 8;
	model |= *rest ? strtoul(rest + 1, NULL, 10) : 0;
	for (size_t i = 0; i < COUNT_OF(models); i++)
		if (model >= models[i].first && model <= models[i].last)
			return models[i].quirks;
	return 0;
}

/* Takes the payload's next register, if it has one. */
static bool take(struct sf_ibs_sample *rest, __u64 *reg)
{
	if (rest->size < sizeof(*reg))
		return false;
	memcpy(reg, rest->raw, sizeof(*reg));
	*reg = le64toh(*reg);
	rest->raw = (const char *)rest->raw + sizeof(*reg);
	rest->size -= sizeof(*reg);
	return true;
}

static unsigned int when(bool test, enum condition condition)
{
	return test ? condition : 0;
}

static unsigned int judge_miss(const struct registers *regs)
{
	__u64 data3 = regs->at[SF_IBS_OP_DATA3], source = op_source(regs);
	bool sound = regs->holds & NO_ERRATA || !(bits(data3, 16, 1) || bits(data3, 21, 1));
	bool load_miss = bits(data3, 0, 1) && bits(data3, 7, 1);
	bool has_source = sound && load_miss && source;
	bool cache = source == 2 || (regs->holds & ZEN4 && (source == 1 || source == 5));

	return when(sound, SOUND_MISS) | when(load_miss, LOAD_MISS) | when(has_source, HAS_SOURCE) |
	       when(has_source && cache, FROM_CACHE);
}

static unsigned int judge_op(struct sf_ibs_sample *rest, struct registers *regs)
{
	__u64 data = regs->at[SF_IBS_OP_DATA], data3 = regs->at[SF_IBS_OP_DATA3];
	__u64 *target = &regs->at[SF_IBS_OP_BRANCH_TARGET];
	bool has_target = regs->caps & SF_IBS_CAP_BRANCH_TARGET && take(rest, target);
	bool has_data4 = regs->caps & SF_IBS_CAP_DATA4 && take(rest, &regs->at[SF_IBS_OP_DATA4]);
	bool branch = bits(data, 37, 1), linear = bits(data3, 17, 1), zen4 = regs->holds & ZEN4;
	bool translated = bits(data3, 18, 1) && (linear || !zen4);
	bool has_tlb = regs->caps & SF_IBS_CAP_PAGE_SIZE ? translated : linear;
	/* Before Zen 5, only a TLB that hit tells the size. */
	bool sized = regs->caps & SF_IBS_CAP_PAGE_SIZE || !bits(data3, 3, 1);

	return when(has_data4, HAS_EXTRA) | when(!bits(data, 38, 1), HAS_RIP) |
	       when(branch, BRANCH) | when(branch && has_target && *target, HAS_TARGET) |
	       when(bits(data3, 0, 2) || bits(data3, 21, 1), MEMORY) | when(linear, HAS_LIN) |
	       when(has_tlb, HAS_TLB) | when(regs->caps & SF_IBS_CAP_STREAMING, HAS_STREAMING) |
	       when(translated, HAS_PHYS) |
	       when(bits(data3, 2, 1) && (translated || !zen4), TLB_MISS) |
	       when(translated && sized, HAS_PAGE_SIZE) |
	       when(regs->caps & SF_IBS_CAP_LDLAT && bits(regs->at[SF_IBS_OP_CTL], 63, 1),
		    HAS_LDLAT) |
	       judge_miss(regs);
}

static unsigned int judge_fetch(struct sf_ibs_sample *rest, struct registers *regs)
{
	__u64 ctl = regs->at[SF_IBS_FETCH_CTL];
	bool extended = regs->caps & SF_IBS_CAP_FETCH_CTL_EXT &&
			take(rest, &regs->at[SF_IBS_FETCH_CTL_EXT]);

	return when(bits(ctl, 52, 1) || !(rest->quirks & SF_QUIRK_FETCH_NEEDS_PHYS), HAS_STATUS) |
	       when(extended, HAS_EXTRA) | when(bits(ctl, 50, 1), COMPLETED) |
	       when(bits(ctl, 52, 1), HAS_PHYS) | when(bits(ctl, 55, 1), TLB_MISS);
}

static bool load(const struct sf_ibs_sample *sample, struct registers *regs)
{
	size_t certain = sample->fetch ? SF_IBS_FETCH_CTL_EXT : SF_IBS_OP_BRANCH_TARGET;
	struct sf_ibs_sample rest = *sample;

	if (sample->size < sizeof(regs->caps) + certain * sizeof(__u64))
		return false;
	memcpy(&regs->caps, sample->raw, sizeof(regs->caps));
	regs->caps = le32toh(regs->caps);
	rest.raw = (const char *)sample->raw + sizeof(regs->caps);
	rest.size -= sizeof(regs->caps);
	for (size_t i = 0; i < certain; i++)
		take(&rest, &regs->at[i]);
	regs->holds = (regs->caps & SF_IBS_CAP_ZEN4 ? ZEN4 : BEFORE_ZEN4) |
		      (sample->quirks & SF_QUIRK_EARLY_ZEN3 ? ERRATA : NO_ERRATA);
	regs->holds |= sample->fetch ? judge_fetch(&rest, regs) : judge_op(&rest, regs);
	return true;
}

static bool read_field(const struct field *field, const struct registers *regs,
		       struct sf_ibs_item *item)
{
	if ((regs->holds & field->needs) != field->needs)
		return false;
	*item = (struct sf_ibs_item){ .name = field->name, .type = field->type };
	item->value = field->compute ? field->compute(regs) :
				       bits(regs->at[field->reg], field->shift, field->width);
	if (field->words)
		item->word = field->words[item->value] ? field->words[item->value] : "reserved";
	/* A size of 0 is none, and the kernel zeroes physical addresses for the unprivileged. */
	return item->value || (field->compute != op_width && field->needs != HAS_PHYS);
}

size_t sf_ibs_decode(const struct sf_ibs_sample *sample, struct sf_ibs_item items[SF_IBS_MAX_ITEMS])
{
	const struct field *fields = sample->fetch ? fetch_fields : op_fields;
	size_t nr_fields = sample->fetch ? COUNT_OF(fetch_fields) : COUNT_OF(op_fields);
	struct registers regs = { 0 };
	size_t count = 1;

	if (!load(sample, &regs))
		return 0;
	items[0] = (struct sf_ibs_item){ "caps", SF_IBS_REGISTER, regs.caps };
	for (size_t i = 0; i < nr_fields; i++)
		count += read_field(&fields[i], &regs, &items[count]);
	return count;
}

static int print_item(const struct sf_ibs_item *item, char *text, size_t room)
{
	switch (item->type) {
	case SF_IBS_ADDRESS:
		return snprintf(text, room, "%s=0x%llx ", item->name,
				(unsigned long long)item->value);
	case SF_IBS_NUMBER:
		return snprintf(text, room, "%s=%u ", item->name, (unsigned int)item->value);
	case SF_IBS_WORD:
		return snprintf(text, room, "%s=%s ", item->name, item->word);
	case SF_IBS_FLAG:
		return item->value ? snprintf(text, room, "%s ", item->name) : 0;
	default:
		return 0;
	}
}

size_t sf_ibs_text(const struct sf_ibs_sample *sample, char text[SF_IBS_MAX_TEXT])
{
	struct sf_ibs_item items[SF_IBS_MAX_ITEMS];
	size_t count = sf_ibs_decode(sample, items), len = 0;

	for (size_t i = 0; i < count && len < SF_IBS_MAX_TEXT; i++)
		len += print_item(&items[i], text + len, SF_IBS_MAX_TEXT - len);
	if (len > SF_IBS_MAX_TEXT)
		len = SF_IBS_MAX_TEXT;
	len -= len > 0; /* the last space */
	text[len] = '\0';
	return len;
}
