/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* Rules out comparisons of sym, dso, stack and mapping. config.code must be declared first. */
#ifndef SF_BPF_RULE_OUT_H
#define SF_BPF_RULE_OUT_H

#include "slots.h"
#include "stack.h"

/* The kernel also gives the heap's name to what it has merged with it, such as the bss. */
#define HEAP_MARGIN (64ULL << 30)
/* x86-64's is a mapping of the process, at an address of the kernel. */
#define VSYSCALL_PAGE 0xffffffffff600000ULL
/* The rest of an arm64 return address may be its signature. */
#define ARM64_ADDRESS ((1ULL << 48) - 1)

#define BLOCK_WORDS 16U
#define BLOCK_SIZE  (BLOCK_WORDS * sizeof(__u64))
/* A stack with more words that need a lookup costs less to send. */
#define MAX_SCANS 128U

/* All the ranges are one value, so that a search looks it up once. Without tables it is a stub. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sf_code_range));
} code_ranges SEC(".maps");

/* NULL without tables, so that the verifier never sees a read of the stub. */
static __always_inline const volatile struct sf_code_range *all_ranges(void)
{
	__u32 first = 0;

	if (!config.code.by_ip && !config.code.by_stack && !config.code.by_addr)
		return NULL;
	return bpf_map_lookup_elem(&code_ranges, &first);
}

static __always_inline const volatile struct sf_code_range *
range_at(const volatile struct sf_code_range *ranges, __u64 index)
{
	opaque(index);
	return &ranges[index % SF_TABLES_RANGES];
}

/* 0 unless the slot has a table that holds for @pid now. */
static __always_inline __u64 table_of(const volatile struct sf_code_slot *slot, __u32 pid)
{
	__u64 table = slot ? slot->table : 0;

	return table && SF_TABLE_PID(table) == pid && slot->changed <= slot->through ? table : 0;
}

/* @addr must be in the half of the address space that the table is of. */
verified_once __u64 sf_look_up(__u32 index, __u32 pid, __u64 addr)
{
	const volatile struct sf_code_slot *slot = slot_at(index);
	__u64 table = table_of(slot, pid), ruled_out;
	__u64 first = SF_TABLE_FIRST(table) + SF_HULLS, count = SF_TABLE_COUNT(table);
	const volatile struct sf_code_range *ranges = all_ranges();

	if (!table || !ranges)
		return 0;
		/* A branch on the comparison would double the verifier's work at each step. */
#pragma unroll
	for (__u32 step = 0; step < SF_TABLE_BITS; step++) {
		__u64 half = count / 2;
		__s64 below;

		if (!half)
			break;
		below = (__s64)(addr - range_at(ranges, first + half)->start) >> 63;
		opaque(below);
		count -= half;
		first += half & ~below;
	}
	ruled_out = range_at(ranges, first)->ruled_out;
	/* The recorder takes a table out of its slot before it reuses the room. */
	return slot->table == table ? ruled_out : 0;
}

static __always_inline __u64 rule_out_ip(__u32 pid, __u64 ip)
{
	if (ip >> 63)
		return sf_look_up(SF_KERNEL_SLOT, SF_KERNEL_TABLE, ip);
	return sf_look_up(SF_CODE_SLOT(pid), pid, ip);
}

/* The heap needs no table, which would be void after each brk(). */
static __always_inline __u64 rule_out_addr(__u32 pid, __u64 addr)
{
	__u64 ruled_out, start;

	if (addr >> 63)
		return addr - VSYSCALL_PAGE < PAGE ? 0 : config.code.kernel_data;
	ruled_out = sf_look_up(SF_DATA_SLOT(pid), pid, addr);
	if (ruled_out || !config.code.outside_heap)
		return ruled_out;
	start = of_current_mm(start_brk);
	if (start && (addr + HEAP_MARGIN < start || addr > of_current_mm(brk) + HEAP_MARGIN))
		return config.code.outside_heap;
	return 0;
}

