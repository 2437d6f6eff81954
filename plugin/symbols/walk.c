// SPDX-License-Identifier: LGPL-2.1
#include "symbols/walk.h"

#include "base/cursor.h"
#include "base/search.h"

/* An address further than this above the stack pointer is taken to be in another stack. */
#define STACK_REACH (8 * 1024 * 1024ULL)
#define RECORD_SIZE (2 * sizeof(u64))

static void set_register(struct sf_walk *walk, unsigned int reg, u64 value)
{
	walk->regs[reg] = value;
	walk->known |= 1U << reg;
}

bool sf_walk_start(struct sf_walk *walk, const struct sf_arch *arch, const struct sf_raw_stack *raw,
		   bool big_endian)
{
	const u64 *next = raw->regs;
	u64 by_number[64], mask = raw->regs_mask;
	u64 word = arch->word == sizeof(u32) ? UINT32_MAX : UINT64_MAX;
	u32 known = 0;

	if (!(raw->regs_mask >> arch->perf_ip & 1))
		return false;
	for (u64 left = raw->regs_mask; left; left &= left - 1)
		by_number[__builtin_ctzll(left)] = *next++;
	walk->arch = arch;
	walk->ip = sf_walk_word(walk, by_number[arch->perf_ip]);
	walk->after_call = false;
	for (unsigned int reg = 0, count = arch->nr_registers; reg < count; reg++) {
		unsigned int number = arch->perf_numbers[reg];
		bool has = mask >> number & 1;

		walk->regs[reg] = has ? by_number[number] & word : 0;
		known |= has ? 1U << reg : 0;
	}
	walk->known = known;
	walk->stack = raw->user;
	walk->stack_start = 0;
	walk->stack_size =
		sf_walk_register(walk, arch->sp, &walk->stack_start) ? raw->user_size : 0;
	walk->outer = raw->outer;
	walk->inner_size = walk->stack_size ? walk->stack_size - raw->outer_size : 0;
	walk->records = raw->records;
	walk->has_holes = raw->has_holes;
	walk->innermost = true;
	walk->by_frame_pointer = false;
	walk->swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	return true;
}

static u64 record_address(const struct sf_frame_records *records, size_t index)
{
	u64 address = records->first;

	if (index)
		memcpy(&address, records->bytes + (index - 1) * RECORD_SIZE, sizeof(address));
	return address;
}

static bool read_record(const struct sf_frame_records *records, u64 addr, u64 *value)
{
	size_t after = sf_search_first(i, records->count, record_address(records, i) > addr);
	size_t size = RECORD_SIZE + (after == records->count ? records->tail_size : 0);
	struct sf_cursor cur;

	if (!after)
		return false;
	cur = sf_cursor_over(records->bytes + (after - 1) * RECORD_SIZE, size, 0, false);
	sf_cursor_bytes(&cur, addr - record_address(records, after - 1));
	*value = sf_cursor_u64(&cur);
	return !cur.overrun;
}

static inline bool read_word(const struct sf_walk *walk, u64 addr, u64 *value)
{
	const u8 *bytes = sf_walk_bytes(walk, addr, walk->arch->word);
	struct sf_cursor cur = sf_cursor_over(bytes, walk->arch->word, 0, walk->swap);

	if (sf_unlikely(!bytes))
		return walk->records && read_record(walk->records, addr, value);
	*value = walk->arch->word == sizeof(u32) ? sf_cursor_u32(&cur) : sf_cursor_u64(&cur);
	return true;
}

bool sf_walk_read(const struct sf_walk *walk, u64 addr, u64 *value)
{
	return read_word(walk, addr, value);
}

/*
 * Gives @to the caller's value of one register. The two walks may be the same if no ops are used.
 */
static inline void restore(struct sf_walk *to, const struct sf_walk *from,
			   const struct sf_saved *saved, u64 cfa)
{
	u64 value = cfa + saved->address.offset;
	bool known = !saved->address.ops || sf_walk_evaluate(from, &saved->address, cfa, &value);

	/* An epilogue keeps the rules for what it has popped, which now lies below the copy. */
	if (known && !saved->is_value && value < from->stack_start && from->innermost)
		return;
	if (known && (saved->is_value || read_word(from, value, &value)))
		set_register(to, saved->reg, value);
	else
		to->known &= ~(1U << saved->reg);
}

