// SPDX-License-Identifier: LGPL-2.1
/* A program or a library that takes PAGES faults in a function called NAME. */
#include "touch.h"

#ifndef NAME
#define NAME hidden
#endif
#ifndef PAGES
#define PAGES 5
#endif

void work(void);

static NOINLINE void NAME(void)
{
	touch(PAGES);
}

void work(void)
{
	NAME();
	KEEP_FRAME();
}

int main(void)
{
	work();
#ifdef LINGER
	linger();
#endif
	return 0;
}
