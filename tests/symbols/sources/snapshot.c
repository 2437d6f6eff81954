// SPDX-License-Identifier: LGPL-2.1
/*
 * Writes its own stack pointer, frame pointer, link register and instruction pointer as 64-bit
 * words, then its stack, from capture() in third() in second() in first() in start(). It needs no
 * C library, so clang can build it for any of the machines below.
 */
#define NOINLINE __attribute__((noinline))

void start(void);

static unsigned long stack_end;
static unsigned long long regs[4];

#if defined(__aarch64__)
enum {
	WRITE = 64,
	EXIT = 93
};
#define START	 "mov x29, 0; .cfi_undefined x30; bl start"
#define GET_REGS "mov %0, sp; mov %1, x29; mov %2, x30; adr %3, ."
#elif defined(__i386__)
enum {
	WRITE = 4,
	EXIT = 1
};
#define START	 "xor %ebp, %ebp; .cfi_undefined eip; call start"
#define GET_REGS "mov %%esp, %0; mov %%ebp, %1; xor %2, %2; mov $., %3"
#else
enum {
	WRITE = 1,
	EXIT = 60
};
#define START	 "xor %ebp, %ebp; .cfi_undefined rip; call start"
#define GET_REGS "mov %%rsp, %0; mov %%rbp, %1; xor %2, %2; lea .(%%rip), %3"
#endif

__asm__(".text; .globl entry; .type entry, %function; entry: .cfi_startproc; " START
	"; nop; .cfi_endproc; .size entry, . - entry");

/* With CALLS, capture() is no leaf, and so has a frame record. */
#ifdef CALLS
#define LINKAGE NOINLINE
#else
#define LINKAGE inline __attribute__((always_inline))
#endif

static LINKAGE void call(long number, long a, const void *b, long c)
{
#if defined(__aarch64__)
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x2 __asm__("x2") = c;
	register const void *x1 __asm__("x1") = b;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
#elif defined(__i386__)
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
#else
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c)
			 : "rcx", "r11", "memory");
#endif
}

static NOINLINE void capture(void)
{
	unsigned long sp, fp, link, ip;

	__asm__ volatile(GET_REGS : "=&r"(sp), "=&r"(fp), "=&r"(link), "=&r"(ip));
	regs[0] = sp;
	regs[1] = fp;
	regs[2] = link;
	regs[3] = ip;
	call(WRITE, 1, regs, sizeof(regs));
	call(WRITE, 1, (char *)sp, (long)(stack_end - sp));
}

static NOINLINE void third(int size)
{
	volatile char varying[size];

	varying[0] = 0;
	capture();
	varying[1] = varying[0];
}

static NOINLINE void second(void)
{
	volatile int size = 100;

	third(size);
	size = 0;
}

static NOINLINE void first(void)
{
	char ballast[1000];

	second();
	__asm__ volatile("" : : "r"(ballast) : "memory");
}

void start(void)
{
	char here;

	stack_end = (unsigned long)&here + 64;
	first();
	stack_end = 0;
	call(EXIT, 0, 0, 0);
}