static __always_inline const volatile __u64 *next_words(const struct scratch *s)
{
	return (const __u64 *)((const __u8 *)s->copy.regs + (s->at & OFFSET_MASK & ~7U));
}

static __always_inline __u64 left_to_scan(const struct scratch *s)
{
	__u64 end = sizeof(s->copy.regs) + s->copy.size;

	return s->ruled_out && s->at < end ? end - s->at : 0;
}

/* Looks up the next word if it is in the hull. */
verified_once int sf_scan_word(__u32 index, __u32 pid)
{
	struct scratch *s = scratch_of(index);
	__u64 word;

	if (!s)
		return 0;
	word = *next_words(s) & (config.copy.arm64 ? ARM64_ADDRESS : ~0ULL);
	s->at += sizeof(word);
	if (word - s->hull.start < s->hull.size)
		s->ruled_out &= sf_look_up(SF_CODE_SLOT(pid), pid, word);
	return 0;
}

/*
 * Comparing only the words' low halves takes fewer instructions, and ignores arm64's signatures.
 * Branches and arithmetic take turns, because a CPU runs the two side by side.
 */
static __always_inline bool may_be_in(const volatile __u32 *halves, __u32 start, __u32 last)
{
	__s64 inside = 0;
	__u64 size = last + 1ULL;

	opaque(size);
#pragma unroll
	for (__u64 i = 0; i < 2ULL * BLOCK_WORDS; i += 4) {
		if (halves[i] - start <= last)
			return true;
		inside |= (__s64)((__u64)(halves[i + 2] - start) - size);
		opaque(inside);
	}
	return inside < 0;
}

/* Skips up to a page of blocks with no word in the hull. Returns whether it stopped at another. */
verified_once int sf_skip_blocks(__u32 index)
{
	struct scratch *s = scratch_of(index);
	const volatile __u32 *halves;
	__u32 start, last;
	__u64 left, at;

	if (!s)
		return 0;
	halves = (const volatile __u32 *)next_words(s) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	start = s->hull.start;
	last = (s->hull.size - 1) >> 32 ? ~0U : s->hull.size - 1;
	left = left_to_scan(s);
	/* Before Linux 6.8, only a comparison with a constant is sure to end the loop for the
	 * verifier. */
#pragma nounroll
	for (at = 0; at < PAGE && at < left && !may_be_in(halves, start, last); at += BLOCK_SIZE) {
		halves += BLOCK_SIZE / sizeof(*halves);
		opaque(halves);
	}
	s->at += at;
	return at < PAGE && at < left;
}

/* Scans the registers and the stack for one hull of the scratch's table. */
verified_once int sf_scan_for_hull(__u32 index, __u32 pid, __u32 number)
{
	const volatile struct sf_code_range *ranges = all_ranges();
	const volatile struct sf_code_hull *hull;
	struct scratch *s = scratch_of(index);

	if (!s || !ranges)
		return 0;
	hull = (const volatile void *)range_at(ranges, SF_TABLE_FIRST(s->table) + number);
	s->hull = (struct sf_code_hull){ hull->start, hull->size };
	if (!s->hull.size)
		return 0;
	s->at = 0;
	for (__u32 scan = 0; scan < MAX_SCANS; scan++) {
		if (sf_skip_blocks(index))
			for (__u32 i = 0; i < BLOCK_WORDS; i++)
				sf_scan_word(index, pid);
		if (!left_to_scan(s))
			return 0;
	}
	s->ruled_out = 0;
	return 0;
}

/* Sets what may be ruled out, and returns whether that takes a scan. @at_ip is what @ip rules out.
 */
