// SPDX-License-Identifier: LGPL-2.1
#include "symbols/generated.h"

#include <sys/mman.h>

#include "symbols/jit.h"
#include "symbols/jitdump.h"
#include "symbols/state.h"

/* How many forks the names outlive. Past that, a child gets those of its parent's ancestors. */
#define MAX_DEPTH 8
/*
 * A compiler may hold back the end of its jitdump, so a name that is newer than the last record can
 * change. Such frames are told apart by their epoch, which is longer the longer the wait has been.
 */
#define SHORTEST_EPOCH (250 * NSEC_PER_MSEC)
#define EPOCH_PART     8
#define IS_EPOCH       (1U << 31)

/* What one process has generated since its fork or its exec. */
struct sf_generated {
	u32 refs;
	u32 depth;
	struct sf_jit_writer writer;
	struct sf_jit *map;	/* once it has been looked for */
	u64 map_round;		/* 1 + the round in which that was last read */
	struct sf_dso_key file; /* of the jitdump; without one, it has no path */
	struct sf_jitdump dump;
	u64 dump_round;
	u64 gains;		     /* how many times either had more */
	struct sf_generated *parent; /* or NULL */
	u64 forked;		     /* what the parent generated later is not this process's */
};

/* A frame that may yet get a name, or another. */
struct late_frame {
	struct sf_generated *generated;
	const struct sf_name *sym;
	u64 ip;
	u64 back;
	u64 time; /* of its first record */
	u32 unnamed_in;
};

#define for_each_ancestor(at, first, time)          \
	for (struct sf_generated *at = (first); at; \
	     (time) = sf_min(time, at->forked), at = at->parent)

static struct sf_generated *share(struct sf_generated *generated)
{
	generated->refs++;
	return generated;
}

static void drop(struct sf_generated *generated)
{
	if (!generated || --generated->refs)
		return;
	drop(generated->parent);
	sf_jit_free(generated->map);
	sf_jitdump_release(&generated->dump);
	free(generated);
}

static void free_late_frame(void *value)
{
	drop(((struct late_frame *)value)->generated);
	free(value);
}

/* Takes over the reference to @parent. */
static void start(struct sf_process *process, struct sf_generated *parent, u64 forked)
{
	struct sf_generated *generated = process->generated = sf_new(struct sf_generated);

	*generated = (struct sf_generated){
		.refs = 1,
		.writer = { process->pid, process->inner_pid, process->root },
		.parent = parent,
		.forked = forked,
	};
	if (parent && parent->depth == MAX_DEPTH) {
		generated->parent = share(parent->parent);
		generated->forked = parent->forked;
		drop(parent);
	}
	generated->depth = generated->parent ? generated->parent->depth + 1 : 0;
}

static struct sf_generated *generated_of(struct sf_process *process)
{
	if (!process->generated)
		start(process, NULL, 0);
	return process->generated;
}

void sf_generated_fork(struct sf_process *child, struct sf_process *parent, u64 time)
{
	start(child, share(generated_of(parent)), time);
	child->has_dump = parent->has_dump;
}

void sf_generated_add_dump(struct sf_process *process, const struct sf_dso_key *file)
{
	struct sf_generated *generated = generated_of(process);

	if (generated->file.path == file->path && generated->file.inode == file->inode)
		return;
	/* A child that was running before the recording has its parent's file mapped too. */
	if (generated->file.path)
		start(process, generated, UINT64_MAX);
	process->generated->file = *file;
	process->has_dump = true;
}

void sf_generated_exec(struct sf_process *process)
{
	drop(sf_take(process->generated));
	process->has_dump = false;
}

void sf_generated_release(struct sf_process *process)
{
	drop(process->generated);
	sf_map_release(&process->late_frames, free_late_frame);
}

static void read_dump(struct sf_machine *machine, struct sf_generated *generated)
{
	const char *clock = machine->session->origin.clock;
	struct sf_jitdump *dump = &generated->dump;
	u64 before = dump->offset;
	struct stat st;
	sf_cleanup(close) int fd = sf_dso_open_plain(&machine->dsos, &generated->file, &st);
	void *file = fd < 0 || (u64)st.st_size <= before ?
			     MAP_FAILED :
			     mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	generated->dump_round = machine->dsos.round + 1;
	if (file == MAP_FAILED)
		return;
	dump->untimed |= !clock || strcmp(clock, "mono") != 0;
	sf_jitdump_parse(dump, file, st.st_size);
	munmap(file, st.st_size);
	generated->gains += dump->offset != before;
	if (!before && dump->offset && dump->untimed)
		sf_note("%s has another clock than the samples, so an address that was used again has its last name; give perf record -k mono",
			generated->file.path->text);
}

static void read_map(struct sf_machine *machine, struct sf_generated *generated, bool to_end)
{
	const struct sf_machine_options *options = &machine->dsos.options;

	if (!generated->map)
		generated->map = sf_jit_new(options, &generated->writer);
	generated->gains += sf_jit_read(generated->map, options, to_end);
	generated->map_round = machine->dsos.round + 1;
}

