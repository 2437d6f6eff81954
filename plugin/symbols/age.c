// SPDX-License-Identifier: LGPL-2.1
/* Keeps a machine current, and its memory flat, while its recording goes on. */
#include "symbols/generated.h"
#include "symbols/held.h"
#include "symbols/kallsyms.h"
#include "symbols/state.h"

/* A dead task is kept for one to two of these. */
#define SWEEP_INTERVAL (250 * NSEC_PER_MSEC)
/* Most processes with unnamed code never write a map, so one is looked for only this seldom. */
#define THOROUGH_SWEEPS 16
/* A file that was held for a mapping waits this long for the mapping's record. */
#define HELD_GRACE NSEC_PER_SEC

void sf_machine_name_late(struct sf_machine *machine)
{
	sf_map_for_each(slot, &machine->tasks.processes)
		sf_generated_name_late(machine, slot->value, true);
}

/* A Java VM can write its map as it exits. */
static void bury_dead(struct sf_machine *machine)
{
	const struct sf_task *task;

	while ((task = sf_tasks_oldest_dead(&machine->tasks, machine->swept_deaths))) {
		if (task->process->refs == 1)
			sf_generated_name_late(machine, task->process, true);
		sf_tasks_bury(&machine->tasks);
	}
	machine->swept_deaths = machine->tasks.deaths;
}

static void sweep(struct sf_machine *machine, u64 time)
{
	struct sf_held *held = machine->dsos.options.held;
	bool thorough = ++machine->sweeps % THOROUGH_SWEEPS == 0;

	bury_dead(machine);
	sf_map_for_each(slot, &machine->tasks.processes) {
		struct sf_process *process = slot->value;

		if (thorough || sf_generated_has_names(process))
			sf_generated_name_late(machine, process, false);
		if (process->root)
			sf_held_touch(held, sf_held_root_key(process->root->text), time);
	}
	if (machine->kernel.kallsyms && sf_kallsyms_refresh(machine->kernel.kallsyms))
		machine->kernel_stamp = ++machine->tasks.stamps;
	sf_dsos_sweep(&machine->dsos, time);
	sf_held_expire(held, time - sf_min(time, HELD_GRACE));
}

void sf_machine_age(struct sf_machine *machine, u64 time)
{
	machine->dsos.round++;
	if (machine->dsos.changed.count) {
		sf_sites_init(&machine->sites);
		sf_dsos_free_changed(&machine->dsos);
	}
	if (time < machine->next_sweep)
		return;
	machine->next_sweep = time + SWEEP_INTERVAL;
	sweep(machine, time);
}

size_t sf_machine_dead_frames(const struct sf_machine *machine)
{
	return machine->tasks.dead_frames;
}

void sf_machine_forget_frames(struct sf_machine *machine)
{
	sf_map_for_each(slot, &machine->tasks.processes)
		((struct sf_process *)slot->value)->frames = 0;
	machine->tasks.dead_frames = 0;
	machine->stack.ips.count = machine->waker_stack.ips.count = 0;
	sf_sites_init(&machine->sites);
	sf_session_forget_frames(machine->session);
}
