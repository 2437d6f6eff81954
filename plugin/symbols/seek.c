// SPDX-License-Identifier: LGPL-2.1
#include "symbols/seek.h"

#include "symbols/debug-info.h"
#include "symbols/kallsyms.h"
#include "symbols/lines.h"
#include "symbols/state.h"

struct inline_search {
	struct sf_inline_visitor visitor;
	struct sf_function_seeker *seeker;
};

void sf_machine_set_seeker(struct sf_machine *machine, struct sf_function_seeker *seeker)
{
	machine->dsos.seeker = seeker;
}

static void offer_symbols(struct sf_dsos *dsos, const struct sf_symtab *table)
{
	sf_vec_for_each(symbol, &table->symbols) {
		const char *name = symbol->text;

		if (sf_is_ocaml(name))
			dsos->seeker->offer(dsos->seeker, name, strlen(name));
		if (sf_is_mangled(name) || sf_is_ocaml(name))
			name = sf_demangle(dsos->session, name)->text;
		if (!symbol->plt)
			dsos->seeker->offer(dsos->seeker, name, strlen(name));
	}
}

void sf_dso_seek(struct sf_dsos *dsos, struct sf_dso *dso)
{
	/* Only the vdso needs a real mapping to be found, and then only for its word size. */
	const struct sf_mapping mapping = { .start = UINTPTR_MAX, .dso = dso };
	/* A file that has had no samples is not worth a download. */
	struct sf_debuginfod *debuginfod = sf_take(dsos->debuginfod);

	if (dsos->seeker && dso->has_code && !dsos->seeker->is_done(dsos->seeker) &&
	    sf_dso_open(dsos, &mapping, 0))
		offer_symbols(dsos, sf_dso_symtab(dsos, dso));
	dsos->debuginfod = debuginfod;
}

static void offer_kernel_symbol(void *context, const struct sf_ksym *symbol, u64 end)
{
	struct sf_function_seeker *seeker = context;

	if (symbol->type)
		seeker->offer(seeker, symbol->name, symbol->len);
}

static u64 offer_inlined(struct sf_inline_visitor *visitor, const struct sf_name *function)
{
	struct sf_function_seeker *seeker =
		container_of(visitor, struct inline_search, visitor)->seeker;

	seeker->offer(seeker, function->text, function->len);
	return 0;
}

void sf_machine_seek(struct sf_machine *machine)
{
	struct sf_dsos *dsos = &machine->dsos;
	struct sf_function_seeker *seeker = dsos->seeker;
	struct inline_search search = { { offer_inlined }, seeker };
	u64 deadline;

	sf_map_for_each(slot, &dsos->all)
		sf_dso_seek(dsos, slot->value);
	if (!seeker->is_done(seeker) && sf_kernel_kallsyms(&machine->kernel))
		sf_kallsyms_for_each(machine->kernel.kallsyms, offer_kernel_symbol, seeker);
	offer_symbols(dsos, &machine->kernel.symtab);
	deadline = sf_now() + NSEC_PER_SEC;
	sf_map_for_each(slot, &dsos->all) {
		struct sf_dso *dso = slot->value;
		size_t next = 0;

		if (dso->binary && sf_now() < deadline && !seeker->is_done(seeker) &&
		    sf_dso_source(dsos, dso))
			sf_lines_visit_inlines(sf_dso_source(dsos, dso), &next, deadline,
					       &search.visitor);
	}
}
