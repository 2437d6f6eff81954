// SPDX-License-Identifier: GPL-2.0
/* A module that takes page faults in a function of its own, whenever its parameter is written. */
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#define AREA  0x200000000000UL
#define PAGES 4

/* Never run: the bytes are the point. */
asm(".pushsection .text; .globl known_code; .type known_code, @function; known_code:"
    "movl $0x12345678, %eax; int3; int3; int3; .size known_code, . - known_code; .popsection");

static noinline int touch_from_module(void)
{
	unsigned long area = vm_mmap(NULL, AREA, PAGES * PAGE_SIZE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, 0);
	int ret = 0, i;

	for (i = 0; !ret && i < PAGES; i++)
		ret = __put_user(1, (char __user *)(area + i * PAGE_SIZE));
	return ret;
}

static int set_touch(const char *value, const struct kernel_param *param)
{
	return touch_from_module();
}

static const struct kernel_param_ops touch_ops = { .set = set_touch };
module_param_cb(touch, &touch_ops, NULL, 0200);

MODULE_DESCRIPTION("Page faults from a module");
MODULE_LICENSE("GPL");
