// SPDX-License-Identifier: LGPL-2.1
/* Linked with the workload known, it has the stand-in PMUs report what that does. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../workloads/known.h"

static int core, ibs, pt;

static __attribute__((constructor)) void open_pmus(void)
{
	core = open("/sys/module/fake_core/parameters/sample", O_WRONLY);
	ibs = open("/sys/module/fake_ibs/parameters/sample", O_WRONLY);
	pt = open("/dev/pt_player", O_WRONLY);
}

/* A trace of user mode that begins at @address, and ends at the next system call. */
static void play_call(unsigned long address)
{
	char packets[] =
		"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82" /* PSB */
		"\x19-TSC---"
		"\x99\x01" /* MODE.Exec */
		"\x02\x23" /* PSBEND */
		"\xd1TIP.PGE-"
		"\x01"; /* TIP.PGD */

	memcpy(strstr(packets, "TIP.PGE-"), &address, sizeof(address));
	if (write(pt, packets, sizeof(packets)) < 0)
		_exit(1);
}

/* The words are from real recordings: a load from L1, one from RAM, and a store to L1. */
void observe(enum work work, unsigned long address)
{
	if (work == SPIN)
		dprintf(core, "%lx 1 0", address);
	else if (work == NEAR_LOAD)
		dprintf(ibs, "229080142 %lx 0 0", address);
	else if (work == FAR_LOAD)
		dprintf(ibs, "1a29081042 %lx 476 0", address);
	else if (work == SHARED_STORE)
		dprintf(ibs, "229080144 %lx 0 0", address);
	else
		play_call(address);
}
