// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU called cpu, for guests, with Sapphire Rapids' memory events. For each "IP COUNT LOST" that
 * is written to its parameter "sample", each running event takes COUNT samples and loses LOST.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>

#define MAX_COUNTERS 4

static ulong overflow, log_lost;
module_param(overflow, ulong, 0);
MODULE_PARM_DESC(overflow, "the address of perf_event_overflow(), which is not exported");
module_param(log_lost, ulong, 0);
MODULE_PARM_DESC(log_lost, "likewise of perf_log_lost_samples()");

static uint counters = MAX_COUNTERS, max_precise = 3;
module_param(counters, uint, 0);
module_param(max_precise, uint, 0);

static bool lacks_cycles, host_only;
module_param(lacks_cycles, bool, 0);
module_param(host_only, bool, 0);
MODULE_PARM_DESC(host_only, "refuse an event without exclude_guest");

static DEFINE_PER_CPU(struct perf_event *[MAX_COUNTERS], active);

static int init_event(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != PERF_TYPE_RAW && attr->type != PERF_TYPE_HARDWARE)
		return -ENOENT;
	if (lacks_cycles && attr->type == PERF_TYPE_HARDWARE &&
	    attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return -ENOENT;
	if (attr->precise_ip > max_precise || (host_only && !attr->exclude_guest))
		return -EOPNOTSUPP;
	return 0;
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

static void stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add(struct perf_event *event, int flags)
{
	for (int i = 0; i < counters; i++) {
		if (this_cpu_read(active[i]))
			continue;
		this_cpu_write(active[i], event);
		event->hw.idx = i;
		start(event, flags);
		return 0;
	}
	return -EAGAIN;
}

static void del(struct perf_event *event, int flags)
{
	this_cpu_write(active[event->hw.idx], NULL);
}

static void read_nothing(struct perf_event *event)
{
}

static void take_samples(struct perf_event *event, u64 ip, u32 count, u32 lost)
{
	int (*report)(struct perf_event *, struct perf_sample_data *, struct pt_regs *);
	void (*report_lost)(struct perf_event *, u64) = (void *)log_lost;
	struct pt_regs regs = *task_pt_regs(current);
	struct perf_sample_data data;

	report = (void *)overflow;
	regs.ip = ip;
	if (lost)
		report_lost(event, lost);
	while (count-- && !event->hw.state) {
		event->hw.last_period = event->hw.sample_period;
		local64_add(event->hw.last_period, &event->count);
		perf_sample_data_init(&data, 0, event->hw.last_period);
		if (report(event, &data, &regs))
			stop(event, 0);
	}
}

static int write_sample(const char *text, const struct kernel_param *param)
{
	unsigned long flags;
	u32 count, lost;
	u64 ip;

	if (sscanf(text, "%llx %u %u", &ip, &count, &lost) != 3)
		return -EINVAL;
	local_irq_save(flags);
	for (int i = 0; i < counters; i++) {
		struct perf_event *event = this_cpu_read(active[i]);

		if (event && is_sampling_event(event))
			take_samples(event, ip, count, lost);
	}
	local_irq_restore(flags);
	return 0;
}

static const struct kernel_param_ops sample_ops = { .set = write_sample };
module_param_cb(sample, &sample_ops, NULL, 0200);

PMU_FORMAT_ATTR(event, "config:0-7");
PMU_FORMAT_ATTR(umask, "config:8-15");
PMU_FORMAT_ATTR(ldlat, "config1:0-15");

static struct attribute *formats[] = { &format_attr_event.attr, &format_attr_umask.attr,
				       &format_attr_ldlat.attr, NULL };

static ssize_t show_event(struct device *dev, struct device_attribute *attr, char *text)
{
	return sprintf(text, strcmp(attr->attr.name, "mem-loads") ?
				     "event=0x03,umask=0x82\n" :
				     "event=0xcd,umask=0x1,ldlat=3\n");
}

static struct device_attribute loads = { { "mem-loads", 0444 }, show_event };
static struct device_attribute loads_aux = { { "mem-loads-aux", 0444 }, show_event };
static struct attribute *events[] = { &loads.attr, &loads_aux.attr, NULL };

static const struct attribute_group format_group = { .name = "format", .attrs = formats };
static const struct attribute_group event_group = { .name = "events", .attrs = events };
static const struct attribute_group *groups[] = { &format_group, &event_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.attr_groups = groups,
	.task_ctx_nr = perf_hw_context,
	.event_init = init_event,
	.add = add,
	.del = del,
	.start = start,
	.stop = stop,
	.read = read_nothing,
};

static int __init load(void)
{
	if (!overflow || !log_lost || counters > MAX_COUNTERS)
		return -EINVAL;
	return perf_pmu_register(&pmu, "cpu", PERF_TYPE_RAW);
}

static void __exit unload(void)
{
	perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A stand-in for a core's PMU");
MODULE_LICENSE("GPL");
