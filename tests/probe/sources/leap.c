/* Calls attempt(i) for each i below 10. An odd one leaves by longjmp(). Prints the others' sum. */
#include <setjmp.h>
#include <stdio.h>

static jmp_buf back;

long attempt(long i);

__attribute__((noinline)) long attempt(long i)
{
	if (i % 2)
		longjmp(back, 1);
	__asm__ volatile("" : "+r"(i));
	return i;
}

int main(void)
{
	static volatile long sum, i;

	for (i = 0; i < 10; i++)
		if (!setjmp(back))
			sum += attempt(i);
	printf("%ld\n", sum);
	return 0;
}
