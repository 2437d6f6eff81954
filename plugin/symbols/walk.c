// SPDX-License-Identifier: LGPL-2.1
#include "symbols/walk.h"

#include <linux/perf_event.h>

#include "base/cursor.h"

enum {
	X86_64_BP = 6,
	X86_64_SP = 7,
	X86_64_IP = 16,
	I386_SP = 4,
	I386_BP = 5,
	I386_IP = 8,
	ARM64_FP = 29,
	ARM64_LR = 30,
	ARM64_SP = 31,
};

static const struct sf_rule x86_64_at_entry = {
	.cfa.offset = 8,
	.cfa_reg = X86_64_SP,
	.return_reg = X86_64_IP,
	.known = true,
	.simple = true,
	.nr_saved = 1,
	.saved = { { .address.offset = -8, .reg = X86_64_IP } },
};

static const struct sf_rule i386_at_entry = {
	.cfa.offset = 4,
	.cfa_reg = I386_SP,
	.return_reg = I386_IP,
	.known = true,
	.simple = true,
	.nr_saved = 1,
	.saved = { { .address.offset = -4, .reg = I386_IP } },
};

static const struct sf_rule arm64_at_entry = {
	.cfa_reg = ARM64_SP,
	.return_reg = ARM64_LR,
	.known = true,
	.simple = true,
};

/* Every 32-bit system call goes through __kernel_vsyscall, which has pushed ecx, edx and ebp. */
static const struct sf_rule i386_syscall_stub = {
	.cfa.offset = 16,
	.cfa_reg = I386_SP,
	.return_reg = I386_IP,
	.known = true,
	.simple = true,
	.nr_saved = 2,
	.saved = { { .address.offset = -16, .reg = I386_BP },
		   { .address.offset = -4, .reg = I386_IP } },
};

/* perf's numbers are those of each machine's asm/perf_regs.h. */
static const struct sf_arch arches[] = {
	{
		.names = "x86_64 ",
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.word = 8,
		.nr_registers = 17,
		.sp = X86_64_SP,
		.fp = X86_64_BP,
		.perf_ip = 8,
		.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
		.fp_gives_sp = true,
		.address_mask = UINT64_MAX,
		.at_entry = &x86_64_at_entry,
	},
	{
		.names = "x86_64 i386 i486 i586 i686 ",
		.abi = PERF_SAMPLE_REGS_ABI_32,
		.word = 4,
		.nr_registers = 9,
		.sp = I386_SP,
		.fp = I386_BP,
		.perf_ip = 8,
		.perf_numbers = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
		.fp_gives_sp = true,
		.address_mask = UINT32_MAX,
		.at_entry = &i386_at_entry,
		.syscall_stub = &i386_syscall_stub,
	},
	{
		.names = "aarch64 aarch64_be arm64 ",
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.word = 8,
		.nr_registers = 32,
		.sp = ARM64_SP,
		.fp = ARM64_FP,
		.perf_ip = 32,
		.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
		.address_mask = (1ULL << 48) - 1,
		.at_entry = &arm64_at_entry,
	},
};

static bool lists(const char *names, const char *name)
{
	size_t len = strlen(name);

	for (; *names; names = strchr(names, ' ') + 1)
		if (!strncmp(names, name, len) && names[len] == ' ')
			return true;
	return false;
}

const struct sf_arch *sf_arch_find(const char *name, u64 abi)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(arches); i++)
		if (arches[i].abi == abi && lists(arches[i].names, name))
			return &arches[i];
	return NULL;
}

static void set_register(struct sf_walk *walk, unsigned int reg, u64 value)
{
	walk->regs[reg] = value;
	walk->known |= 1U << reg;
}

bool sf_walk_start(struct sf_walk *walk, const struct sf_arch *arch, const struct sf_raw_stack *raw,
		   bool big_endian)
{
	const u64 *next = raw->regs;
	u64 by_number[64];

	if (!(raw->regs_mask >> arch->perf_ip & 1))
		return false;
	for (u64 left = raw->regs_mask; left; left &= left - 1)
		by_number[__builtin_ctzll(left)] = *next++;
	walk->arch = arch;
	walk->ip = sf_walk_word(walk, by_number[arch->perf_ip]);
	walk->after_call = false;
	walk->known = 0;
	for (unsigned int reg = 0; reg < arch->nr_registers; reg++)
		if (raw->regs_mask >> arch->perf_numbers[reg] & 1)
			set_register(walk, reg,
				     sf_walk_word(walk, by_number[arch->perf_numbers[reg]]));
	walk->stack = raw->user;
	walk->stack_start = 0;
	walk->stack_size =
		sf_walk_register(walk, arch->sp, &walk->stack_start) ? raw->user_size : 0;
	walk->swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	return true;
}

static inline bool read_word(const struct sf_walk *walk, u64 addr, u64 *value)
{
	struct sf_cursor cur = sf_cursor_over(walk->stack, walk->stack_size, 0, walk->swap);

	sf_cursor_bytes(&cur, addr - walk->stack_start);
	*value = walk->arch->word == sizeof(u32) ? sf_cursor_u32(&cur) : sf_cursor_u64(&cur);
	return !cur.overrun;
}

bool sf_walk_read(const struct sf_walk *walk, u64 addr, u64 *value)
{
	return read_word(walk, addr, value);
}

/* Gives @to the caller's value of one register. The two walks may be the same if no ops are used.
 */
static inline void restore(struct sf_walk *to, const struct sf_walk *from,
			   const struct sf_saved *saved, u64 cfa)
{
	u64 value = cfa + saved->address.offset;
	bool known = !saved->address.ops || sf_walk_evaluate(from, &saved->address, cfa, &value);

	/* An epilogue keeps the rules for what it has popped, which now lies below the copy. */
	if (known && !saved->is_value && value < from->stack_start)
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
	return walk->ip ? SF_STEP_DONE : SF_STEP_OUTERMOST;
}

static enum sf_step step_by_rule(struct sf_walk *walk, const struct sf_rule *rule, u64 cfa)
{
	const struct sf_walk *from = walk;
	struct sf_walk before;
	u64 sp, ip;

	/* Only a leaf can have no frame, and a stack that does not shrink would be walked for ever.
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
	return return_to(walk, ip, !rule->signal);
}

/* The frame pointer points to the caller's, with the return address above it. */
static enum sf_step step_by_frame_pointer(struct sf_walk *walk)
{
	const struct sf_arch *arch = walk->arch;
	u64 fp, sp, outer_fp, ip;

	if (!sf_walk_register(walk, arch->fp, &fp))
		return SF_STEP_FAILED;
	if ((sf_walk_register(walk, arch->sp, &sp) && fp < sp) || !read_word(walk, fp, &outer_fp) ||
	    !read_word(walk, fp + arch->word, &ip) || (!arch->fp_gives_sp && outer_fp == fp))
		return SF_STEP_FAILED;
	/* Nothing says what such a function did to the other registers. */
	walk->known = 0;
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
