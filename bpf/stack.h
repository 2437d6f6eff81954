/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* Copies the live part of the current task's user stack. config.copy must be declared first. */
#ifndef SF_BPF_STACK_H
#define SF_BPF_STACK_H

#include <linux/perf_event.h>

#include "counters.h"
#include "mid-probe.h"
#include "user-regs.h"

#define PAGE 4096U

/* Below the main thread's stack the kernel leaves at least this much free. */
#define STACK_REACH (128 * 1024 * 1024ULL)
/* So much is copied of a goroutine's stack or a fiber's, whose top nothing tells. */
#define BLIND_COPY (16 * 1024U)

/* What is followed by frame pointer past the copy. The tail has the frames of libc's start. */
#define RECORD_SIZE 16U
#define MAX_RECORDS 512U
#define TAIL_SIZE   512U
#define SHORT_COPY  (SF_COPY_BYTES - MAX_RECORDS * RECORD_SIZE - TAIL_SIZE)
#define HOPS	    64U

/* Any offset that has passed this mask is far enough from the end of the bytes. */
#define OFFSET_MASK 0xffffU

struct scratch {
	__u64 users; /* how many runs want this one, if it is a spare; only the first has it */
	__u64 sp;
	__u64 top; /* 0 if unknown */
	__u64 fp;
	/* Of a scan. */
	__u64 at;
	__u64 ruled_out;
	__u64 table;
	struct sf_code_hull hull;
	__u64 kernel[SF_COPY_KERNEL_FRAMES + 1];
	/* A message is put together here: its head ends where the copy begins. */
	__u8 head[SF_COPY_HEAD + 8];
	struct sf_stack_copy copy;
	__u8 bytes[OFFSET_MASK + 1 + PAGE];
};

_Static_assert(__builtin_offsetof(struct scratch, bytes) % 64 == 0, "a copy to here is slower");

/* The recorder gives each CPU one, or two for wakers or for bpf/share.h. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* only so that it starts on a page */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *scratch_of(__u32 index)
{
	return bpf_map_lookup_elem(&scratches, &index);
}

static __always_inline void copy_regs(struct sf_stack_copy *copy)
{
	const volatile __u64 *regs = user_regs();

	if (config.copy.arm64 || !has_typed_task()) {
		bpf_probe_read_kernel(copy->regs,
				      (config.copy.arm64 ? SF_ARM64_REGS : SF_X86_REGS) *
					      sizeof(__u64),
				      (const void *)regs);
		return;
	}
#pragma unroll
	for (__u32 i = 0; i <= SF_X86_IP; i++)
		copy->regs[i] = regs[i];
	copy->regs[SF_X86_CS] = *(const volatile __u16 *)&regs[SF_X86_CS];
	copy->regs[SF_X86_SP] = regs[SF_X86_SP];
}

static __always_inline __u64 copied_ip(const struct sf_stack_copy *copy)
{
	return config.copy.arm64 ? copy->regs[SF_ARM64_PC] : copy->regs[SF_X86_IP];
}

/* A kernel thread has zeros for registers, and a worker of io_uring has no ip. */
static __always_inline __u8 abi_of(const struct sf_stack_copy *copy)
{
	__u16 cs = copy->regs[SF_X86_CS];

	if (!copied_ip(copy))
		return PERF_SAMPLE_REGS_ABI_NONE;
	if (config.copy.arm64)
		return copy->regs[SF_ARM64_PSTATE] & SF_ARM64_MODE ? PERF_SAMPLE_REGS_ABI_NONE :
								     PERF_SAMPLE_REGS_ABI_64;
	if (cs == SF_X86_USER32_CS)
		return PERF_SAMPLE_REGS_ABI_32;
	return cs & 3 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE;
}

/*
 * The main thread's is known. glibc and musl put another thread's TLS block just above its stack.
 */
static __always_inline __u64 stack_top(__u64 sp)
{
	__u64 top = of_current_mm(start_stack) + sizeof(__u64);

	if (top - sp < STACK_REACH)
		return top;
	if (bpf_core_field_exists(struct thread_struct, fsbase))
		top = of_current(thread.fsbase);
	else if (bpf_core_field_exists(struct thread_struct, uw.tp_value))
		top = of_current(thread.uw.tp_value);
	return top - sp < STACK_REACH ? top : 0;
}

/* Copies what the first @size bytes have in their @page. Returns whether to go on. */
verified_once int sf_copy_page(__u32 index, __u64 size, __u64 page)
{
	struct scratch *s = scratch_of(index);
	__u64 start, end, len;

	if (!s)
		return 0;
	end = (page + 1) * PAGE - s->sp % PAGE;
	start = page ? end - PAGE : 0;
	len = (end < size ? end : size) - start;
	opaque(len);
	if (len > PAGE)
		return 0;
	/* Above a stack without a known top, the first absent page most likely is its end. */
	if (bpf_probe_read_user(s->bytes + (start & OFFSET_MASK), len, (void *)(s->sp + start)))
		return end < size && (s->top || !s->copy.size);
	s->copy.has_holes |= s->copy.size != start;
	s->copy.size = start + len;
	return end < size;
}

