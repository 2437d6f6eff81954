// SPDX-License-Identifier: LGPL-2.1
/* floor COMMAND...: runs COMMAND with a program that only returns 0 on each of its page faults. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_PERF_EVENT, .insn_cnt = 2 };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.inherit = 1,
	};
	long program, event;

	load.insns = (uintptr_t)return_zero;
	load.license = (uintptr_t) "GPL";
	program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (argc > 1 && program >= 0 && event >= 0 &&
	    !ioctl((int)event, PERF_EVENT_IOC_SET_BPF, program))
		execvp(argv[1], argv + 1);
	perror("floor");
	return 1;
}
