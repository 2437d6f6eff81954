// SPDX-License-Identifier: LGPL-2.1
/* From a stack as the kernel gave it to frames. */
#include <linux/perf_event.h>

#include "base/error.h"
#include "symbols/debug-info.h"
#include "symbols/state.h"

/* Among so many outermost kernel frames is the one that tells a system call from an interrupt. */
#define ENTRY_DEPTH 3
/* PERF_CONTEXT_USER_DEFERRED: the user part comes in a later record, and a cookie follows. */
#define CONTEXT_DEFERRED ((u64)-640)

/* One stack in the making. */
struct builder {
	struct sf_machine *machine;
	struct sf_process *process;
	unsigned int lines; /* 0 or SF_LOOKUP_LINES */
	const struct sf_frame **first;
	const struct sf_frame **next;
	bool truncated;
};

/* How to look up the innermost user address, which the kernel's frames so far were entered from. */
static unsigned int first_user_lookup(const struct builder *stack)
{
	size_t depth = stack->lines ? sf_min(stack->next - stack->first, ENTRY_DEPTH) : 0;

	for (const struct sf_frame **frame = stack->next - depth; frame < stack->next; frame++) {
		const char *name = (*frame)->sym ? (*frame)->sym->text : "";

		if (*name == 'e' && (!strncmp(name, "entry_SYSCALL", strlen("entry_SYSCALL")) ||
				     !strcmp(name, "el0_svc")))
			return stack->lines | SF_LOOKUP_SYSCALL;
	}
	return stack->lines;
}

/* Adds addresses up to the next context marker, and returns where that is. */
static const u64 *add_context(struct builder *stack, const u64 *ip, const u64 *end, u64 context)
{
	struct sf_machine *machine = stack->machine;
	bool kernel = context == (u64)PERF_CONTEXT_KERNEL;
	/* A guest's addresses mean nothing in the host's mappings. */
	struct sf_process *process =
		context == (u64)PERF_CONTEXT_USER ? stack->process : &machine->nobody;
	unsigned int how = kernel ? SF_LOOKUP_KERNEL : first_user_lookup(stack);
	unsigned int callers = kernel ? how : stack->lines | SF_LOOKUP_RETURN;
	const struct sf_frame **next = stack->next;

	for (; ip < end && *ip < (u64)PERF_CONTEXT_MAX; ip++, how = callers)
		*next++ = sf_site_of(machine, process, *ip, how)->frame;
	stack->next = next;
	return ip;
}

/* Returns whether the chain has a user part, which is left out unless @with_user. */
static bool add_chain(struct builder *stack, const struct sf_raw_stack *raw, bool with_user)
{
	const u64 *ip = raw->ips, *end = ip + raw->nr_ips;
	bool has_user = false;

	while (ip < end) {
		const u64 *start;
		u64 context = PERF_CONTEXT_USER;

		if (*ip >= (u64)PERF_CONTEXT_MAX)
			context = *ip++;
		else if (sf_kernel_owns(&stack->machine->kernel, *ip))
			context = PERF_CONTEXT_KERNEL;
		stack->truncated |= context == CONTEXT_DEFERRED;
		if (context == CONTEXT_DEFERRED ||
		    (context == (u64)PERF_CONTEXT_USER && !with_user))
			break;
		start = ip;
		ip = add_context(stack, ip, end, context);
		has_user |= context == (u64)PERF_CONTEXT_USER && ip > start;
	}
	stack->truncated |= raw->max_ips && (size_t)(stack->next - stack->first) >= raw->max_ips;
	return has_user;
}

/* Guesses a rule from the function's name, for code without call frame information. */
static const struct sf_rule *rule_by_name(const struct sf_walk *walk, const struct sf_frame *frame)
{
	static const struct sf_rule outermost = { .known = true, .outermost = true };
	const char *name = frame->sym ? frame->sym->text : "";

	/* The dynamic loader's entry point. */
	if (!strcmp(name, "_start") || !strcmp(name, "_dl_start_user"))
		return &outermost;
	/* A stub of the PLT leaves the stack as it found it. */
	if (*name && !walk->after_call && (!frame->offset || strstr(name, "@plt")))
		return walk->arch->at_entry;
	return &sf_no_rule;
}

