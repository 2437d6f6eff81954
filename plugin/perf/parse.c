// SPDX-License-Identifier: LGPL-2.1
/* Samples, and the trailer that every other record ends in. */
#include "perf/parse.h"

#include "data-src.h"
#include "perf/quirks.h"

/* Newer than the oldest kernel headers that this builds with. */
#define BRANCH_COUNTERS (1U << 19)

/* A record's size is 16 bits wide, which bounds everything in it. */
#define MAX_WORDS (65536 / sizeof(u64))

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define VARIABLE_FIELDS                                                                          \
	(PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#define DECODED_BITS 9

struct decoded {
	u64 data_src;
	struct sf_mem mem;
};

struct sf_perf_scratch {
	u64 ips[MAX_WORDS];
	u64 regs[64];
	struct sf_branch branches[MAX_WORDS / 3];
	struct sf_perf_counter counters[MAX_WORDS];
	size_t nr_counters;
	/*
	 * A recording has few distinct data_src words. Zeroed, this is right: 0 decodes to zeros.
	 */
	struct decoded decoded[1 << DECODED_BITS];
};

struct sf_perf_scratch *sf_perf_scratch_new(void)
{
	return sf_new(struct sf_perf_scratch);
}

void sf_perf_scratch_free(struct sf_perf_scratch *scratch)
{
	free(scratch);
}

size_t sf_perf_counters(const struct sf_perf_scratch *scratch,
			const struct sf_perf_counter **counters)
{
	*counters = scratch->counters;
	return scratch->nr_counters;
}

bool sf_perf_zero_is_address(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_SOFTWARE)
		return attr->type == PERF_TYPE_BREAKPOINT;
	return attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
	       attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
	       attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

static inline u64 when(u64 condition, u64 bits)
{
	return condition ? bits : 0;
}

/* The values that are in every sample of @attr, whatever they hold. */
static inline u64 certain_fields(const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;

	return when(type & PERF_SAMPLE_IP, SF_HAS_IP) | when(type & PERF_SAMPLE_TID, SF_HAS_TID) |
	       when(type & PERF_SAMPLE_TIME, SF_HAS_TIME) |
	       when(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER), SF_HAS_ID) |
	       when(type & PERF_SAMPLE_CPU, SF_HAS_CPU) |
	       when((type & PERF_SAMPLE_PERIOD) || !attr->freq, SF_HAS_PERIOD) |
	       when(type & PERF_SAMPLE_RAW, SF_HAS_RAW) |
	       when(type & PERF_SAMPLE_WEIGHT, SF_HAS_WEIGHT) |
	       when(type & PERF_SAMPLE_WEIGHT_STRUCT, SF_HAS_WEIGHT | SF_HAS_WEIGHTS) |
	       when(type & PERF_SAMPLE_DATA_SRC, SF_HAS_DATA_SRC) |
	       when(type & PERF_SAMPLE_TRANSACTION, SF_HAS_TXN) |
	       when(type & PERF_SAMPLE_CGROUP, SF_HAS_CGROUP);
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

u64 sf_perf_fields(const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;
	u64 fields = certain_fields(attr) | SF_HAS_MODE;

	if (!is_clock(attr))
		fields |= when(type & PERF_SAMPLE_ADDR, SF_HAS_ADDR | SF_HAS_MAPPING) |
			  when(type & PERF_SAMPLE_PHYS_ADDR, SF_HAS_PHYS_ADDR) |
			  when(type & PERF_SAMPLE_DATA_PAGE_SIZE, SF_HAS_DATA_PGSZ);
	return fields | when(type & PERF_SAMPLE_CODE_PAGE_SIZE, SF_HAS_CODE_PGSZ) |
	       when(type & PERF_SAMPLE_IP, SF_HAS_FRAME) |
	       when(type & PERF_SAMPLE_TID, SF_HAS_COMM | SF_HAS_PROCESS) |
	       when(type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER), SF_HAS_STACK) |
	       when(type & PERF_SAMPLE_BRANCH_STACK, SF_HAS_BRANCHES);
}

static inline u64 word_if(struct sf_cursor *cur, u64 present)
{
	return present ? sf_cursor_u64(cur) : 0;
}