verified_once int sf_start_scan(__u32 index, __u32 pid, __u64 ip, __u64 at_ip)
{
	struct scratch *s = scratch_of(index);

	if (!s)
		return 0;
	s->table = table_of(slot_at(SF_CODE_SLOT(pid)), pid);
	s->ruled_out = s->copy.abi == PERF_SAMPLE_REGS_ABI_NONE ? config.code.by_stack : 0;
	if (!s->table || !s->copy.is_whole || s->copy.abi != PERF_SAMPLE_REGS_ABI_64 ||
	    s->sp % sizeof(__u64))
		return 0;
	/* During an exec the registers are still those of the old program. */
	if (ip != copied_ip(&s->copy))
		at_ip = sf_look_up(SF_CODE_SLOT(pid), pid, copied_ip(&s->copy));
	s->ruled_out = at_ip & SF_IS_CODE ? at_ip & config.code.by_stack : 0;
	return s->ruled_out != 0;
}

/*
 * A function can be on the stack only if a register or a word of the stack points into it. A stale
 * word merely keeps the sample. So does a copy that may lack a part. This is inlined because each
 * level of calls takes at least 32 of a program's 512 bytes of stack.
 */
static __always_inline __u64 scan_copy(__u32 index, __u32 pid, __u64 ip, __u64 at_ip)
{
	bool scans = sf_start_scan(index, pid, ip, at_ip);
	const volatile struct sf_code_slot *slot;
	const struct scratch *s;

	for (__u32 i = 0; scans && i < SF_HULLS; i++)
		sf_scan_for_hull(index, pid, i);
	s = scratch_of(index);
	slot = slot_at(SF_CODE_SLOT(pid));
	return s && slot && (!scans || slot->table == s->table) ? s->ruled_out : 0;
}

/* A wait's frames start in our own program, which is left out of its stack. */
verified_once int sf_scan_frame(__u32 index, __u64 frame)
{
	struct scratch *s = scratch_of(index);
	__u64 found;

	opaque(frame);
	if (!s || frame >= SF_COPY_KERNEL_FRAMES)
		return 0;
	found = s->kernel[frame] >> 63 ? rule_out_ip(0, s->kernel[frame]) : 0;
	s->at |= found & SF_IS_CODE;
	if (s->at)
		s->ruled_out &= found;
	return s->ruled_out != 0;
}

verified_once __u64 sf_scan_frames(__u32 index, __u64 count, __u32 is_wait)
{
	struct scratch *s = scratch_of(index);

	if (!s || count > SF_COPY_KERNEL_FRAMES)
		return 0;
	s->at = !is_wait;
	s->ruled_out = config.code.by_stack;
	for (__u64 i = 0; i < SF_COPY_KERNEL_FRAMES && i < count && sf_scan_frame(index, i); i++)
		;
	return s->at ? s->ruled_out : 0;
}

/* The kernel's stack is walked only if one of its functions could match. */
static __always_inline __u64 rule_out_kernel_stack(void *ctx, __u32 index, bool is_wait)
{
	const volatile struct sf_code_slot *slot = slot_at(SF_KERNEL_SLOT);
	__u64 table = table_of(slot, SF_KERNEL_TABLE);
	const volatile struct sf_code_range *ranges = all_ranges();
	const volatile struct sf_code_hull *hull;
	struct scratch *s = scratch_of(index);
	long size;

	if (!table || !ranges || !s)
		return 0;
	hull = (const volatile void *)range_at(ranges, SF_TABLE_FIRST(table));
	if (!hull->size)
		return slot->table == table ? config.code.by_stack : 0;
	if (!config.code.walks_kernel)
		return 0;
	size = bpf_get_stack(ctx, s->kernel, sizeof(s->kernel), 0);
	return size > 0 ? sf_scan_frames(index, (__u64)size / sizeof(__u64), is_wait) : 0;
}

/* The scratch at @index must have the copy of the user stack. A wait has no ip. */
static __always_inline __u64 rule_out_stack(void *ctx, __u32 index, const struct sf_values *v,
					    __u64 at_ip)
{
	__u64 ruled_out = scan_copy(index, v->pid, v->ip, at_ip);
	bool is_wait = !(v->has & SF_HAS_IP);

	if (ruled_out && (is_wait || v->mode != SF_MODE_USER))
		ruled_out &= rule_out_kernel_stack(ctx, index, is_wait);
	return ruled_out;
}

#endif