/* NULL if the walk has left the code, and so has gone astray. */
static const struct sf_rule *find_rule(struct builder *stack, const struct sf_walk *walk,
				       const struct sf_frame *frame)
{
	const struct sf_mapping *mapping = sf_process_code_at(stack->process, walk->ip);
	struct sf_dsos *dsos = &stack->machine->dsos;
	const struct sf_rule *rule = &sf_no_rule;
	const struct sf_binary *binary;
	u64 address;

	if (!mapping)
		return NULL;
	binary = sf_dso_open(dsos, mapping, stack->process->pid);
	if (binary &&
	    sf_binary_address(binary, sf_mapping_offset(mapping, walk->ip - walk->after_call),
			      &address))
		rule = sf_dso_rule(dsos, mapping->dso, address, walk->arch->nr_registers);
	return rule->known ? rule : rule_by_name(walk, frame);
}

/* A thread that entered the kernel from a vdso that we lack is in its system call stub. */
static void mark_syscall_stub(struct builder *stack, const struct sf_walk *walk)
{
	const struct sf_mapping *mapping = sf_process_code_at(stack->process, walk->ip);

	if (!mapping || mapping->dso->kind != SF_DSO_VDSO ||
	    sf_dso_open(&stack->machine->dsos, mapping, stack->process->pid))
		return;
	sf_site_of(stack->machine, stack->process, walk->ip, first_user_lookup(stack))->rule =
		walk->arch->syscall_stub;
}

/* Returns whether it reached the outermost frame. */
static bool unwind(struct builder *stack, struct sf_walk *walk)
{
	unsigned int how = first_user_lookup(stack);
	enum sf_step step = SF_STEP_DONE;

	for (size_t depth = 0; step == SF_STEP_DONE && depth < SF_MAX_UNWOUND; depth++) {
		struct sf_site *site = sf_site_of(stack->machine, stack->process, walk->ip, how);

		if (sf_unlikely(!site->rule))
			site->rule = find_rule(stack, walk, site->frame);
		if (site->rule || !depth)
			*stack->next++ = site->frame;
		if (!site->rule)
			return false;
		step = sf_walk_step(walk, site->rule);
		how = stack->lines | (walk->after_call ? SF_LOOKUP_RETURN : 0);
	}
	return step == SF_STEP_OUTERMOST;
}

/* Takes the callers from another thread's work, if the process has not changed since. */
static bool take_unwound(struct builder *stack, const struct sf_walk *walk,
			 const struct sf_unwound *unwound)
{
	const struct sf_frame *first;

	if (!unwound || unwound->stamp != stack->process->stamp || unwound->lines != !!stack->lines)
		return false;
	first = sf_site_of(stack->machine, stack->process, walk->ip, first_user_lookup(stack))
			->frame;
	*stack->next++ = first;
	stack->next = mempcpy(stack->next, unwound->callers, unwound->depth * sizeof(void *));
	stack->truncated |= !unwound->whole;
	return true;
}

static const struct sf_site *known_site(const struct sf_machine *machine,
					const struct sf_process *process, u64 ip, unsigned int how)
{
	u64 tag = process->stamp << SF_LOOKUP_BITS | how;
	const struct sf_site *site = sf_sites_entry(&machine->sites, ip, tag);

	return site->ip == ip && site->tag == tag && site->rule ? site : NULL;
}

