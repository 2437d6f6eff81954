// SPDX-License-Identifier: LGPL-2.1
#include "symbols/debuginfod.h"
#include "symbols/generated.h"
#include "symbols/jitdump.h"
#include "symbols/state.h"

/* The heap starts at a random place, at most this far above the program. */
#define HEAP_REACH (1025 * 1024 * 1024ULL)
/* Names are never freed, and a build server has no end of command lines. */
#define MAX_CMDLINE_BYTES (32 * 1024 * 1024UL)

struct sf_machine *sf_machine_new(struct sf_session *session,
				  const struct sf_machine_options *options)
{
	struct sf_machine *machine = sf_new(struct sf_machine);

	machine->session = session;
	machine->symfs = options->symfs ? sf_strdup(options->symfs) : NULL;
	machine->dsos.session = session;
	machine->dsos.options = *options;
	machine->dsos.options.symfs = machine->symfs;
	machine->dsos.debuginfod = sf_debuginfod_new(&machine->dsos.options);
	if (options->held)
		sf_binaries_survive_truncation();
	if (options->own_frames)
		machine->bpf = sf_session_str(session, "[bpf]");
	machine->kernel.dsos = &machine->dsos;
	machine->kernel_stamp = ++machine->tasks.stamps;
	sf_tasks_restamp(&machine->tasks, &machine->nobody);
	sf_sites_init(&machine->sites);
	/* No record ever names the idle task. */
	sf_tasks_comm(&machine->tasks, 0, 0, "swapper", false);
	return machine;
}

void sf_machine_free(struct sf_machine *machine)
{
	if (!machine)
		return;
	sf_tasks_release(&machine->tasks);
	sf_kernel_release(&machine->kernel);
	sf_dsos_release(&machine->dsos);
	sf_map_release(&machine->cgroups, NULL);
	free(machine->sites.at);
	free(machine->stack.at);
	free(machine->stack.ips.at);
	free(machine->waker_stack.at);
	free(machine->waker_stack.ips.at);
	free(machine->symfs);
	free(machine);
}

/* Tasks outside the recorder's PID namespace all have the id 0, which stays the idle task's. */
void sf_machine_comm(struct sf_machine *machine, u32 pid, u32 tid, const char *comm, bool exec)
{
	if (tid)
		sf_tasks_comm(&machine->tasks, pid, tid, comm, exec);
}

void sf_machine_fork(struct sf_machine *machine, u32 pid, u32 tid, u32 ppid, u32 ptid)
{
	if (tid)
		sf_tasks_fork(&machine->tasks, pid, tid, ppid, ptid, machine->now);
}

void sf_machine_exit(struct sf_machine *machine, u32 pid, u32 tid)
{
	if (tid)
		sf_tasks_exit(&machine->tasks, tid);
}

static bool lies_where_the_heap_starts(const struct sf_process *process, u64 start)
{
	const struct sf_mapping *above = sf_space_find_from(process->space, start);
	const struct sf_mapping *below = sf_space_find_below(process->space, start);

	if (!above || !below || above->start <= start || below->end == start ||
	    start - below->end > HEAP_REACH)
		return false;
	below = sf_process_data_owner(process, below);
	return below->dso->key.path == process->program;
}

/* Newer kernels report the first brk() as anonymous memory, and only later ones as heap. */
static void find_heap(struct sf_machine *machine, struct sf_process *process,
		      struct sf_mapping *mapping)
{
	const char *path = mapping->dso->key.path->text;

	if (!process->program && mapping->dso->kind == SF_DSO_FILE)
		process->program = mapping->dso->key.path;
	if (!strcmp(path, "[heap]")) {
		process->awaits_heap = false;
	} else if (!mapping->exec && !strcmp(path, "//anon") &&
		   lies_where_the_heap_starts(process, mapping->start)) {
		mapping->dso =
			sf_dsos_get(&machine->dsos, &(struct sf_mmap){ .path = "[heap]" }, NULL);
		process->awaits_heap = false;
	}
}

/*
 * To get huge pages, a program may put a copy of its code in anonymous memory at the same address.
 * A library may be unloaded unseen, and other code take its place, but the program never is.
 */
static bool copies_program(const struct sf_process *process, const struct sf_mapping *mapping)
{
	const struct sf_mapping *old = mapping->dso->kind == SF_DSO_ANON ?
					       sf_space_find(process->space, mapping->start) :
					       NULL;

	return old && old->exec && old->dso->key.path == process->program &&
	       mapping->end <= old->end;
}

