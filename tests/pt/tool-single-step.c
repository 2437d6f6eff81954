// SPDX-License-Identifier: LGPL-2.1
/*
 * Runs a program one instruction at a time, and prints the address of each: the truth of a trace.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long long address_of(pid_t child)
{
#ifdef __x86_64__
	struct user_regs_struct regs;

	if (!ptrace(PTRACE_GETREGS, child, NULL, &regs))
		return regs.rip;
#endif
	exit(1);
}

int main(int argc, char **argv)
{
	pid_t child = argc > 1 ? fork() : -1;
	int status = 1;

	if (!child) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execv(argv[1], argv + 1);
		_exit(127);
	}
	while (child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		printf("%llx\n", address_of(child));
		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
	}
	return status != 0;
}
