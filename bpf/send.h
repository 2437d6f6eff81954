/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * Judges and sends the values of a sample, a probe's hit or a span. With STACKS defined it also
 * copies stacks and rules out code, and with LEAN it reads only SF_LEAN_VALUES.
 */
#ifndef SF_BPF_SEND_H
#define SF_BPF_SEND_H

#include "counters.h"
#include "filter.h"
#include "in-span.h"
#include "task.h"

#define OF_TASK (SF_HAS_TID | SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_UID | SF_HAS_CGROUP)

const volatile struct sf_sample_config config;

#ifndef LEAN
#define LEAN 0
#endif
#define READS (config.reads & (LEAN ? SF_LEAN_VALUES : ~0ULL))

struct message {
	__u32 unused;
	__u32 tag; /* the ring puts four bytes of size before it */
	union {
		struct sf_values v;
		__u64 words[SF_VALUE_WORDS];
	};
};

/* The context starts with the registers. The kernel takes only constant offsets into it. */
static __always_inline __u64 register_at(const void *ctx, __u32 x86, __u32 arm64)
{
	const volatile __u64 *regs = ctx;
	__u64 value;

	if (!config.copy.arm64)
		return regs[x86];
	value = regs[arm64];
	opaque(value);
	return value;
}

static __always_inline void read_registers(struct sf_values *v, const void *ctx)
{
	if (READS & SF_HAS_IP)
		v->ip = register_at(ctx, SF_X86_IP, SF_ARM64_PC);
	if (READS & SF_HAS_MODE) {
		__u64 state = register_at(ctx, SF_X86_CS, SF_ARM64_PSTATE);
		bool user = config.copy.arm64 ? !(state & 0xf) : state & 3;

		v->mode = user ? SF_MODE_USER : SF_MODE_KERNEL;
	}
}

static __always_inline void read_task(struct sf_values *v, __u64 values)
{
	if (values & SF_HAS_TID)
		current_ids(&v->pid, &v->tid, LEAN ? 0 : config.pid_ns);
	if (!(values & ~SF_HAS_TID))
		return;
	if (values & SF_HAS_COMM) {
		/* Some kernels do not pad it. */
		__builtin_memset(v->comm, 0, sizeof(v->comm));
		bpf_get_current_comm(v->comm, sizeof(v->comm));
	}
	if (values & SF_HAS_PROCESS) {
		const struct task_struct *task = (const void *)bpf_get_current_task();

		__builtin_memset(v->process, 0, sizeof(v->process));
		task_comm(v->process, BPF_CORE_READ(task, group_leader));
	}
	if (values & SF_HAS_UID) {
		__u64 both = bpf_get_current_uid_gid();

		v->uid = both;
		v->gid = both >> 32;
	}
	if (values & SF_HAS_CGROUP)
		v->cgroup = task_cgroup((const void *)bpf_get_current_task());
}

#ifdef STACKS
#include "rule-out.h"
#include "share.h"

static __always_inline bool send_head(void *ctx, void *head, __u64 size, __u32 cpu,
				      struct sf_cpu_counters *counters)
{
	__u32 index = next_scratch(cpu, counters), *to;
	struct scratch *s;

	if (!config.copy.sends)
		return send(ctx, head, size);
	if (!config.code.by_stack)
		sf_copy_stack(index);
	if (config.copy.shares && !is_spare(cpu))
		sf_share_copy(index, counters->copies);
	s = scratch_of(index);
	if (!s)
		return false;
	if (SPARES)
		s->copy.is_aside = is_spare(cpu);
	to = head_of(s, size);
	for (__u32 i = 0; i < size / sizeof(*to); i++)
		to[i] = ((const volatile __u32 *)head)[i];
	if (!send(ctx, to, message_size(s, size)))
		return false;
	if (!is_spare(cpu))
		counters->copies++;
	return true;
}

/* The stack comes last, since copying it costs the most. */
static __always_inline __u32 judge(void *ctx, struct sf_values *v, __u32 cpu,
				   const struct sf_cpu_counters *counters)
{
	__u64 at_ip = config.code.by_ip || config.code.by_stack ? rule_out_ip(v->pid, v->ip) : 0;
	__u32 verdict;

	v->ruled_out = at_ip & config.code.by_ip;
	if (config.code.by_addr && v->has & SF_HAS_ADDR)
		v->ruled_out |= rule_out_addr(v->pid, v->addr) & config.code.by_addr;
	verdict = sf_filter(v) % SF_VERDICTS;
	if (!config.code.by_stack || verdict != SF_KEEP)
		return verdict;
	if (at_ip & config.code.by_stack || config.copy.sends)
		sf_copy_stack(next_scratch(cpu, counters));
	if (!(at_ip & config.code.by_stack))
		return verdict;
	v->ruled_out |= at_ip & rule_out_stack(ctx, next_scratch(cpu, counters), v, at_ip);
	return sf_filter(v) % SF_VERDICTS;
}
#else
static __always_inline bool send_head(void *ctx, void *head, __u64 size, __u32 cpu,
				      struct sf_cpu_counters *counters)
{
	return send(ctx, head, size);
}

static __always_inline __u32 judge(void *ctx, struct sf_values *v, __u32 cpu,
				   const struct sf_cpu_counters *counters)
{
	return sf_filter(v) % SF_VERDICTS;
}
#endif

/*
 * Packs the chosen words together and sends them. The output event adds the rest, stack included.
 */
static __always_inline bool send_values(void *ctx, struct message *message, __u32 cpu,
					struct sf_cpu_counters *counters)
{
	__u64 count = 0;

	read_task(&message->v, READS & OF_TASK & config.late);
	message->tag = SF_TAG_VALUES;
	/* The verifier removes a branch that is never taken, but not its test. One skips four. */
#pragma unroll
	for (__u32 first = 0; first < SF_VALUE_WORDS; first += 4) {
		if (!(config.words & 0xfU << first))
			continue;
#pragma unroll
		for (__u32 i = first; i < first + 4 && i < SF_VALUE_WORDS; i++) {
			if (config.words & 1U << i)
				message->words[count++] = message->words[i];
			/*
			 * Else clang may form the address with an OR, which the verifier refuses.
			 */
			opaque(count);
		}
	}
	return send_head(ctx, &message->tag, sizeof(message->tag) + count * sizeof(__u64), cpu,
			 counters);
}

static __always_inline bool is_followed(void)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();

	return member_since(task) || (!LEAN && is_of_user(task, &config.user, config.pid_ns));
}

#endif