static inline u32 half_if(struct sf_cursor *cur, u64 present, u32 otherwise)
{
	return present ? sf_cursor_u32(cur) : otherwise;
}

struct sf_perf_trailer sf_perf_trailer(const struct perf_event_attr *attr,
				       const struct sf_perf_record *raw)
{
	u64 type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	size_t size = __builtin_popcountll(type) * sizeof(u64);
	struct sf_cursor cur = raw->body;
	struct sf_perf_trailer trailer;

	if (size > cur.size)
		type = 0;
	else
		cur.pos = cur.size - size;
	trailer.pid = half_if(&cur, type & PERF_SAMPLE_TID, SF_PERF_NOBODY);
	trailer.tid = half_if(&cur, type & PERF_SAMPLE_TID, SF_PERF_NOBODY);
	trailer.time = word_if(&cur, type & PERF_SAMPLE_TIME);
	trailer.id = word_if(&cur, type & PERF_SAMPLE_ID);
	word_if(&cur, type & PERF_SAMPLE_STREAM_ID);
	trailer.cpu = half_if(&cur, type & PERF_SAMPLE_CPU, SF_PERF_NOBODY);
	half_if(&cur, type & PERF_SAMPLE_CPU, 0);
	if (type & PERF_SAMPLE_IDENTIFIER)
		trailer.id = sf_cursor_u64(&cur);
	return trailer;
}

u64 sf_perf_time(const struct perf_event_attr *attr, const struct sf_perf_record *raw)
{
	struct sf_cursor cur = raw->body;
	u64 type = attr->sample_type;

	if (raw->type != PERF_RECORD_SAMPLE)
		return sf_perf_trailer(attr, raw).time;
	cur.pos = 0;
	sf_cursor_bytes(&cur, when(type & PERF_SAMPLE_IDENTIFIER, sizeof(u64)) +
				      when(type & PERF_SAMPLE_IP, sizeof(u64)) +
				      when(type & PERF_SAMPLE_TID, sizeof(u64)));
	return word_if(&cur, type & PERF_SAMPLE_TIME);
}

u16 sf_perf_tracepoint_id(const struct perf_event_attr *attr, const struct sf_perf_record *raw)
{
	u64 words = attr->sample_type &
		    (TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD);
	struct sf_cursor cur = raw->body;

	sf_cursor_array(&cur, __builtin_popcountll(words), sizeof(u64));
	sf_cursor_array(&cur, word_if(&cur, attr->sample_type & PERF_SAMPLE_CALLCHAIN),
			sizeof(u64));
	sf_cursor_u32(&cur); /* the size of the raw data */
	return sf_cursor_u16(&cur);
}

/* @count words in this machine's order: the record's own if they will do, else a copy in @room. */
static const u64 *read_words(struct sf_cursor *cur, u64 count, u64 *room)
{
	const void *bytes = sf_cursor_array(cur, count, sizeof(u64));

	if (!bytes || (!cur->swap && (uintptr_t)bytes % sizeof(u64) == 0))
		return bytes;
	memcpy(room, bytes, count * sizeof(u64));
	for (u64 i = 0; cur->swap && i < count; i++)
		room[i] = bswap_64(room[i]);
	return room;
}

