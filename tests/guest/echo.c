// SPDX-License-Identifier: GPL-2.0
/* A module that shows its parameter in sysfs, and makes the kernel warn if it is negative. */
#include <linux/module.h>

static int value;
module_param(value, int, 0444);

static int __init load(void)
{
	WARN(value < 0, "echo: a negative value\n");
	return 0;
}

static void __exit unload(void)
{
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Shows its parameter");
MODULE_LICENSE("GPL");