void sf_machine_mmap(struct sf_machine *machine, const struct sf_mmap *map)
{
	struct sf_mapping mapping = {
		.start = map->start,
		.end = map->start + sf_min(map->len, ~map->start),
		.pgoff = map->pgoff,
		.wall_time = machine->wall_time,
		.exec = map->exec,
	};
	struct sf_process *process;

	if (map->pid == SF_KERNEL_PID) {
		sf_kernel_mmap(&machine->kernel, map);
		machine->kernel_stamp = ++machine->tasks.stamps;
		return;
	}
	if (!map->pid || mapping.start == mapping.end)
		return;
	process = sf_tasks_process(&machine->tasks, map->pid);
	mapping.dso = sf_dsos_get(&machine->dsos, map, process->root);
	if (copies_program(process, &mapping))
		return;
	if (map->exec && sf_jitdump_is_at(map->path))
		sf_generated_add_dump(process, &mapping.dso->key);
	mapping.dso->has_code |= mapping.exec;
	if (process->awaits_heap)
		find_heap(machine, process, &mapping);
	/* The kernel gives these an offset that counts from address 0. */
	if (mapping.dso->kind != SF_DSO_FILE)
		mapping.pgoff = 0;
	if (sf_space_map(&process->space, &mapping))
		sf_tasks_restamp(&machine->tasks, process);
}

void sf_machine_cgroup(struct sf_machine *machine, u64 id, const char *path)
{
	sf_map_remove(&machine->cgroups, id);
	sf_map_add(&machine->cgroups, id, (void *)sf_session_str(machine->session, path));
}

void sf_machine_ksymbol(struct sf_machine *machine, u64 addr, u32 len, const char *name)
{
	sf_kernel_ksymbol(&machine->kernel, addr, len, name);
	machine->kernel_stamp = ++machine->tasks.stamps;
}

void sf_machine_build_id(struct sf_machine *machine, const char *path, const struct sf_build_id *id)
{
	sf_dsos_set_build_id(&machine->dsos, path, id);
}

void sf_machine_root(struct sf_machine *machine, u32 pid, const char *root)
{
	sf_tasks_process(&machine->tasks, pid)->root = sf_session_str(machine->session, root);
}

void sf_machine_cmdline(struct sf_machine *machine, u32 pid, const char *cmdline)
{
	size_t known = machine->session->names.count;

	if (machine->cmdline_bytes > MAX_CMDLINE_BYTES)
		return;
	sf_tasks_process(&machine->tasks, pid)->cmdline = sf_session_str(machine->session, cmdline);
	if (machine->session->names.count > known)
		machine->cmdline_bytes += strlen(cmdline);
}

void sf_machine_inner_pid(struct sf_machine *machine, u32 pid, u32 inner_pid)
{
	sf_tasks_process(&machine->tasks, pid)->inner_pid = inner_pid;
}

void sf_machine_time(struct sf_machine *machine, u64 time)
{
	machine->now = time;
}

void sf_machine_wall_time(struct sf_machine *machine, u64 time)
{
	machine->wall_time = time;
}

u32 sf_machine_pid_of(struct sf_machine *machine, u32 tid)
{
	const struct sf_task *task = sf_map_get(&machine->tasks.by_tid, tid);

	return task ? task->process->pid : tid;
}

static const struct sf_mapping *code_at(struct sf_machine *machine, u32 pid, u64 addr)
{
	const struct sf_process *process = sf_map_get(&machine->tasks.processes, pid);

	return process ? sf_process_code_at(process, addr) : NULL;
}

const struct sf_binary *sf_machine_binary(struct sf_machine *machine, u32 pid, u64 addr)
{
	const struct sf_mapping *mapping = code_at(machine, pid, addr);

	return mapping ? sf_dso_open(&machine->dsos, mapping, pid) : NULL;
}

const u8 *sf_machine_code(struct sf_machine *machine, u32 pid, u64 addr, size_t *len)
{
	const struct sf_mapping *mapping = code_at(machine, pid, addr);
	const struct sf_binary *binary = mapping ? sf_dso_open(&machine->dsos, mapping, pid) : NULL;
	u64 offset;

	if (!mapping && sf_kernel_owns(&machine->kernel, addr))
		return sf_kernel_code(&machine->kernel, addr, len);
	if (!binary || !binary->bytes)
		return NULL;
	offset = sf_mapping_offset(mapping, addr);
	if (offset >= binary->size)
		return NULL;
	*len = sf_min(binary->size - offset, mapping->end - addr);
	return binary->bytes + offset;
}

u64 sf_machine_generation(const struct sf_machine *machine)
{
	return machine->tasks.stamps;
}
