// SPDX-License-Identifier: LGPL-2.1
/* Fills in the names of a record. */
#include "symbols/generated.h"
#include "symbols/state.h"

/* A stack grows after the fault below it has been sampled. The kernel maps nothing else so near. */
#define STACK_REACH (8 * 1024 * 1024ULL)

/* An off-CPU stack starts with the frames of our program and of the hook that ran it. */
static const char *const tracing_prefixes[] = {
	"bpf_",	   "__bpf_", "___bpf_",	 "__traceiter_", "__probestub_", "perf_",
	"__perf_", "trace_", "__trace_", "ftrace_",	 "kprobe_",	 "finish_task_switch",
};

#define BPF_NAME "bpf_prog_0123456789abcdef_"

/* What lies between a kernel function and a program that is attached to it. */
static const char *const hook_prefixes[] = {
	"bpf_trace_run", "__bpf_trace_",   "bpf_trampoline_",
	"__traceiter_",	 "trace_call_bpf", "kprobe_",
};

static bool starts_with_any(const struct sf_frame *frame, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; frame->sym && i < count; i++)
		if (!strncmp(frame->sym->text, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static void drop_tracing_frames(struct sf_stack *stack)
{
	u32 drop = 0;

	for (u32 i = 0; i < stack->depth && stack->frames[i]->kernel; i++) {
		const struct sf_frame *frame = stack->frames[i];

		/* A program that has been unloaded has no name, nor has its trampoline. */
		if (!frame->sym)
			continue;
		drop = i;
		if (!starts_with_any(frame, tracing_prefixes, ARRAY_SIZE(tracing_prefixes)))
			break;
		drop++;
	}
	stack->frames += drop;
	stack->depth -= drop;
}

/* Where a thread waits: in its own code, or for a kernel thread in what called the scheduler. */
static const struct sf_frame *waiting_frame(const struct sf_stack *stack)
{
	for (u32 i = 0; i < stack->depth; i++)
		if (!stack->frames[i]->kernel)
			return stack->frames[i];
	for (u32 i = 0; i < stack->depth; i++)
		if (!sf_frame_is_scheduler(stack->frames[i]))
			return stack->frames[i];
	return stack->depth ? stack->frames[0] : NULL;
}

static bool has_raw_stack(const struct sf_raw_stack *raw)
{
	return raw->nr_ips || raw->user || raw->regs;
}

static struct sf_process *process_of(struct sf_machine *machine, u32 pid)
{
	struct sf_process *process = sf_map_get(&machine->tasks.processes, pid);

	return process ? process : &machine->nobody;
}

static void add_waker(struct sf_machine *machine, struct sf_wait *wait, u64 wants, unsigned int how)
{
	const struct sf_task *task = sf_map_get(&machine->tasks.by_tid, wait->waker.tid);
	struct sf_process *process = process_of(machine, wait->waker.pid);

	if (task && !wait->waker.comm[0])
		memcpy(wait->waker.comm, task->comm.text, SF_COMM_LEN);
	if (!(wants & SF_HAS_STACK) || wait->waker.stack.depth)
		return;
	if (process->has_dump)
		sf_generated_follow(machine, process);
	wait->waker.stack = sf_stack_resolve(machine, process, &wait->waker.raw_stack, how,
					     &machine->waker_stack);
	drop_tracing_frames(&wait->waker.stack);
}

static void add_wait_stack(struct sf_machine *machine, struct sf_process *process,
			   struct sf_record *record, unsigned int how)
{
	record->stack =
		sf_stack_resolve(machine, process, &record->raw_stack, how, &machine->stack);
	drop_tracing_frames(&record->stack);
	if (!record->stack.depth)
		return;
	record->v.has |= SF_HAS_STACK;
	if (sf_record_has(record, SF_HAS_IP))
		return;
	record->frame = waiting_frame(&record->stack);
	record->v.ip = record->frame->ip;
	record->v.has |= SF_HAS_IP | SF_HAS_FRAME;
}

static const struct sf_frame *frame_at(struct sf_machine *machine, struct sf_process *process,
				       u64 ip, bool kernel, unsigned int how)
{
	return sf_site_of(machine, process, ip, kernel ? SF_LOOKUP_KERNEL : how)->frame;
}

static void add_frame(struct sf_machine *machine, struct sf_process *process,
		      struct sf_record *record, unsigned int how)
{
	const struct sf_values *v = &record->v;
	bool kernel = v->has & SF_HAS_MODE && record->kind == SF_KIND_SAMPLE ?
			      v->mode == SF_MODE_KERNEL :
			      sf_kernel_owns(&machine->kernel, v->ip);

	record->frame = frame_at(machine, process, v->ip, kernel, how);
	record->v.has |= SF_HAS_FRAME;
}

static void add_stack(struct sf_machine *machine, struct sf_process *process,
		      struct sf_record *record, unsigned int how)
{
	struct sf_stack *stack = &record->stack;
	const struct sf_frame *own = sf_record_has(record, SF_HAS_FRAME) ? record->frame : NULL;

	*stack = sf_stack_resolve(machine, process, &record->raw_stack, how, &machine->stack);
	/* A precise sample has the address of the event, and the stack of the later interrupt. */
	if (own && (!stack->depth || (stack->frames[0]->ip != own->ip &&
				      (!own->sym || stack->frames[0]->sym != own->sym)))) {
		machine->stack.at[0] = own;
		stack->frames--;
		stack->depth++;
	}
	if (stack->depth)
		record->v.has |= SF_HAS_STACK;
}

/* The kernel calls a program "bpf_prog_TAG_NAME", and the names of ours begin with "sf_". */
static bool is_own_program(const struct sf_machine *machine, const struct sf_frame *frame)
{
	return frame->dso == machine->bpf && frame->sym && frame->sym->len > strlen(BPF_NAME) &&
	       !strncmp(frame->sym->text + strlen(BPF_NAME), "sf_", 3);
}

/* Puts one frame in place of our program, of what it called, and of the hook that ran it. */
static void fold_own_frames(struct sf_machine *machine, struct sf_record *record)
{
	struct sf_stack *stack = &record->stack;
	u32 count = 0;

	for (u32 i = 0; i < stack->depth && stack->frames[i]->kernel; i++)
		if (is_own_program(machine, stack->frames[i]) ||
		    (count && count == i &&
		     starts_with_any(stack->frames[i], hook_prefixes, ARRAY_SIZE(hook_prefixes))))
			count = i + 1;
	if (!count && !is_own_program(machine, record->frame))
		return;
	record->frame = sf_session_frame(
		machine->session, &(struct sf_frame){
					  .kernel = true,
					  .ip = record->v.ip,
					  .sym = sf_session_str(machine->session, SF_OWN_FRAME),
					  .dso = machine->bpf,
				  });
	if (!count)
		return;
	stack->frames += count - 1;
	stack->depth -= count - 1;
	machine->stack.at[stack->frames - machine->stack.at] = record->frame;
	machine->stack.ips.count = 0;
}

static void add_code(struct sf_machine *machine, struct sf_process *process,
		     struct sf_record *record, u64 wants)
{
	unsigned int how = wants & SF_HAS_SRCLINE ? SF_LOOKUP_LINES : 0;
	bool stack = !sf_record_has(record, SF_HAS_STACK) && has_raw_stack(&record->raw_stack);
	const struct sf_values *v = &record->v;
	bool may_be_own =
		machine->bpf && record->kind == SF_KIND_SAMPLE && v->mode == SF_MODE_KERNEL &&
		(v->has & (SF_HAS_IP | SF_HAS_MODE | SF_HAS_FRAME)) == (SF_HAS_IP | SF_HAS_MODE);

	machine->now = v->has & SF_HAS_TIME ? v->time : UINT64_MAX;
	if (sf_unlikely(process->has_dump))
		sf_generated_follow(machine, process);
	if (record->kind == SF_KIND_OFFCPU) {
		if (stack)
			add_wait_stack(machine, process, record, how);
		if (v->has & SF_HAS_WAKER)
			add_waker(machine, &record->wait, wants, how);
		stack = false;
	}
	if ((v->has & (SF_HAS_IP | SF_HAS_FRAME)) == SF_HAS_IP)
		add_frame(machine, process, record, how);
	if (stack && (wants & SF_HAS_STACK || may_be_own))
		add_stack(machine, process, record, how);
	if (may_be_own)
		fold_own_frames(machine, record);
	if (record->kind == SF_KIND_BRANCH && v->has & SF_HAS_ADDR && !record->target)
		record->target = frame_at(machine, process, v->addr,
					  sf_kernel_owns(&machine->kernel, v->addr), how);
}

static const struct sf_name *variable_at(struct sf_machine *machine, struct sf_process *process,
					 const struct sf_mapping *mapping, u64 addr)
{
	const struct sf_binary *binary;
	u64 address;

	mapping = sf_process_data_owner(process, mapping);
	if (mapping->dso->kind != SF_DSO_FILE)
		return NULL;
	binary = sf_dso_open(&machine->dsos, mapping, process->pid);
	if (!binary || !sf_binary_address(binary, sf_mapping_offset(mapping, addr), &address))
		return NULL;
	return sf_dso_symbol(&machine->dsos, mapping->dso, address).name;
}

static void add_mapping(struct sf_machine *machine, struct sf_process *process,
			struct sf_record *record)
{
	u64 addr = record->v.addr;
	const struct sf_mapping *mapping = sf_space_find_from(process->space, addr);

	if (mapping && mapping->start <= addr) {
		record->mapping = mapping->dso->label;
		record->data_sym = variable_at(machine, process, mapping, addr);
	} else if (mapping && mapping->dso->kind == SF_DSO_STACK &&
		   mapping->start - addr <= STACK_REACH) {
		record->mapping = mapping->dso->label;
	} else if (sf_kernel_owns(&machine->kernel, addr)) {
		const struct sf_name *dso;

		record->mapping = sf_session_str(machine->session, "kernel");
		record->data_sym = sf_kernel_symbol(&machine->kernel, addr, &dso).name;
	} else {
		return;
	}
	record->v.has |= SF_HAS_MAPPING;
}

static void add_comm(struct sf_values *v, u64 bit, char *to, const struct sf_comm *comm)
{
	if (v->has & bit || !comm->known)
		return;
	memcpy(to, comm->text, SF_COMM_LEN);
	v->has |= bit;
}

/* Fills in the task's names, and returns the process in which to look up addresses. */
static struct sf_process *add_task(struct sf_machine *machine, struct sf_values *v)
{
	const struct sf_task *task = sf_map_get(&machine->tasks.by_tid, v->tid);
	struct sf_process *process;

	if (task && task->process->pid == v->pid) {
		process = task->process;
		add_comm(v, SF_HAS_COMM, v->comm, &task->comm);
	} else {
		process = process_of(machine, v->pid);
	}
	add_comm(v, SF_HAS_PROCESS, v->process, &process->comm);
	if (!(v->has & SF_HAS_MODE))
		return process;
	process->in_exec &= v->mode != SF_MODE_USER;
	if (sf_unlikely(process->before_exec) && v->mode == SF_MODE_USER) {
		sf_space_drop(sf_take(process->before_exec));
		sf_tasks_restamp(&machine->tasks, process);
	}
	return v->mode == SF_MODE_OTHER ? &machine->nobody : process;
}

void sf_machine_resolve(struct sf_machine *machine, struct sf_record *record, u64 wants)
{
	struct sf_values *v = &record->v;
	struct sf_process *process = v->has & SF_HAS_TID ? add_task(machine, v) : &machine->nobody;

	record->cmdline = process->cmdline;
	if (v->has & SF_HAS_CGROUP && !record->cgroup_path)
		record->cgroup_path = sf_map_get(&machine->cgroups, v->cgroup);
	if (wants & (SF_HAS_FRAME | SF_HAS_STACK) ||
	    (record->kind == SF_KIND_OFFCPU && wants & SF_HAS_IP))
		add_code(machine, process, record, wants);
	if (wants & SF_HAS_MAPPING && (v->has & (SF_HAS_ADDR | SF_HAS_MAPPING)) == SF_HAS_ADDR &&
	    record->kind != SF_KIND_BRANCH)
		add_mapping(machine, process, record);
}

void sf_machine_expect(struct sf_machine *machine, u32 pid, u64 ip)
{
	bool kernel = sf_kernel_owns(&machine->kernel, ip);
	u64 stamp = kernel ? machine->kernel_stamp : process_of(machine, pid)->stamp;

	__builtin_prefetch(sf_sites_entry(
		&machine->sites, ip, stamp << SF_LOOKUP_BITS | (kernel ? SF_LOOKUP_KERNEL : 0)));
}
