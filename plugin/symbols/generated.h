/* SPDX-License-Identifier: LGPL-2.1 */
/* The names of a process's generated code: from its jitdump, its perf map, and its parent's. */
#ifndef SF_SYMBOLS_GENERATED_H
#define SF_SYMBOLS_GENERATED_H

#include "symbols/dso.h"
#include "symbols/tasks.h"

struct sf_generated;

/* These keep process->generated in step with the process. */
void sf_generated_fork(struct sf_process *child, struct sf_process *parent, u64 time);
void sf_generated_add_dump(struct sf_process *process, const struct sf_dso_key *file);
void sf_generated_exec(struct sf_process *process);
void sf_generated_release(struct sf_process *process);

/* For a process that has a jitdump, before each of its records: moves on to machine->now. */
void sf_generated_follow(struct sf_machine *machine, struct sf_process *process);
/* Names @frame, whose code is in no file. @back is 1 for a return address, and else 0. */
void sf_generated_describe(struct sf_machine *machine, struct sf_process *process, u64 back,
			   struct sf_frame *frame);

/* Whether any of its names have been read. */
bool sf_generated_has_names(const struct sf_process *process);
/* Reads what the files have gained, and gives options.named what that changes in earlier frames. */
void sf_generated_name_late(struct sf_machine *machine, struct sf_process *process, bool to_end);

#endif
