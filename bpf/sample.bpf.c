// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/*
 * Runs for every sample of one perf event. The verifier sees the configuration as constants, and
 * removes the code for each value that is not needed.
 */
#include <linux/perf_event.h>

#include "ibs-access.h"
#include "send.h"

#define FROM_DRIVER                                                                         \
	(SF_HAS_WEIGHT | SF_HAS_WEIGHTS | SF_HAS_DATA_SRC | SF_HAS_TXN | SF_HAS_PHYS_ADDR | \
	 SF_HAS_DATA_PGSZ | SF_HAS_CODE_PGSZ)
/* For these, 0 means that the sample has none. */
#define OPTIONAL (SF_HAS_ADDR | SF_HAS_PHYS_ADDR | SF_HAS_DATA_PGSZ | SF_HAS_CODE_PGSZ)

static __always_inline const struct perf_sample_data *sample_data(const void *ctx)
{
	return BPF_CORE_READ((const struct bpf_perf_event_data_kern *)ctx, data);
}

/*
 * Which members of the sample hold a value. Kernels without sample_flags initialise them all, and
 * those with dyn_size have prepared all that the event asks for. Between the two, only the flags
 * tell.
 */
static __always_inline __u64 valid_members(const void *ctx)
{
	if (!bpf_core_field_exists(struct perf_sample_data, sample_flags) ||
	    bpf_core_field_exists(struct perf_sample_data, dyn_size))
		return ~0ULL;
	const struct perf_sample_data *data = sample_data(ctx);

	return BPF_CORE_READ(data, sample_flags);
}

static __always_inline void read_weight(struct sf_values *v, const struct perf_sample_data *data)
{
	if (bpf_core_field_exists(data->weight.full))
		v->weight = BPF_CORE_READ(data, weight.full);
	else
		v->weight = BPF_CORE_READ((const struct perf_sample_data___old *)data, weight);
	if (READS & SF_HAS_WEIGHTS) {
		v->weight2 = v->weight >> 32;
		v->weight3 = config.quirks & SF_QUIRK_NO_WEIGHT3 ? 0 : v->weight >> 48;
		v->weight = (__u32)v->weight;
	}
}

static __always_inline void set_optional(struct sf_values *v, __u64 *member, __u64 value, __u64 bit)
{
	*member = value;
	if (value)
		v->has |= bit;
}

/* A sample has no arguments, so their room serves for the registers, which spares the stack. */
static __always_inline void derive_access(struct sf_values *v, const struct perf_sample_data *data)
{
	enum {
		DATA,
		DATA2,
		DATA3,
		LIN_ADDR,
		CAPS
	};
	const char *raw = BPF_CORE_READ(data, raw, frag.data);
	__u64 *regs = v->args;

	bpf_probe_read_kernel(regs, CAPS * sizeof(*regs), raw + SF_IBS_OFFSET(DATA));
	bpf_probe_read_kernel(&regs[CAPS], sizeof(*regs), raw);
	v->data_src = sf_ibs_data_src((__u32)regs[CAPS], config.quirks, regs[DATA2], regs[DATA3]);
	sf_ibs_set_weights(v, regs[DATA], regs[DATA3]);
	if (READS & SF_HAS_ADDR)
		set_optional(v, &v->addr,
			     sf_ibs_address(regs[DATA3], SF_IBS_LIN_VALID, regs[LIN_ADDR]),
			     SF_HAS_ADDR);
}

static __always_inline void read_driver_values(struct sf_values *v, const void *ctx, __u64 valid)
{
	const struct perf_sample_data *data = sample_data(ctx);

	v->weight = v->data_src = v->txn = 0;
	if ((READS & SF_HAS_WEIGHT) && (valid & PERF_SAMPLE_WEIGHT_TYPE))
		read_weight(v, data);
	if ((READS & SF_HAS_DATA_SRC) && (valid & PERF_SAMPLE_DATA_SRC))
		v->data_src = BPF_CORE_READ(data, data_src.val);
	if (config.quirks & SF_QUIRK_ONLY_REGISTERS)
		derive_access(v, data);
	if ((READS & SF_HAS_DATA_SRC) && config.decode)
		v->mem = sf_mem_decode(v->data_src);
	if ((READS & SF_HAS_TXN) && (valid & PERF_SAMPLE_TRANSACTION))
		v->txn = BPF_CORE_READ(data, txn);
	/* The recorder asks for these only where the kernel has prepared them. */
	if (READS & SF_HAS_PHYS_ADDR)
		set_optional(v, &v->phys_addr, BPF_CORE_READ(data, phys_addr), SF_HAS_PHYS_ADDR);
	if (READS & SF_HAS_DATA_PGSZ)
		set_optional(v, &v->data_pgsz, BPF_CORE_READ(data, data_page_size),
			     SF_HAS_DATA_PGSZ);
	if (READS & SF_HAS_CODE_PGSZ)
		set_optional(v, &v->code_pgsz, BPF_CORE_READ(data, code_page_size),
			     SF_HAS_CODE_PGSZ);
}

static __always_inline void read_values(struct sf_values *v, const struct bpf_perf_event_data *ctx)
{
	__u64 valid = READS & (FROM_DRIVER | SF_HAS_ADDR) ? valid_members(ctx) : 0;

	v->has = READS & ~OPTIONAL;
	if (READS & SF_HAS_ADDR) {
		set_optional(v, &v->addr, valid & PERF_SAMPLE_ADDR ? ctx->addr : 0, SF_HAS_ADDR);
		if (config.zero_is_address)
			v->has |= SF_HAS_ADDR;
	}
	if (READS & SF_HAS_PERIOD)
		v->period = ctx->sample_period;
	if (READS & FROM_DRIVER)
		read_driver_values(v, ctx, valid);
	if (READS & (SF_HAS_IP | SF_HAS_MODE))
		read_registers(v, ctx);
	if (READS & OF_TASK & ~config.late)
		read_task(v, READS & OF_TASK & ~config.late);
	if (READS & SF_HAS_SPAN)
		look_for_span(v);
}

SEC("sf_perf_event")
int sf_sample(struct bpf_perf_event_data *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id(), verdict;
	struct sf_cpu_counters *counters = counters_of(cpu);
	struct message message;

	if (!counters)
		return 0;
	/* Only the words that several values share: a drop should cost few stores. */
	message.words[__builtin_offsetof(struct sf_values, cpu) / sizeof(__u64)] = 0;
	message.words[__builtin_offsetof(struct sf_values, mode) / sizeof(__u64)] = 0;
	message.v.cpu = cpu;
	if (config.follow && !is_followed()) {
		counters->foreign++;
		return 0;
	}
	read_values(&message.v, ctx);
	if (config.skip_modes >> message.v.mode & 1) {
		counters->foreign++;
		return 0;
	}
	if (READS & SF_HAS_TIME)
		set_time(&message.v, counters, bpf_ktime_get_ns());
	verdict = judge(ctx, &message.v, cpu, counters);
	if (verdict == SF_KEEP && config.words && !send_values(ctx, &message, cpu, counters)) {
		counters->failed++;
		return 0;
	}
	/* bpf_prog_active lets one such program run at a time on a CPU, so this needs no atomic. */
	counters->verdicts[verdict]++;
	return verdict == SF_KEEP && config.pass;
}
