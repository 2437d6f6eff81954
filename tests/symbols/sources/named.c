// SPDX-License-Identifier: LGPL-2.1
/* A program or a library that takes PAGES faults in a function called NAME. */
#include <unistd.h>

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
	/* Gives the recorder time to see where its root is. */
	sleep(1);
#endif
	return 0;
}
