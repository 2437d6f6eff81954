// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU called intel_pt for machines without one. What a traced task writes to /dev/pt_player goes
 * into the AUX ring. If that starts with a PSB and a TSC packet, the packet gets the real time.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <asm/tsc.h>

#define PSB_AND_TSC "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x19"
#define TSC_AT	    (sizeof(PSB_AND_TSC) - 1)
#define RANGES	    2

/* What the recorder asked for, for the test to read. */
static unsigned long config, range_start, range_size;
module_param(config, ulong, 0444);
module_param(range_start, ulong, 0444);
module_param(range_size, ulong, 0444);

static DEFINE_PER_CPU(struct perf_event *, running);

struct ring {
	void **pages;
	unsigned long size;
};

PMU_FORMAT_ATTR(pt, "config:0");
PMU_FORMAT_ATTR(tsc, "config:10");
PMU_FORMAT_ATTR(branch, "config:13");
PMU_FORMAT_ATTR(event, "config:31");
PMU_FORMAT_ATTR(notnt, "config:55");

static struct attribute *formats[] = {
	&format_attr_pt.attr,	 &format_attr_tsc.attr,	  &format_attr_branch.attr,
	&format_attr_event.attr, &format_attr_notnt.attr, NULL,
};

static ssize_t show_number(struct device *dev, struct device_attribute *attr, char *text)
{
	return sprintf(text, "%x\n", strcmp(attr->attr.name, "num_address_ranges") ? 1 : RANGES);
}

static DEVICE_ATTR(event_trace, 0444, show_number, NULL);
static DEVICE_ATTR(tnt_disable, 0444, show_number, NULL);
static DEVICE_ATTR(ip_filtering, 0444, show_number, NULL);
static DEVICE_ATTR(num_address_ranges, 0444, show_number, NULL);

static struct attribute *caps[] = {
	&dev_attr_event_trace.attr,
	&dev_attr_tnt_disable.attr,
	&dev_attr_ip_filtering.attr,
	&dev_attr_num_address_ranges.attr,
	NULL,
};

static const struct attribute_group format_group = { .name = "format", .attrs = formats };
static const struct attribute_group caps_group = { .name = "caps", .attrs = caps };
static const struct attribute_group *groups[] = { &format_group, &caps_group, NULL };

static int init_event(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	config = event->attr.config;
	range_start = range_size = 0;
	return 0;
}

static void start(struct perf_event *event, int flags)
{
	/* As Intel's driver does, so that only switch records tell of later tasks. */
	event->attach_state |= PERF_ATTACH_ITRACE;
	this_cpu_write(running, event);
}

static void stop(struct perf_event *event, int flags)
{
	this_cpu_write(running, NULL);
}

static int add(struct perf_event *event, int flags)
{
	if (this_cpu_read(running))
		return -EBUSY;
	start(event, flags);
	return 0;
}

static void read_nothing(struct perf_event *event)
{
}

static void *setup_aux(struct perf_event *event, void **pages, int nr_pages, bool snapshot)
{
	struct ring *ring = kmalloc(sizeof(*ring), GFP_KERNEL);

	if (ring)
		*ring = (struct ring){ pages, nr_pages * PAGE_SIZE };
	return ring;
}

static void free_aux(void *ring)
{
	kfree(ring);
}

static int validate_filters(struct list_head *filters)
{
	return 0;
}

static void sync_filters(struct perf_event *event)
{
	if (event->addr_filter_ranges && event->addr_filter_ranges[0].size) {
		range_start = event->addr_filter_ranges[0].start;
		range_size = event->addr_filter_ranges[0].size;
	}
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.attr_groups = groups,
	.task_ctx_nr = perf_sw_context,
	.event_init = init_event,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read_nothing,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
	.nr_addr_filters = RANGES,
	.addr_filters_validate = validate_filters,
	.addr_filters_sync = sync_filters,
};

/* What does not fit is cut off in mid-packet, and the kernel then disables the event. */
static void play(struct perf_event *event, u8 *bytes, size_t len)
{
	struct perf_output_handle handle;
	struct ring *ring;
	u64 now = rdtsc();
	size_t i;

	perf_event_addr_filters_sync(event);
	ring = perf_aux_output_begin(&handle, event);
	if (!ring)
		return;
	if (len >= TSC_AT + 7 && !memcmp(bytes, PSB_AND_TSC, TSC_AT))
		memcpy(bytes + TSC_AT, &now, 7);
	if (len > handle.size) {
		len = handle.size;
		perf_aux_output_flag(&handle, PERF_AUX_FLAG_TRUNCATED);
	}
	for (i = 0; i < len; i++) {
		unsigned long at = (handle.head + i) % ring->size;

		((u8 *)ring->pages[at / PAGE_SIZE])[at % PAGE_SIZE] = bytes[i];
	}
	perf_aux_output_end(&handle, len);
}

static ssize_t write_device(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *bytes = memdup_user(from, len);

	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	local_irq_disable();
	if (this_cpu_read(running))
		play(this_cpu_read(running), bytes, len);
	local_irq_enable();
	kfree(bytes);
	return len;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .write = write_device };
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pt_player",
	.fops = &operations,
	.mode = 0666,
};

static int __init load(void)
{
	int ret = perf_pmu_register(&pmu, "intel_pt", -1);

	if (ret)
		return ret;
	ret = misc_register(&device);
	if (ret)
		perf_pmu_unregister(&pmu);
	return ret;
}

static void __exit unload(void)
{
	misc_deregister(&device);
	perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Plays a known stream as Intel PT");
MODULE_LICENSE("GPL");
