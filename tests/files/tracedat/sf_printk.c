// SPDX-License-Identifier: GPL-2.0
/* Writes a bprint and a bputs record each time its parameter is set. */
#include <linux/kernel.h>
#include <linux/module.h>

static int speak(const char *value, const struct kernel_param *param)
{
	trace_printk("depth %d of %s in %ps\n", 12, "sixty", (void *)schedule);
	trace_printk("plain words\n");
	trace_dump_stack(0);
	return 0;
}

static const struct kernel_param_ops ops = { .set = speak };
module_param_cb(speak, &ops, NULL, 0200);

MODULE_DESCRIPTION("Calls trace_printk()");
MODULE_LICENSE("GPL");
