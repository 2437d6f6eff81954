/*
 * USDT probes. For each i below 6 it passes shop:begin(i, -i, 42, stock), and then shop:commit, or
 * shop:cancel if i is 4, or neither if i is 2. Prints how often it found the semaphore raised.
 * With an argument, it waits for its input to end before that.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE volatile unsigned short __attribute__((section(".probes")))

SEMAPHORE shop_begin_semaphore, shop_commit_semaphore, shop_cancel_semaphore;
int stock = 77;

int main(int argc, char **argv)
{
	int raised = 0;

	while (argc > 1 && getchar() != EOF)
		;
	for (long i = 0; i < 6; i++) {
		raised += shop_begin_semaphore != 0;
		if (shop_begin_semaphore)
			DTRACE_PROBE4(shop, begin, i, (int)-i, 42, stock);
		if (i == 4)
			DTRACE_PROBE(shop, cancel);
		else if (i != 2)
			DTRACE_PROBE(shop, commit);
	}
	printf("%d\n", raised);
	return 0;
}
