// SPDX-License-Identifier: LGPL-2.1
/*
 * The common case of unwinding: every caller has been seen before, and its rule needs only the
 * stack and frame pointers. That changes nothing in the machine, so any thread may do it.
 */
#include "symbols/rules.h"
#include "symbols/state.h"

#define HINTS 1024

static inline bool is_known(const struct sf_site *site, u64 ip, u64 tag)
{
	return site->ip == ip && site->tag == tag && site->rule;
}

static inline const struct sf_site *known_site(const struct sf_machine *machine,
					       const struct sf_process *process, u64 ip,
					       unsigned int how)
{
	u64 tag = process->stamp << SF_LOOKUP_BITS | how;
	const struct sf_site *site = sf_sites_entry(&machine->sites, ip, tag);

	return is_known(site, ip, tag) ? site : NULL;
}

/*
 * A lookup must wait for its address, which waits for the lookup before. But most frames have the
 * caller that they had last time, and with that guess in @hint the CPU can run ahead.
 */
static inline const struct sf_site *known_caller(const struct sf_sites *sites, u64 ip, u64 tag,
						 u32 *hint)
{
	const struct sf_site *site = sites->at + (*hint & sites->mask);

	if (sf_unlikely(!is_known(site, ip, tag))) {
		site = sf_sites_entry(sites, ip, tag);
		*hint = site - sites->at;
		return is_known(site, ip, tag) ? site : NULL;
	}
	return site;
}

static inline bool read_at(const struct sf_walk *walk, u64 addr, u64 *value)
{
	const u8 *bytes = sf_walk_bytes(walk, addr, sizeof(*value));

	if (bytes)
		memcpy(value, bytes, sizeof(*value));
	return bytes;
}

size_t sf_retrace(const struct sf_machine *machine, const struct sf_process *process,
		  const struct sf_walk *walk, unsigned int lines, const struct sf_frame **callers)
{
	static __thread u32 hints[HINTS];
	const struct sf_arch *arch = walk->arch;
	u64 tag = process->stamp << SF_LOOKUP_BITS | lines | SF_LOOKUP_RETURN;
	u64 ip = walk->ip, mask = arch->address_mask, sp, fp;
	u32 *hint = &hints[ip % HINTS];

	if (arch->word != sizeof(u64) || walk->swap || !walk->after_call ||
	    !sf_walk_register(walk, arch->sp, &sp) || !sf_walk_register(walk, arch->fp, &fp))
		return 0;
	for (size_t depth = 0; depth < SF_MAX_UNWOUND - 1;) {
		const struct sf_site *site = known_caller(&machine->sites, ip, tag, hint);
		const struct sf_rule *rule;
		u64 cfa;

		if (!site)
			return 0;
		callers[depth++] = site->frame;
		hint = &hints[*hint % HINTS];
		rule = site->rule;
		if (!rule->is_plain)
			return rule->outermost ? depth : 0;
		cfa = (rule->by_fp ? fp : sp) + rule->cfa.offset;
		if (cfa <= sp || !read_at(walk, cfa + rule->return_at, &ip) ||
		    (rule->fp_at && !read_at(walk, cfa + rule->fp_at, &fp)))
			return 0;
		ip &= mask;
		sp = cfa;
	}
	return 0;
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

	*result = (struct sf_unwound){ .callers = result->callers, .lines = lines };
	if (!process || !raw->regs || raw->regs_abi != machine->abi || !arch ||
	    arch->syscall_stub ||
	    !sf_walk_start(&walk, arch, raw, machine->session->origin.big_endian))
		return;
	/* The innermost address has one rule, however its frame is looked up. */
	site = known_site(machine, process, walk.ip, lines) ?:
		       known_site(machine, process, walk.ip, lines | SF_LOOKUP_SYSCALL);
	if (!site || site->rule == &sf_maybe_frameless ||
	    sf_walk_step(&walk, site->rule) != SF_STEP_DONE)
		return;
	result->depth = sf_retrace(machine, process, &walk, lines, result->callers);
	result->stamp = result->depth ? process->stamp : 0;
}
