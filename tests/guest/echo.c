// SPDX-License-Identifier: GPL-2.0
/* A module that only shows its parameter in sysfs. */
#include <linux/module.h>

static int value;
module_param(value, int, 0444);

MODULE_DESCRIPTION("Shows its parameter");
MODULE_LICENSE("GPL");