/* Since when the jitdumps may lack what had happened by @time; 0 if they cannot. */
static u64 silent_since(struct sf_generated *generated, u64 time)
{
	for_each_ancestor(at, generated, time)
		if (at->file.path && at->dump.last_time < time)
			return at->dump.last_time ?: 1;
	return 0;
}

void sf_generated_follow(struct sf_machine *machine, struct sf_process *process)
{
	u64 time = machine->now, functions = 0, since = 0;

	for_each_ancestor(at, process->generated, time)
	{
		if (at->file.path && at->dump_round != machine->dsos.round + 1)
			read_dump(machine, at);
		functions += sf_jitdump_count(&at->dump, time);
	}
	time = machine->now;
	if (machine->dsos.options.named)
		since = silent_since(process->generated, time);
	if (functions == process->dumped_functions &&
	    (since ? time < process->epoch_end : !process->epoch_end))
		return;
	process->dumped_functions = functions;
	process->epoch_end = 0;
	if (since)
		process->epoch_end =
			time +
			sf_max(SHORTEST_EPOCH,
			       (time -
				sf_min(time, sf_max(since, machine->session->origin.start))) /
				       EPOCH_PART);
	sf_tasks_restamp(&machine->tasks, process);
}

static void set_name(struct sf_machine *machine, struct sf_frame *frame, const char *name,
		     u64 start_of_code, const char *file)
{
	frame->sym = sf_session_str(machine->session, name);
	frame->offset = frame->ip - start_of_code;
	frame->dso = sf_session_str(machine->session, file);
	frame->text_map = NULL;
	frame->file_offset = 0;
}

static void look_up(struct sf_machine *machine, struct sf_generated *generated, u64 time, u64 back,
		    struct sf_frame *frame)
{
	for_each_ancestor(at, generated, time)
	{
		const struct sf_range *function = sf_ranges_find_among(
			&at->dump.functions, frame->ip - back, sf_jitdump_count(&at->dump, time));
		char path[32];

		if (function) {
			set_name(machine, frame, function->value, function->start,
				 at->file.path->text);
			return;
		}
		if (at->map_round != machine->dsos.round + 1)
			read_map(machine, at, !machine->dsos.options.held);
		function = sf_jit_find(at->map, frame->ip - back);
		if (function) {
			snprintf(path, sizeof(path), "/tmp/perf-%u.map", at->writer.pid);
			set_name(machine, frame, function->value, function->start, path);
			return;
		}
	}
}

void sf_generated_describe(struct sf_machine *machine, struct sf_process *process, u64 back,
			   struct sf_frame *frame)
{
	struct sf_generated *generated = generated_of(process);
	struct late_frame *late;
	u64 key;

	look_up(machine, generated, machine->now, back, frame);
	if (!machine->dsos.options.named || (frame->sym && !process->epoch_end))
		return;
	frame->unnamed_in = process->epoch_end ?
				    sf_hash_mix(process->pid, process->epoch_end) | IS_EPOCH :
				    process->pid;
	key = sf_hash_mix(sf_hash_mix(0, frame->unnamed_in), frame->ip);
	if (sf_map_get(&process->late_frames, key))
		return;
	late = sf_new(struct late_frame);
	*late = (struct late_frame){ share(generated), frame->sym,	 frame->ip, back,
				     machine->now,     frame->unnamed_in };
	sf_map_add(&process->late_frames, key, late);
}

bool sf_generated_has_names(const struct sf_process *process)
{
	for (const struct sf_generated *at = process->generated; at; at = at->parent)
		if (at->file.path || (at->map && !sf_jit_is_empty(at->map)))
			return true;
	return false;
}

/* Returns whether its name is settled. */
static bool name_again(struct sf_machine *machine, struct late_frame *late)
{
	const struct sf_machine_options *options = &machine->dsos.options;
	struct sf_frame frame = { .ip = late->ip, .unnamed_in = late->unnamed_in };

	look_up(machine, late->generated, late->time, late->back, &frame);
	if (frame.sym && frame.sym != late->sym)
		options->named(options->context, &frame);
	late->sym = frame.sym;
	return frame.sym && !silent_since(late->generated, late->time);
}

void sf_generated_name_late(struct sf_machine *machine, struct sf_process *process, bool to_end)
{
	struct sf_map frames = process->late_frames;
	u64 gains = 0;

	for (struct sf_generated *at = process->generated; at; at = at->parent) {
		if (at->dump_round)
			read_dump(machine, at);
		if (at->map)
			read_map(machine, at, to_end);
		gains += at->gains;
	}
	if (gains == process->generated_gains)
		return;
	process->generated_gains = gains;
	sf_tasks_restamp(&machine->tasks, process);
	process->late_frames = (struct sf_map){ 0 };
	sf_map_for_each(slot, &frames) {
		if (name_again(machine, slot->value))
			free_late_frame(slot->value);
		else
			sf_map_add(&process->late_frames, slot->key, slot->value);
	}
	sf_map_release(&frames, NULL);
}