static bool find_cfa(const struct sf_walk *walk, const struct sf_rule *rule, u64 *cfa)
{
	if (rule->cfa.ops)
		return sf_walk_evaluate(walk, &rule->cfa, 0, cfa);
	if (!sf_walk_register(walk, rule->cfa_reg, cfa))
		return false;
	*cfa += rule->cfa.offset;
	return true;
}

static enum sf_step return_to(struct sf_walk *walk, u64 ip, bool after_call)
{
	walk->ip = ip & walk->arch->address_mask;
	walk->after_call = after_call;
	walk->innermost = false;
	if (sf_unlikely(!walk->ip))
		return walk->has_holes ? SF_STEP_FAILED : SF_STEP_OUTERMOST;
	return SF_STEP_DONE;
}

static enum sf_step step_by_rule(struct sf_walk *walk, const struct sf_rule *rule, u64 cfa)
{
	const struct sf_walk *from = walk;
	struct sf_walk before;
	u64 sp, ip;

	/*
	 * Only a leaf can have no frame, and a stack that does not shrink would be walked for ever.
	 */
	if (!rule->signal && sf_walk_register(walk, walk->arch->sp, &sp) &&
	    cfa < sp + walk->after_call)
		return SF_STEP_FAILED;
	if (!rule->simple) {
		before = *walk;
		from = &before;
	}
	set_register(walk, walk->arch->sp, cfa);
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		restore(walk, from, &rule->saved[i], cfa);
	if (!sf_walk_register(walk, rule->return_reg, &ip))
		return SF_STEP_FAILED;
	walk->by_frame_pointer = false;
	return return_to(walk, ip, !rule->signal);
}

/* The frame pointer points to the caller's, with the return address above it. */
static enum sf_step step_by_frame_pointer(struct sf_walk *walk)
{
	const struct sf_arch *arch = walk->arch;
	u64 fp, sp, outer_fp, ip;

	if (!sf_walk_register(walk, arch->fp, &fp))
		return SF_STEP_FAILED;
	/* The ABI has the outermost frame clear it. Other code may merely not use it. */
	if (!fp && walk->by_frame_pointer && !walk->has_holes)
		return SF_STEP_OUTERMOST;
	if ((sf_walk_register(walk, arch->sp, &sp) && fp < sp) || !read_word(walk, fp, &outer_fp) ||
	    !read_word(walk, fp + arch->word, &ip) || (!arch->fp_gives_sp && outer_fp == fp))
		return SF_STEP_FAILED;
	/* Nothing says what such a function did to the other registers. */
	walk->known = 0;
	walk->by_frame_pointer = true;
	set_register(walk, arch->fp, outer_fp);
	if (arch->fp_gives_sp)
		set_register(walk, arch->sp, fp + 2ULL * arch->word);
	return ip ? return_to(walk, ip, true) : SF_STEP_FAILED;
}

enum sf_step sf_walk_step(struct sf_walk *walk, const struct sf_rule *rule)
{
	u64 cfa;

	if (rule->outermost)
		return SF_STEP_OUTERMOST;
	if (rule->known && find_cfa(walk, rule, &cfa))
		return step_by_rule(walk, rule, cfa);
	return step_by_frame_pointer(walk);
}

enum sf_truncation sf_walk_explain(const struct sf_walk *walk, const struct sf_rule *rule)
{
	u64 sp = walk->stack_start, fp = 0, above;

	sf_walk_register(walk, walk->arch->sp, &sp);
	sf_walk_register(walk, walk->arch->fp, &fp);
	above = fp - walk->stack_start;
	if (!walk->stack_size || (walk->has_holes && sp - walk->stack_start < walk->stack_size))
		return SF_TRUNCATED_UNREADABLE;
	if (sp - walk->stack_start > STACK_REACH)
		return SF_TRUNCATED_OTHER_STACK;
	if (rule->known || (above + RECORD_SIZE > walk->stack_size && above < STACK_REACH))
		return SF_TRUNCATED_COPY;
	return SF_TRUNCATED_UNWIND_TABLE;
}
