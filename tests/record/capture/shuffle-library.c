// SPDX-License-Identifier: LGPL-2.1
/* Built twice, with another name for WORK, so that two functions can lie at one address. */
void WORK(volatile char *area, long pages);

void WORK(volatile char *area, long pages)
{
	for (long i = 0; i < pages; i++)
		area[i * 4096] = 1;
}

void (*entry)(volatile char *area, long pages) = WORK;
