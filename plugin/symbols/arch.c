// SPDX-License-Identifier: LGPL-2.1
#include "symbols/arch.h"

#include <linux/perf_event.h>

#include "base/cursor.h"

enum {
	X86_64_BP = 6,
	X86_64_SP = 7,
	X86_64_IP = 16,
	I386_SP = 4,
	I386_BP = 5,
	I386_IP = 8,
	ARM64_IP0 = 16,
	ARM64_FP = 29,
	ARM64_LR = 30,
	ARM64_SP = 31,
};

static const struct sf_rule x86_64_at_entry = {
	.cfa.offset = 8,
	.cfa_reg = X86_64_SP,
	.return_reg = X86_64_IP,
	.known = true,
	.simple = true,
	.nr_saved = 1,
	.saved = { { .address.offset = -8, .reg = X86_64_IP } },
};

static const struct sf_rule i386_at_entry = {
	.cfa.offset = 4,
	.cfa_reg = I386_SP,
	.return_reg = I386_IP,
	.known = true,
	.simple = true,
	.nr_saved = 1,
	.saved = { { .address.offset = -4, .reg = I386_IP } },
};

static const struct sf_rule arm64_at_entry = {
	.cfa_reg = ARM64_SP,
	.return_reg = ARM64_LR,
	.known = true,
	.simple = true,
};

/* Every 32-bit system call goes through __kernel_vsyscall, which has pushed ecx, edx and ebp. */
static const struct sf_rule i386_syscall_stub = {
	.cfa.offset = 16,
	.cfa_reg = I386_SP,
	.return_reg = I386_IP,
	.known = true,
	.simple = true,
	.nr_saved = 2,
	.saved = { { .address.offset = -16, .reg = I386_BP },
		   { .address.offset = -4, .reg = I386_IP } },
};

#define SAVED_AT(base, index, number)                                   \
	{                                                               \
		.address.offset = (base) + 8 * (index), .reg = (number) \
	}

/* The stack pointer is at a ucontext_t, whose registers start with r8 at byte 40. */
static const struct sf_rule x86_64_signal_frame = {
	.cfa_reg = X86_64_SP,
	.return_reg = X86_64_IP,
	.known = true,
	.signal = true,
	.simple = true,
	.nr_saved = 8,
	.saved = { SAVED_AT(40, 4, 12), SAVED_AT(40, 5, 13), SAVED_AT(40, 6, 14),
		   SAVED_AT(40, 7, 15), SAVED_AT(40, 10, X86_64_BP), SAVED_AT(40, 11, 3),
		   SAVED_AT(40, 15, X86_64_SP), SAVED_AT(40, 16, X86_64_IP) },
};

/*
 * The stack pointer is at a siginfo_t and a ucontext_t, with x0 at byte 312. DWARF has no number
 * for the pc here, so it goes through a register that no caller preserves.
 */
static const struct sf_rule arm64_signal_frame = {
	.cfa_reg = ARM64_SP,
	.return_reg = ARM64_IP0,
	.known = true,
	.signal = true,
	.simple = true,
	.nr_saved = 4,
	.saved = { SAVED_AT(312, 29, ARM64_FP), SAVED_AT(312, 30, ARM64_LR),
		   SAVED_AT(312, 31, ARM64_SP), SAVED_AT(312, 32, ARM64_IP0) },
};

#define starts_with(code, len, bytes) \
	((len) >= sizeof(bytes) - 1 && !memcmp(code, bytes, sizeof(bytes) - 1))

/* "mov $15,%rax" or "mov $15,%eax", then "syscall". */
static bool x86_64_calls_sigreturn(const u8 *code, size_t len)
{
	return starts_with(code, len, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       starts_with(code, len, "\xb8\x0f\0\0\0\x0f\x05");
}

/* "mov %rsp,%rbp" in both its encodings, or Go's "lea N(%rsp),%rbp". */
static bool x86_64_sets_frame_pointer(const u8 *code, size_t len)
{
	return memmem(code, len, "\x48\x89\xe5", 3) || memmem(code, len, "\x48\x8b\xec", 3) ||
	       memmem(code, len, "\x48\x8d\x6c\x24", 4) ||
	       memmem(code, len, "\x48\x8d\xac\x24", 4) || memmem(code, len, "\x48\x8d\x2c\x24", 4);
}

/* "mov x8, #139", then "svc #0". */
static bool arm64_calls_sigreturn(const u8 *code, size_t len)
{
	return starts_with(code, len, "\x68\x11\x80\xd2\x01\0\0\xd4");
}

/* "add x29, sp, #N" or "sub x29, sp, #N". Instructions are little-endian on every arm64. */
static bool arm64_sets_frame_pointer(const u8 *code, size_t len)
{
	struct sf_cursor cur = sf_cursor_over(code, len, 0, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

	while (sf_cursor_left(&cur) >= sizeof(u32))
		if ((sf_cursor_u32(&cur) & 0xbfc003ff) == 0x910003fd)
			return true;
	return false;
}

/* perf's numbers are those of each machine's asm/perf_regs.h. */
static const struct sf_arch arches[] = {
	{
		.names = "x86_64 ",
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.word = 8,
		.nr_registers = 17,
		.sp = X86_64_SP,
		.fp = X86_64_BP,
		.perf_ip = 8,
		.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
		.fp_gives_sp = true,
		.address_mask = UINT64_MAX,
		.at_entry = &x86_64_at_entry,
		.signal_frame = &x86_64_signal_frame,
		.calls_sigreturn = x86_64_calls_sigreturn,
		.sets_frame_pointer = x86_64_sets_frame_pointer,
	},
	{
		.names = "x86_64 i386 i486 i586 i686 ",
		.abi = PERF_SAMPLE_REGS_ABI_32,
		.word = 4,
		.nr_registers = 9,
		.sp = I386_SP,
		.fp = I386_BP,
		.perf_ip = 8,
		.perf_numbers = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
		.fp_gives_sp = true,
		.address_mask = UINT32_MAX,
		.at_entry = &i386_at_entry,
		.syscall_stub = &i386_syscall_stub,
	},
	{
		.names = "aarch64 aarch64_be arm64 ",
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.word = 8,
		.nr_registers = 32,
		.sp = ARM64_SP,
		.fp = ARM64_FP,
		.perf_ip = 32,
		.perf_link = 30,
		.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
		.address_mask = (1ULL << 48) - 1,
		.at_entry = &arm64_at_entry,
		.signal_frame = &arm64_signal_frame,
		.calls_sigreturn = arm64_calls_sigreturn,
		.sets_frame_pointer = arm64_sets_frame_pointer,
	},
};

static bool lists(const char *names, const char *name)
{
	size_t len = strlen(name);

	for (; *names; names = strchr(names, ' ') + 1)
		if (!strncmp(names, name, len) && names[len] == ' ')
			return true;
	return false;
}

const struct sf_arch *sf_arch_find(const char *name, u64 abi)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(arches); i++)
		if (arches[i].abi == abi && lists(arches[i].names, name))
			return &arches[i];
	return NULL;
}