void sf_machine_unwind_ahead(const struct sf_machine *machine, const struct sf_record *record,
			     u64 wants, struct sf_unwound *result)
{
	const struct sf_process *process = sf_map_get(&machine->tasks.processes, record->v.pid);
	unsigned int lines = wants & SF_HAS_SRCLINE ? SF_LOOKUP_LINES : 0;
	const struct sf_raw_stack *raw = &record->raw_stack;
	const struct sf_arch *arch = machine->arch;
	const struct sf_site *site;
	struct sf_walk walk;
	enum sf_step step;

	*result = (struct sf_unwound){ .callers = result->callers, .lines = lines };
	if (!process || !raw->regs || raw->regs_abi != machine->abi || !arch ||
	    arch->syscall_stub ||
	    !sf_walk_start(&walk, arch, raw, machine->session->origin.big_endian))
		return;
	/* The innermost address has one rule, however its frame is looked up. */
	site = known_site(machine, process, walk.ip, lines) ?:
		       known_site(machine, process, walk.ip, lines | SF_LOOKUP_SYSCALL);
	while (site && result->depth + 1 < SF_MAX_UNWOUND) {
		step = sf_walk_step(&walk, site->rule);
		if (step != SF_STEP_DONE) {
			result->stamp = process->stamp;
			result->whole = step == SF_STEP_OUTERMOST;
			return;
		}
		site = known_site(machine, process, walk.ip,
				  lines | (walk.after_call ? SF_LOOKUP_RETURN : 0));
		if (site)
			result->callers[result->depth++] = site->frame;
	}
}

static bool start_walk(struct sf_machine *machine, const struct sf_raw_stack *raw,
		       struct sf_walk *walk)
{
	const struct sf_origin *origin = &machine->session->origin;

	if (sf_unlikely(raw->regs_abi != machine->abi)) {
		machine->abi = raw->regs_abi;
		machine->arch = sf_arch_find(origin->arch, raw->regs_abi);
	}
	if (!machine->arch && raw->user_size && !machine->told_of_arch) {
		sf_warn("user stacks are left out, because only those of x86 and arm64 can be unwound; record with --call-graph fp");
		machine->told_of_arch = true;
	}
	return machine->arch && sf_walk_start(walk, machine->arch, raw, origin->big_endian);
}

static struct sf_stack make_stack(struct sf_machine *machine, struct sf_process *process,
				  const struct sf_raw_stack *raw, unsigned int how,
				  struct sf_frames *frames)
{
	/* A kernel thread has no user registers. */
	bool has_regs = raw->regs && raw->regs_abi != PERF_SAMPLE_REGS_ABI_NONE;
	size_t room = 1 + (size_t)raw->nr_ips + (has_regs ? SF_MAX_UNWOUND : 0);
	struct builder stack = { machine, process, how };
	struct sf_walk walk;
	bool can_walk = has_regs && start_walk(machine, raw, &walk);

	if (sf_unlikely(frames->room < room))
		frames->at = sf_vec_grow(frames->at, &frames->room, room, sizeof(*stack.next));
	stack.next = stack.first = frames->at + 1;
	if (!add_chain(&stack, raw, !can_walk || !raw->user_size)) {
		if (can_walk && walk.arch->syscall_stub && stack.next > stack.first)
			mark_syscall_stub(&stack, &walk);
		if (!can_walk)
			stack.truncated |= has_regs && raw->user_size;
		else if (!take_unwound(&stack, &walk, raw->unwound))
			stack.truncated |= !unwind(&stack, &walk);
	}
	return (struct sf_stack){ stack.first, stack.next - stack.first, stack.truncated };
}

struct sf_stack sf_stack_resolve(struct sf_machine *machine, struct sf_process *process,
				 const struct sf_raw_stack *raw, unsigned int how,
				 struct sf_frames *frames)
{
	struct sf_stack_key key = { process->stamp, machine->kernel_stamp, how, raw->max_ips };
	size_t len = raw->nr_ips * sizeof(*raw->ips);
	bool reusable = len && !raw->regs;

	if (reusable && frames->ips.count == raw->nr_ips &&
	    !memcmp(frames->ips.at, raw->ips, len) && !memcmp(&frames->key, &key, sizeof(key)))
		return frames->last;
	frames->last = make_stack(machine, process, raw, how, frames);
	frames->key = key;
	frames->ips.count = 0;
	if (reusable)
		sf_vec_assign(&frames->ips, raw->ips, raw->nr_ips);
	return frames->last;
}