/* Moves the frame pointer up through the copy. Returns whether it is still inside. */
verified_once int sf_hop_frames(__u32 index)
{
	struct scratch *s = scratch_of(index);

	if (!s)
		return 0;
	for (__u32 i = 0; i < HOPS; i++) {
		__u64 offset = s->fp - s->sp, next;

		if (offset >= s->copy.size || offset + RECORD_SIZE > s->copy.size)
			return 0;
		opaque(offset);
		next = *(const __u64 *)(s->bytes + (offset & OFFSET_MASK & ~7U));
		if (next <= s->fp) {
			s->fp = 0;
			return 0;
		}
		s->fp = next;
	}
	return 1;
}

static __always_inline __u32 copy_length(const struct sf_stack_copy *copy)
{
	return copy->size + copy->nr_records * RECORD_SIZE + copy->tail_size;
}

static __always_inline bool is_above(const struct scratch *s, __u64 fp, __u64 below)
{
	return fp > below && fp < (s->top ?: s->sp + STACK_REACH);
}

/* Appends the record that the frame pointer leads to. Returns whether another follows it. */
verified_once int sf_copy_record(__u32 index)
{
	struct scratch *s = scratch_of(index);
	__u64 record[2], at;
	__u8 *to;

	if (!s)
		return 0;
	at = s->fp;
	to = s->bytes + (copy_length(&s->copy) & OFFSET_MASK);
	if (bpf_probe_read_user(record, sizeof(record), (void *)at))
		return 0;
	__builtin_memcpy(to, record, sizeof(record));
	s->copy.nr_records++;
	s->fp = record[0];
	if (is_above(s, s->fp, at))
		return 1;
	if (!bpf_probe_read_user(to + RECORD_SIZE, TAIL_SIZE, (void *)(at + RECORD_SIZE)))
		s->copy.tail_size = TAIL_SIZE;
	return 0;
}

verified_once int sf_copy_records(__u32 index)
{
	struct scratch *s = scratch_of(index);

	if (!s)
		return 0;
	s->fp = config.copy.arm64 ? s->copy.regs[SF_ARM64_FP] : s->copy.regs[SF_X86_BP];
	for (__u32 i = 0; i <= SHORT_COPY / RECORD_SIZE / HOPS && sf_hop_frames(index); i++)
		;
	if (!is_above(s, s->fp, s->sp + s->copy.size - RECORD_SIZE))
		return 0;
	s->copy.first_record = s->fp;
	for (__u32 i = 0; i < MAX_RECORDS && sf_copy_record(index); i++)
		;
	return 0;
}

/*
 * A read of user memory costs much the same whatever its size, so there is one if possible. It
 * fails as a whole on a page that is not in memory, such as that of an unused array.
 */
verified_once int sf_copy_stack(__u32 index)
{
	struct scratch *s = scratch_of(index);
	struct sf_stack_copy *copy;
	bool fits;
	__u64 size;

	if (!s)
		return 0;
	copy = &s->copy;
	copy->size = copy->nr_records = copy->tail_size = copy->has_holes = copy->is_whole = 0;
	copy_regs(copy);
	copy->abi = abi_of(copy);
	if (copy->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	if (config.copy.amid_probes)
		step_out_of_probe(copy, config.copy.arm64);
	s->sp = config.copy.arm64 ? copy->regs[SF_ARM64_SP] : copy->regs[SF_X86_SP];
	s->top = stack_top(s->sp);
	fits = s->top && s->top - s->sp <= SF_COPY_BYTES;
	size = fits ? s->top - s->sp : s->top ? SHORT_COPY : BLIND_COPY;
	opaque(size);
	if (!bpf_probe_read_user(s->bytes, size & OFFSET_MASK, (void *)s->sp))
		copy->size = size;
	else
		for (__u32 page = 0; page <= SF_COPY_BYTES / PAGE + 1; page++)
			if (!sf_copy_page(index, size, page))
				break;
	copy->is_whole = fits && copy->size == size && !copy->has_holes;
	if (!fits && copy->size == size && copy->abi == PERF_SAMPLE_REGS_ABI_64)
		sf_copy_records(index);
	return 0;
}

/* Where a head of @size bytes goes, and so where the message starts. */
static __always_inline void *head_of(struct scratch *s, __u32 size)
{
	return s->head + sizeof(s->head) - size;
}

static __always_inline __u64 message_size(const struct scratch *s, __u32 head_size)
{
	__u64 length = copy_length(&s->copy) - s->copy.shared;

	opaque(length);
	return head_size + sizeof(s->copy) + (length & OFFSET_MASK);
}

#endif
