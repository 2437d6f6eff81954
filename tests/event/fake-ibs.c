// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU called ibs_op, for guests. It accepts and refuses events as AMD's driver does, and takes
 * one sample of the writer for each "DATA_SRC ADDR WEIGHT IN_KERNEL DATA2 DATA3" written to its
 * parameter "sample". Before Linux 6.1 it gives the registers, and from then on what they mean.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/version.h>

#define COUNT_OPS     BIT_ULL(19)
#define SOFTWARE_MODE BIT_ULL(0)
#define ZEN4_CAPS     0x81f
#define STALE_ADDRESS 0x200000000000
#define UNINITIALISED 0xa5a5

static unsigned long overflow;
module_param(overflow, ulong, 0);
MODULE_PARM_DESC(overflow, "the address of perf_event_overflow(), which is not exported");

static bool per_cpu_only;
module_param(per_cpu_only, bool, 0);
MODULE_PARM_DESC(per_cpu_only, "refuse to follow a task, as before Linux 6.2");

static bool swfilt;
module_param(swfilt, bool, 0);
MODULE_PARM_DESC(swfilt, "have the term swfilt, as from Linux 6.14");

static ulong stuck;
module_param(stuck, ulong, 0);
MODULE_PARM_DESC(stuck, "give this DATA_SRC for every access, as faulty hardware might");

struct operation {
	u64 source;
	u64 addr;
	u64 data2;
	u64 data3;
	u32 weight;
	u32 kernel;
};

struct payload {
	u32 caps;
	u64 ctl, rip, data, data2, data3, lin_addr, phys_addr;
} __packed;

/* The hardware has one counter. */
static DEFINE_PER_CPU(struct perf_event *, active);

static int fake_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	if (attr->config & ~COUNT_OPS || !attr->sample_period)
		return -EINVAL;
	if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle)
		return -EINVAL;
	if ((attr->exclude_user || attr->exclude_kernel || attr->exclude_hv) &&
	    !(swfilt && attr->config2 & SOFTWARE_MODE))
		return -EINVAL;
	return has_branch_stack(event) ? -EOPNOTSUPP : 0;
}

static void fake_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

static void fake_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int fake_add(struct perf_event *event, int flags)
{
	if (this_cpu_read(active))
		return -ENOSPC;
	this_cpu_write(active, event);
	event->hw.state = flags & PERF_EF_START ? 0 : PERF_HES_STOPPED | PERF_HES_UPTODATE;
	return 0;
}

static void fake_del(struct perf_event *event, int flags)
{
	this_cpu_write(active, NULL);
}

static void fake_read(struct perf_event *event)
{
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
static void describe(struct perf_sample_data *data, u64 asked, const struct operation *op,
		     struct perf_raw_record *raw)
{
	if (!(asked & PERF_SAMPLE_RAW))
		return;
	*(struct payload *)raw->frag.data = (struct payload){
		.caps = ZEN4_CAPS,
		.data2 = op->data2,
		.data3 = op->data3,
		.lin_addr = op->addr ?: STALE_ADDRESS,
	};
	data->raw = raw;
}
#else
/* Like the driver, it fills in only what the event asks for, and only for a load or a store. */
static void describe(struct perf_sample_data *data, u64 asked, const struct operation *op,
		     struct perf_raw_record *raw)
{
	if (!(op->source & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
		return;
	if (asked & PERF_SAMPLE_DATA_SRC) {
		data->data_src.val = stuck ?: op->source;
		data->sample_flags |= PERF_SAMPLE_DATA_SRC;
	}
	if (asked & PERF_SAMPLE_WEIGHT_TYPE && op->weight) {
		data->weight.full = op->weight;
		data->weight.var3_w = asked & PERF_SAMPLE_WEIGHT_STRUCT ? UNINITIALISED : 0;
		data->sample_flags |= PERF_SAMPLE_WEIGHT_TYPE;
	}
	if (asked & PERF_SAMPLE_ADDR && op->addr) {
		data->addr = op->addr;
		data->sample_flags |= PERF_SAMPLE_ADDR;
	}
}
#endif

static void take_sample(struct perf_event *event, const struct operation *op)
{
	int (*report)(struct perf_event *, struct perf_sample_data *, struct pt_regs *);
	struct pt_regs regs = *task_pt_regs(current);
	struct payload payload;
	struct perf_raw_record raw = { .frag = { .data = &payload, .size = sizeof(payload) } };
	struct perf_sample_data data;

	event->hw.last_period = event->hw.sample_period;
	local64_add(event->hw.last_period, &event->count);
	if (op->kernel ? event->attr.exclude_kernel : event->attr.exclude_user)
		return;
	if (op->kernel)
		perf_fetch_caller_regs(&regs);
	perf_sample_data_init(&data, 0, event->hw.last_period);
	describe(&data, event->attr.sample_type, op, &raw);
	report = (void *)overflow;
	if (report(event, &data, &regs))
		fake_stop(event, 0);
}

static int write_sample(const char *text, const struct kernel_param *param)
{
	struct operation op = { 0 };
	struct perf_event *event;
	unsigned long flags;

	if (sscanf(text, "%llx %llx %u %u %llx %llx", &op.source, &op.addr, &op.weight, &op.kernel,
		   &op.data2, &op.data3) < 4)
		return -EINVAL;
	local_irq_save(flags);
	event = this_cpu_read(active);
	if (event && !event->hw.state)
		take_sample(event, &op);
	local_irq_restore(flags);
	return 0;
}

static const struct kernel_param_ops sample_ops = { .set = write_sample };
module_param_cb(sample, &sample_ops, NULL, 0200);

PMU_FORMAT_ATTR(cnt_ctl, "config:19");
PMU_FORMAT_ATTR(swfilt, "config2:0");

static struct attribute *formats[] = { &format_attr_cnt_ctl.attr, NULL, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = formats };
static const struct attribute_group *groups[] = { &format_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.attr_groups = groups,
	.event_init = fake_init,
	.add = fake_add,
	.del = fake_del,
	.start = fake_start,
	.stop = fake_stop,
	.read = fake_read,
};

static int __init load(void)
{
	if (!overflow)
		return -EINVAL;
	if (swfilt)
		formats[1] = &format_attr_swfilt.attr;
	pmu.task_ctx_nr = per_cpu_only ? perf_invalid_context : perf_hw_context;
	return perf_pmu_register(&pmu, "ibs_op", -1);
}

static void __exit unload(void)
{
	perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A stand-in for AMD's ibs_op PMU");
MODULE_LICENSE("GPL");
