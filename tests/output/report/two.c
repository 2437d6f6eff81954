// SPDX-License-Identifier: LGPL-2.1
/* Takes 30 faults in steady(), FAULTS in changed(), and runs burst() for "two N", or spin() for
 * "two spin N". */
#include "../../symbols/sources/touch.h"

#ifndef FAULTS
#define FAULTS 100
#endif

static NOINLINE void steady(void)
{
	touch(30);
}

static NOINLINE void changed(void)
{
	touch(FAULTS);
}

static NOINLINE void burst(long faults)
{
	usleep(500000);
	touch(faults);
	usleep(300000);
}

static NOINLINE unsigned long spin(unsigned long rounds)
{
	unsigned long sum = 1;

	while (rounds--)
		sum = sum * sum % 1000003 + (rounds & 1 ? sum / 7 : 3);
	return sum;
}

int main(int argc, char **argv)
{
	steady();
	changed();
	if (argc == 2)
		burst(strtol(argv[1], NULL, 10));
	return argc == 3 && !spin(strtol(argv[2], NULL, 10));
}