static void read_counters(struct sf_cursor *cur, u64 format, struct sf_perf_scratch *scratch)
{
	bool group = format & PERF_FORMAT_GROUP;
	u64 first = sf_cursor_u64(cur);
	u64 count = group ? first : 1;

	word_if(cur, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	word_if(cur, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	scratch->nr_counters = 0;
	while (scratch->nr_counters < count && !cur->overrun) {
		struct sf_perf_counter *counter = &scratch->counters[scratch->nr_counters++];

		counter->value = group ? sf_cursor_u64(cur) : first;
		counter->id = word_if(cur, format & PERF_FORMAT_ID);
		word_if(cur, format & PERF_FORMAT_LOST);
	}
}

void sf_perf_parse_callchain(struct sf_cursor *cur, struct sf_perf_scratch *scratch,
			     struct sf_raw_stack *stack)
{
	u64 count = sf_cursor_u64(cur);

	stack->ips = read_words(cur, count, scratch->ips);
	stack->nr_ips = stack->ips ? count : 0;
}

/* A big-endian compiler lays out the same bit fields from the top of the word. */
static u64 mirror_branch_flags(u64 flags)
{
	static const u8 widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	unsigned int used = 0;
	u64 mirrored = 0;

	for (size_t i = 0; i < ARRAY_SIZE(widths); used += widths[i++])
		mirrored |= flags << used >> (64 - widths[i]) << used;
	return mirrored;
}

static void read_branches(struct sf_cursor *cur, u64 type, struct sf_perf_scratch *scratch,
			  struct sf_record *record)
{
	bool big_endian = cur->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	u64 count = sf_cursor_u64(cur);
	struct sf_cursor entries = *cur;

	word_if(cur, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	entries.pos = cur->pos;
	if (!sf_cursor_array(cur, count, 3 * sizeof(u64)))
		return;
	for (u64 i = 0; i < count; i++) {
		struct sf_branch *branch = &scratch->branches[i];

		branch->from = sf_cursor_u64(&entries);
		branch->to = sf_cursor_u64(&entries);
		branch->flags = sf_cursor_u64(&entries);
		if (big_endian)
			branch->flags = mirror_branch_flags(branch->flags);
	}
	sf_cursor_array(cur, when(type & BRANCH_COUNTERS, count), sizeof(u64));
	record->branches = scratch->branches;
	record->nr_branches = count;
	record->v.has |= when(count, SF_HAS_BRANCHES);
}

static void read_user_regs(struct sf_cursor *cur, u64 mask, struct sf_perf_scratch *scratch,
			   struct sf_raw_stack *stack)
{
	u64 abi = sf_cursor_u64(cur);

	stack->regs_abi = sf_min(abi, (u64)UINT32_MAX);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	stack->regs_mask = mask;
	stack->regs = read_words(cur, __builtin_popcountll(mask), scratch->regs);
}

static void read_user_stack(struct sf_cursor *cur, struct sf_raw_stack *stack)
{
	u64 room = sf_cursor_u64(cur), used;

	if (!room)
		return;
	stack->user = sf_cursor_bytes(cur, room);
	used = sf_cursor_u64(cur);
	stack->user_size = sf_min(used, room);
}

/* The fields in the middle of a sample, whose sizes vary. Returns the position after them. */
static struct sf_cursor read_variable(const struct perf_event_attr *attr, struct sf_cursor cur,
				      struct sf_perf_scratch *scratch, struct sf_record *record)
{
	u64 type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		read_counters(&cur, attr->read_format, scratch);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sf_perf_parse_callchain(&cur, scratch, &record->raw_stack);
		record->raw_stack.max_ips = attr->sample_max_stack;
	}
	if (type & PERF_SAMPLE_RAW) {
		record->raw_size = sf_cursor_u32(&cur);
		record->raw = sf_cursor_bytes(&cur, record->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&cur, attr->branch_sample_type, scratch, record);
	if (type & PERF_SAMPLE_REGS_USER)
		read_user_regs(&cur, attr->sample_regs_user, scratch, &record->raw_stack);
	if (type & PERF_SAMPLE_STACK_USER)
		read_user_stack(&cur, &record->raw_stack);
	return cur;
}

static inline void read_head(const struct perf_event_attr *attr, struct sf_cursor *cur,
			     struct sf_values *v)
{
	u64 type = attr->sample_type;

	v->id = word_if(cur, type & PERF_SAMPLE_IDENTIFIER);
	v->ip = word_if(cur, type & PERF_SAMPLE_IP);
	v->pid = half_if(cur, type & PERF_SAMPLE_TID, 0);
	v->tid = half_if(cur, type & PERF_SAMPLE_TID, 0);
	v->time = word_if(cur, type & PERF_SAMPLE_TIME);
	v->addr = word_if(cur, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		v->id = sf_cursor_u64(cur);
	word_if(cur, type & PERF_SAMPLE_STREAM_ID);
	v->cpu = half_if(cur, type & PERF_SAMPLE_CPU, 0);
	half_if(cur, type & PERF_SAMPLE_CPU, 0);
	if (type & PERF_SAMPLE_PERIOD)
		v->period = sf_cursor_u64(cur);
	else
		v->period = when(!attr->freq, attr->sample_period);
}

static inline void read_tail(const struct perf_event_attr *attr, struct sf_cursor *cur,
			     struct sf_values *v)
{
	u64 type = attr->sample_type;
	u64 weight = word_if(cur, type & PERF_SAMPLE_WEIGHT_TYPE);
	u64 upper = when(type & PERF_SAMPLE_WEIGHT_STRUCT, weight >> 32);

	v->weight = weight ^ upper << 32;
	v->weight2 = upper & 0xffff;
	v->weight3 = upper >> 16;
	v->data_src = word_if(cur, type & PERF_SAMPLE_DATA_SRC);
	v->txn = word_if(cur, type & PERF_SAMPLE_TRANSACTION);
	if (word_if(cur, type & PERF_SAMPLE_REGS_INTR) != PERF_SAMPLE_REGS_ABI_NONE)
		sf_cursor_array(cur, __builtin_popcountll(attr->sample_regs_intr), sizeof(u64));
	v->phys_addr = word_if(cur, type & PERF_SAMPLE_PHYS_ADDR);
	v->cgroup = word_if(cur, type & PERF_SAMPLE_CGROUP);
	v->data_pgsz = word_if(cur, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	v->code_pgsz = word_if(cur, type & PERF_SAMPLE_CODE_PAGE_SIZE);
}

static inline void start_record(struct sf_record *record, struct sf_event *event)
{
	record->kind = SF_KIND_SAMPLE;
	record->flags = 0;
	record->event = event;
	record->frame = record->target = NULL;
	record->mapping = record->data_sym = record->cgroup_path = NULL;
	record->stack = (struct sf_stack){ 0 };
	record->raw_stack = (struct sf_raw_stack){ 0 };
	record->raw = NULL;
	record->raw_size = record->nr_branches = 0;
	record->branches = NULL;
}

/* The kernel writes 0 for an address or a page size that it does not have. */
static inline void settle_presence(const struct perf_event_attr *attr, u16 misc,
				   struct sf_values *v)
{
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (v->addr || ((attr->sample_type & PERF_SAMPLE_ADDR) && sf_perf_zero_is_address(attr)))
		v->has |= SF_HAS_ADDR;
	v->has |= when(v->phys_addr, SF_HAS_PHYS_ADDR) | when(v->data_pgsz, SF_HAS_DATA_PGSZ) |
		  when(v->code_pgsz, SF_HAS_CODE_PGSZ) |
		  when(mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN, SF_HAS_MODE);
	if (mode == PERF_RECORD_MISC_USER)
		v->mode = SF_MODE_USER;
	else
		v->mode = mode == PERF_RECORD_MISC_KERNEL ? SF_MODE_KERNEL : SF_MODE_OTHER;
}

static inline struct sf_mem decode(struct sf_perf_scratch *scratch, u64 data_src)
{
	struct decoded *slot = &scratch->decoded[sf_hash_mix(0, data_src) >> (64 - DECODED_BITS)];

	if (sf_unlikely(slot->data_src != data_src))
		*slot = (struct decoded){ data_src, sf_mem_decode(data_src) };
	return slot->mem;
}

int sf_perf_parse_sample(const struct perf_event_attr *attr, struct sf_event *event,
			 struct sf_perf_record *raw, struct sf_perf_scratch *scratch,
			 struct sf_record *record, struct sf_error *err)
{
	/* A copy, so that it stays in registers while the record is written. */
	struct sf_cursor cur = raw->body;
	struct sf_values *v = &record->v;

	start_record(record, event);
	v->has = certain_fields(attr);
	read_head(attr, &cur, v);
	if (attr->sample_type & VARIABLE_FIELDS)
		cur = read_variable(attr, cur, scratch, record);
	read_tail(attr, &cur, v);
	settle_presence(attr, raw->misc, v);
	if (sf_unlikely(event && event->quirks))
		sf_perf_mend(record);
	v->mem = decode(scratch, v->data_src);
	return sf_cursor_check(&cur, "a sample", err);
}
