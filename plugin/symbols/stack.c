// SPDX-License-Identifier: LGPL-2.1
/* From a stack as the kernel gave it to frames. */
#include <linux/perf_event.h>

#include "base/error.h"
#include "symbols/rules.h"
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
	enum sf_truncation truncated;
	const u64 *link; /* the link register, if the sample has it; else NULL */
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

static const u64 *end_of_context(const u64 *ip, const u64 *end)
{
	while (ip < end && *ip < (u64)PERF_CONTEXT_MAX)
		ip++;
	return ip;
}

static const struct sf_arch *native_arch(struct sf_machine *machine)
{
	if (!machine->native)
		machine->native =
			sf_arch_find(machine->session->origin.arch, PERF_SAMPLE_REGS_ABI_64);
	return machine->native;
}

static bool is_in_libc(const struct sf_frame *frame)
{
	return frame->dso && strstr(frame->dso->text, "/libc.so");
}

/* A 32-bit file has other rules than the machine's own. */
static bool has_wide_code(struct builder *stack, u64 ip)
{
	const struct sf_mapping *mapping;

	if (ip > UINT32_MAX)
		return true;
	mapping = sf_process_code_at(stack->process, ip);
	return mapping && mapping->dso->binary &&
	       mapping->dso->binary->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/*
 * Nothing marks where a chain of frame pointers has ended early, so its last function must tell.
 * @strayed says that it went on to an address that is no code.
 */
static bool ends_early(struct builder *stack, const struct sf_frame *const *first, unsigned int how,
		       bool strayed)
{
	const struct sf_frame *last = stack->next[-1];
	const struct sf_frame *callee = stack->next - first > 1 ? stack->next[-2] : NULL;
	const struct sf_arch *arch = native_arch(stack->machine);
	struct sf_site *site;

	if (sf_frame_is_at_start(last) || (callee && sf_frame_is_at_start(callee)))
		return false;
	/* Without its debug file, the function of libc that starts a thread has no name. */
	if (!last->sym && callee && is_in_libc(last) && !is_in_libc(callee))
		return false;
	if (!arch || !has_wide_code(stack, last->ip))
		return strayed;
	site = sf_site_of(stack->machine, stack->process, last->ip, how);
	if (!site->rule)
		site->rule = sf_rule_find(&stack->machine->dsos, stack->process, arch, last,
					  how & SF_LOOKUP_RETURN);
	return site->rule && site->rule->known ? !site->rule->outermost : strayed;
}

/* A function that has not saved its return address has no frame record to lead to its caller. */
static void add_leaf_caller(struct builder *stack, u64 ip, unsigned int how)
{
	const struct sf_arch *arch = native_arch(stack->machine);
	struct sf_site *site = sf_site_of(stack->machine, stack->process, ip, how);
	u64 caller = *stack->link & arch->address_mask;

	if (!site->rule)
		site->rule = sf_rule_find(&stack->machine->dsos, stack->process, arch, site->frame,
					  false);
	if (!site->rule || !site->rule->known || site->rule->outermost)
		return;
	for (u8 i = 0; i < site->rule->nr_saved; i++)
		if (site->rule->saved[i].reg == site->rule->return_reg)
			return;
	if (sf_process_code_at(stack->process, caller))
		*stack->next++ = sf_site_of(stack->machine, stack->process, caller,
					    stack->lines | SF_LOOKUP_RETURN)
					 ->frame;
}

/* Adds the user addresses that the kernel found by frame pointers, for as long as they are code. */
static void add_user_chain(struct builder *stack, const u64 *ip, const u64 *end, unsigned int how)
{
	const struct sf_frame **first = stack->next;
	/* Of a process whose mappings are all unknown, any address may be code. */
	bool checks = stack->process->space;
	unsigned int last_how = how;

	for (; ip < end; ip++, last_how = how, how = stack->lines | SF_LOOKUP_RETURN) {
		const struct sf_frame *frame =
			sf_site_of(stack->machine, stack->process, *ip, how)->frame;

		if (frame->dso || !checks || !(how & SF_LOOKUP_RETURN))
			*stack->next++ = frame;
		if (!frame->dso && checks)
			break;
		if (stack->link && frame->dso && !(how & SF_LOOKUP_RETURN))
			add_leaf_caller(stack, *ip, how);
	}
	if (!checks || stack->next == first)
		return;
	if (!stack->next[-1]->dso)
		stack->truncated = SF_TRUNCATED_MAPPING;
	else if (ends_early(stack, first, last_how, ip < end))
		stack->truncated = SF_TRUNCATED_FRAME_POINTER;
}

static void add_context(struct builder *stack, const u64 *ip, const u64 *end, u64 context)
{
	struct sf_machine *machine = stack->machine;
	unsigned int how = context == (u64)PERF_CONTEXT_KERNEL ? SF_LOOKUP_KERNEL : 0;

	if (context == (u64)PERF_CONTEXT_USER) {
		add_user_chain(stack, ip, end, first_user_lookup(stack));
		return;
	}
	/* A guest's addresses mean nothing in the host's mappings. */
	for (; ip < end; ip++)
		*stack->next++ = sf_site_of(machine, &machine->nobody, *ip, how)->frame;
}

static void check_depth(struct builder *stack, const struct sf_raw_stack *raw, size_t depth)
{
	if (raw->max_ips && depth >= raw->max_ips)
		stack->truncated = SF_TRUNCATED_MAX_STACK;
}

/* Returns where the chain's user part starts, or NULL. That part is left out unless @with_user. */
static const u64 *add_chain(struct builder *stack, const struct sf_raw_stack *raw, bool with_user)
{
	const u64 *ip = raw->ips, *end = ip + raw->nr_ips, *user = NULL;

	while (ip < end) {
		u64 context = PERF_CONTEXT_USER;
		const u64 *next;

		if (*ip >= (u64)PERF_CONTEXT_MAX)
			context = *ip++;
		else if (sf_kernel_owns(&stack->machine->kernel, *ip))
			context = PERF_CONTEXT_KERNEL;
		if (context == CONTEXT_DEFERRED) {
			stack->truncated = SF_TRUNCATED_UNREADABLE;
			break;
		}
		next = end_of_context(ip, end);
		if (context == (u64)PERF_CONTEXT_USER && next > ip)
			user = ip;
		if (user && !with_user)
			break;
		add_context(stack, ip, next, context);
		ip = next;
	}
	check_depth(stack, raw, stack->next - stack->first);
	return user;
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

static enum sf_step step(struct builder *stack, struct sf_walk *walk, const struct sf_rule *rule)
{
	if (sf_unlikely(rule == &sf_maybe_frameless)) {
		struct sf_walk trial = *walk;

		if (sf_walk_step(&trial, walk->arch->at_entry) == SF_STEP_DONE &&
		    sf_process_code_at(stack->process, trial.ip)) {
			*walk = trial;
			return SF_STEP_DONE;
		}
	}
	return sf_walk_step(walk, rule);
}

static bool retrace(struct builder *stack, const struct sf_walk *walk)
{
	size_t depth = sf_retrace(stack->machine, stack->process, walk, stack->lines, stack->next);

	stack->next += depth;
	return depth;
}

/* After a step that failed, *@rule is its rule, and @walk has that frame's sp and fp. */
static enum sf_truncation unwind(struct builder *stack, struct sf_walk *walk,
				 const struct sf_rule **rule)
{
	unsigned int how = first_user_lookup(stack);

	for (size_t depth = 0; depth < SF_MAX_UNWOUND; depth++) {
		struct sf_site *site = sf_site_of(stack->machine, stack->process, walk->ip, how);
		u64 sp = walk->regs[walk->arch->sp], fp = walk->regs[walk->arch->fp];
		u32 known = walk->known;
		enum sf_step result;

		if (sf_unlikely(!site->rule))
			site->rule = sf_rule_find(&stack->machine->dsos, stack->process, walk->arch,
						  site->frame, walk->after_call);
		if (site->rule || !depth)
			*stack->next++ = site->frame;
		if (!site->rule)
			return depth && !(*rule)->known ? SF_TRUNCATED_UNWIND_TABLE :
							  SF_TRUNCATED_MAPPING;
		*rule = site->rule;
		result = step(stack, walk, site->rule);
		if (result == SF_STEP_OUTERMOST)
			return SF_WHOLE;
		if (sf_unlikely(result == SF_STEP_FAILED)) {
			walk->regs[walk->arch->sp] = sp;
			walk->regs[walk->arch->fp] = fp;
			walk->known = known;
			return sf_walk_explain(walk, *rule);
		}
		if (!depth && retrace(stack, walk))
			return SF_WHOLE;
		how = stack->lines | (walk->after_call ? SF_LOOKUP_RETURN : 0);
	}
	return SF_TRUNCATED_COPY;
}

/*
 * The kernel's chain starts with the ip, and then has a return address for each frame pointer from
 * @fp on. Where the walk has run out of stack at one of those, the chain has the rest.
 */
static void go_on_by_chain(struct builder *stack, const struct sf_raw_stack *raw,
			   const struct sf_walk *walk, u64 fp, const u64 *chain)
{
	const u64 *end = end_of_context(chain, raw->ips + raw->nr_ips);
	size_t depth = end - raw->ips;
	u64 wanted;

	if (!sf_walk_register(walk, walk->arch->fp, &wanted))
		return;
	for (chain++; chain < end && fp != wanted; chain++)
		if (!sf_walk_read(walk, fp, &fp))
			return;
	if (chain == end)
		return;
	stack->truncated = SF_WHOLE;
	add_user_chain(stack, chain, end, stack->lines | SF_LOOKUP_RETURN);
	if (stack->truncated)
		stack->truncated = SF_TRUNCATED_COPY;
	check_depth(stack, raw, depth);
}

static void add_unwound(struct builder *stack, const struct sf_raw_stack *raw, struct sf_walk *walk,
			const u64 *chain)
{
	const struct sf_arch *arch = walk->arch;
	const struct sf_rule *rule = &sf_no_rule;
	u64 fp = walk->regs[arch->fp];
	enum sf_truncation truncated = unwind(stack, walk, &rule);

	stack->truncated = truncated ?: stack->truncated;
	if (truncated == SF_TRUNCATED_COPY && chain &&
	    (!rule->known || rule->cfa_reg == arch->fp || !arch->fp_gives_sp))
		go_on_by_chain(stack, raw, walk, fp, chain);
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
	return true;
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

static const u64 *link_register(struct sf_machine *machine, const struct sf_raw_stack *raw)
{
	const struct sf_arch *arch = native_arch(machine);

	if (!arch || !arch->perf_link || raw->regs_abi != arch->abi ||
	    !(raw->regs_mask >> arch->perf_link & 1))
		return NULL;
	return raw->regs + __builtin_popcountll(raw->regs_mask & ((1ULL << arch->perf_link) - 1));
}

static struct sf_stack make_stack(struct sf_machine *machine, struct sf_process *process,
				  const struct sf_raw_stack *raw, unsigned int how,
				  struct sf_frames *frames)
{
	/* A kernel thread has no user registers. */
	bool has_regs = raw->regs && raw->regs_abi != PERF_SAMPLE_REGS_ABI_NONE;
	size_t room = 1 + (size_t)raw->nr_ips + (has_regs ? SF_MAX_UNWOUND : 0);
	struct builder stack = { machine, process, how, .truncated = raw->truncated };
	struct sf_walk walk;
	bool can_walk = has_regs && start_walk(machine, raw, &walk);
	bool by_chain = !can_walk || !raw->user_size;
	const u64 *chain;

	if (sf_unlikely(frames->room < room))
		frames->at = sf_vec_grow(frames->at, &frames->room, room, sizeof(*stack.next));
	stack.next = stack.first = frames->at + 1;
	stack.link = has_regs && by_chain ? link_register(machine, raw) : NULL;
	chain = add_chain(&stack, raw, by_chain);
	if (chain && by_chain) {
		if (can_walk && stack.truncated == SF_TRUNCATED_FRAME_POINTER)
			stack.truncated = SF_TRUNCATED_UNREADABLE;
	} else if (can_walk) {
		if (walk.arch->syscall_stub && stack.next > stack.first)
			mark_syscall_stub(&stack, &walk);
		if (!take_unwound(&stack, &walk, raw->unwound))
			add_unwound(&stack, raw, &walk, chain);
	} else if (has_regs && raw->user_size) {
		stack.truncated = SF_TRUNCATED_UNWIND_TABLE;
	}
	/* The registers of an exec point into a program whose memory is gone. */
	if (sf_unlikely(stack.truncated == SF_TRUNCATED_MAPPING) && process->in_exec &&
	    stack.next > stack.first && !stack.next[-1]->dso)
		stack.truncated = SF_TRUNCATED_UNREADABLE;
	return (struct sf_stack){ stack.first, stack.next - stack.first, stack.truncated };
}

struct sf_stack sf_stack_resolve(struct sf_machine *machine, struct sf_process *process,
				 const struct sf_raw_stack *raw, unsigned int how,
				 struct sf_frames *frames)
{
	struct sf_stack_key key = { process->stamp, machine->kernel_stamp, how, raw->max_ips };
	size_t len = raw->nr_ips * sizeof(*raw->ips);
	bool reusable = len && !raw->regs && !raw->truncated;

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
