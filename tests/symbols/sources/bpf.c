// SPDX-License-Identifier: LGPL-2.1
/* Spends its time in a BPF program called "spin", which is attached to nothing. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 2000
#define RUNS   100000

static struct bpf_insn code[LENGTH];
static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .prog_name = "spin" }, run;
static char packet[64];

int main(void)
{
	for (int i = 0; i < LENGTH; i++)
		code[i] =
			(struct bpf_insn){ .code = BPF_ALU64 | (i ? BPF_ADD : BPF_MOV), .imm = 1 };
	code[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	load.insns = (uintptr_t)code;
	load.insn_cnt = LENGTH;
	load.license = (uintptr_t) "GPL";
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = RUNS;
	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) != 0;
}
