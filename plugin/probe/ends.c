// SPDX-License-Identifier: LGPL-2.1
/*
 * Where a call of a function ends. A return probe would replace the return address, which breaks
 * exceptions and coroutines, so the probes go on the instructions that return.
 */
#include "base/search.h"
#include "probe/internal.h"

/* The kernel takes some tens of milliseconds to remove each. */
#define MAX_PROBES 256

/* Code that a call can be in with no further return address on the stack. */
struct part {
	const struct sf_symbol *symbol;
	bool is_own;
};

struct walk {
	struct sf_image *image;
	struct sf_probes *probes;
	const struct sf_symbol *function;
	const struct sf_arch *arch;
	struct sf_probe_config *start;
	const struct sf_probe_config *end;
	SF_VEC(struct part) parts;
	SF_VEC(struct sf_insn) insns; /* of the part in hand */
	size_t jumps_away;
	size_t unseen;
};

static bool is_within(const struct sf_symbol *symbol, u64 address)
{
	return address >= symbol->start && address < symbol->end;
}

/* Returns whether there is a function at @address whose ends can be probed. */
static bool follow(struct walk *walk, u64 address, bool from_own)
{
	const struct sf_symbol *symbol =
		sf_symtab_at(walk->image->symtab, &walk->image->session, address);

	if (!symbol || symbol->plt || !symbol->sized || symbol->type != STT_FUNC)
		return false;
	sf_vec_for_each(part, &walk->parts)
		if (part->symbol->start == symbol->start)
			return true;
	*sf_vec_add(&walk->parts) =
		(struct part){ symbol, from_own && strstr(symbol->text, ".cold") };
	return true;
}

/* A probe in the middle of an instruction, or on data, would damage the program. */
static bool decode(struct walk *walk, const struct sf_symbol *symbol)
{
	u64 at = symbol->start;

	walk->insns.count = 0;
	while (at < symbol->end) {
		struct sf_insn *insn = sf_vec_add(&walk->insns);

		if (!sf_insn_decode(walk->image, at, insn))
			return false;
		at += insn->size;
	}
	sf_vec_for_each(insn, &walk->insns) {
		size_t i = sf_search_first(j, walk->insns.count,
					   walk->insns.at[j].address > insn->target);

		/* glibc jumps over a lock prefix when it has one thread. */
		if (is_within(symbol, insn->target) &&
		    insn->target - walk->insns.at[i - 1].address > walk->insns.at[i - 1].is_refused)
			return false;
	}
	return at == symbol->end;
}

static const struct sf_rule *rule_at(const struct walk *walk, const struct sf_insn *insn)
{
	return sf_dso_rule(&walk->image->dsos, walk->image->dso, insn->address, walk->arch);
}

/* A jump from within a frame goes to a case of a switch, or to the function's cold part. */
static bool has_frame(const struct walk *walk, const struct sf_insn *insn)
{
	const struct sf_rule *rule = rule_at(walk, insn), *entry = walk->arch->at_entry;

	return rule->known && (rule->cfa.ops || rule->cfa_reg != entry->cfa_reg ||
			       rule->cfa.offset != entry->cfa.offset);
}

static bool may_read_return_address(const struct walk *walk, const struct sf_insn *insn)
{
	const struct sf_rule *rule = rule_at(walk, insn);

	return !rule->known || rule->cfa.ops ||
	       (insn->base == rule->cfa_reg &&
		insn->displacement == rule->cfa.offset - (s64)sizeof(u64));
}

static void add_end(struct walk *walk, struct part part, const struct sf_insn *insn)
{
	struct sf_probe_config *config;

	if (insn->is_refused) {
		walk->unseen++;
		return;
	}
	config = &sf_image_probe(walk->image, walk->probes, insn->address)->config;
	config->ends = config->of_call = true;
	config->jumps_away = insn->flow != SF_FLOW_RETURN;
	config->in_function |= part.is_own && !config->jumps_away;
	config->retval = config->jumps_away ? (struct sf_fetch){ 0 } : walk->end->retval;
	walk->jumps_away += config->jumps_away && !insn->via.from;
	if (!insn->via.from)
		return;
	config->target = insn->via;
	config->before = insn->address - part.symbol->start;
	config->after = part.symbol->end - insn->address;
}

static void visit(struct walk *walk, struct part part, const struct sf_insn *insn)
{
	bool jumps = insn->flow == SF_FLOW_JUMP || insn->flow == SF_FLOW_BRANCH;
	/* A landing pad takes four bytes, and the probe follows it. */
	bool to_start = insn->target - walk->function->start <= sizeof(u32);

	walk->start->loops |= jumps && to_start;
	/* The kernel gives up on return probes that nest deeply, and says so in its log. */
	if (to_start || (insn->base >= 0 && may_read_return_address(walk, insn)))
		walk->probes->may_return = false;
	if (jumps &&
	    (is_within(part.symbol, insn->target) || follow(walk, insn->target, part.is_own)))
		return;
	if (insn->flow == SF_FLOW_BRANCH)
		walk->unseen += !has_frame(walk, insn);
	else if (insn->flow == SF_FLOW_RETURN ||
		 ((jumps || insn->flow == SF_FLOW_INDIRECT) && !has_frame(walk, insn)))
		add_end(walk, part, insn);
}

static int walk_part(struct walk *walk, struct part part, struct sf_error *err)
{
	sf_cleanup(free) char *cold = sf_format("%s.cold", part.symbol->text);

	if (!part.symbol->sized || !decode(walk, part.symbol))
		return sf_fail(
			err, -EOPNOTSUPP,
			"cannot tell where the instructions of %s are, so its ends cannot be probed safely; use a caller, or a span between two probes",
			part.symbol->text);
	/* Only the unwinder may lead there. */
	follow(walk, sf_symtab_address_of(walk->image->symtab, cold), part.is_own);
	sf_vec_for_each(insn, &walk->insns)
		visit(walk, part, insn);
	if (walk->probes->all.count > MAX_PROBES)
		return sf_fail(
			err, -E2BIG,
			"%s can end in more than %d places; use a caller, or a span between two probes",
			walk->function->text, MAX_PROBES);
	return 0;
}

int sf_function_ends(struct sf_probes *probes, struct sf_image *image,
		     const struct sf_symbol *function, struct sf_probe_config *start,
		     const struct sf_probe_config *end, struct sf_error *err)
{
	struct walk walk = {
		image,	  probes,
		function, sf_arch_find(SF_ON_ARM64 ? "aarch64" : "x86_64", PERF_SAMPLE_REGS_ABI_64),
		start,	  end
	};
	size_t before = probes->all.count;
	int ret = 0;

	*sf_vec_add(&walk.parts) = (struct part){ function, true };
	for (size_t i = 0; !ret && i < walk.parts.count; i++)
		ret = walk_part(&walk, walk.parts.at[i], err);
	free(walk.parts.at);
	free(walk.insns.at);
	if (ret)
		return ret;
	if (probes->all.count == before)
		sf_note("%s never returns, so each of its spans will be cut or lost",
			function->text);
	if (walk.jumps_away)
		sf_note("%s can end in a jump to other code; its span then ends at the jump, and is cut",
			function->text);
	if (walk.unseen)
		sf_warn("%s can end at %zu places that cannot be probed; the spans that do are lost",
			function->text, walk.unseen);
	/* The result must not depend on which kind of probe is used. */
	sf_vec_for_each(probe, &probes->all)
		probes->may_return &=
			!probe->config.jumps_away && !walk.unseen && probes->all.count > before;
	return 0;
}
