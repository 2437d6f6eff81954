// SPDX-License-Identifier: LGPL-2.1
/* From a function's name to the probes on its start. */
#include "filter/forms.h"
#include "probe/internal.h"

/* Go's check of its stack, which compares with the goroutine in r14, is no longer than this. */
#define GO_CHECK_INSNS 6
#define GO_GOROUTINE   14

struct symbols {
	const struct sf_symbol **at;
	size_t count;
	size_t room;
};

static bool is_function(const struct sf_symbol *symbol)
{
	return !symbol->plt && (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC);
}

/* The compiler has split these off, and a call does not start there. */
static bool is_part(const struct sf_symbol *symbol)
{
	return strstr(symbol->text, ".cold") || strstr(symbol->text, ".part.");
}

static const char *name_of(struct sf_image *image, const struct sf_symbol *symbol)
{
	return sf_is_mangled(symbol->text) ? sf_demangle(&image->session, symbol->text)->text :
					     symbol->text;
}

static bool is_form(void *context, const char *form, size_t len)
{
	return strlen(context) == len && !memcmp(context, form, len);
}

/* With @exact, a name may differ only by its version or by the marks of a compiler's copy. */
static void match(struct symbols *found, struct sf_image *image, const char *name, bool exact)
{
	sf_vec_for_each(symbol, &image->symtab->symbols) {
		const char *text = exact ? symbol->text : name_of(image, symbol),
			   *rest = sf_after(text, name);

		if (!is_function(symbol) || (is_part(symbol) && (!rest || *rest)) ||
		    (exact && (!rest || (*rest && *rest != '.' && *rest != '@'))) ||
		    (found->count && found->at[found->count - 1]->start == symbol->start))
			continue;
		if (sf_function_forms(text, strlen(text), is_form, (void *)name))
			*sf_vec_add(found) = symbol;
	}
}

void sf_functions_list(struct sf_catalog *catalog, struct sf_image *image, const char *prefix)
{
	sf_vec_for_each(symbol, &image->symtab->symbols)
		if (symbol->type == STT_FUNC && !symbol->plt && !is_part(symbol))
			sf_catalog_add(catalog, sf_format("%s%s", prefix, name_of(image, symbol)),
				       "uprobe", NULL);
}

static bool add_form(void *context, const char *form, size_t len)
{
	sf_catalog_add(context, sf_strndup(form, len), "", NULL);
	return false;
}

static int fail_unknown(struct sf_image *image, const char *name, struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog all = { 0 };
	const char *nearest;
	GElf_Shdr header;

	if (sf_image_has_inlined(image, name))
		return sf_fail_usage(
			err,
			"%s was inlined wherever it is called, so %s has no place where a call starts; probe a caller, build it with noinline, or sample with -g --filter 'stack == %s'",
			name, image->path, name);
	sf_vec_for_each(symbol, &image->symtab->symbols)
		if (is_function(symbol) && !is_part(symbol))
			sf_function_forms(name_of(image, symbol), strlen(name_of(image, symbol)),
					  add_form, &all);
	nearest = sf_catalog_nearest(&all, name);
	sf_error_set(err, true, "%s has no function '%s'", image->path, name);
	if (nearest)
		sf_error_set(err, true, "%s; did you mean %s?", err->text, nearest);
	if (!image->dso->debug && !sf_binary_section(image->binary, ".symtab", &header))
		return sf_fail_usage(
			err,
			"%s\nit is stripped, and shows only what it exports; install its debug symbols",
			err->text);
	return sf_fail_usage(err,
			     "%s\n'trace-cmd sample-filter list probes %s' shows its functions",
			     err->text, image->typed);
}

/* Go starts a function anew when it has grown the stack, so the probe goes after that check. */
static u64 after_stack_check(const struct sf_image *image, u64 start)
{
	bool compared = false;
	struct sf_insn insn;
	u64 at = start;

	for (int i = 0; i < GO_CHECK_INSNS && sf_insn_decode(image, at, &insn); i++) {
		at += insn.size;
		compared |= insn.base == GO_GOROUTINE;
		if (compared && insn.flow == SF_FLOW_BRANCH)
			return at;
	}
	return start;
}

/* The kernel has to single-step a landing pad, and can often emulate what follows it. */
static int find_start(const struct sf_image *image, const struct sf_symbol *function, u64 *start,
		      struct sf_error *err)
{
	struct sf_insn insn;

	*start = image->is_go ? after_stack_check(image, function->start) : function->start;
	if (sf_insn_decode(image, *start, &insn) && insn.is_landing)
		*start += insn.size;
	if (function->type == STT_GNU_IFUNC)
		return sf_fail_usage(
			err,
			"%s only picks one of several versions for this CPU; probe that version, whose name a profile shows",
			function->text);
	if (!sf_insn_decode(image, *start, &insn) || insn.is_refused)
		return sf_fail(
			err, -EOPNOTSUPP,
			"%s starts with an instruction that the kernel cannot probe; probe a caller",
			function->text);
	return 0;
}

static void find_values(struct sf_image *image, const struct sf_symbol *function, const char *name,
			struct sf_probe_config *config)
{
	bool is_copy = strstr(function->text, ".isra") || strstr(function->text, ".constprop");

	/* In a copy that the compiler has specialised, the registers hold what it chose. */
	if (is_copy && strcmp(function->text, name) != 0) {
		sf_note("the calls of %s that go to its copy %s have no arguments or return value",
			name, function->text);
		return;
	}
	sf_registers_of_call(config, image->is_go);
	if (!is_copy && !image->is_go && sf_types_of_function(image, function->start, config))
		sf_warn("%s was also inlined, and the probe misses those calls", name);
}

static int add_function(struct sf_probes *probes, struct sf_image *image,
			const struct sf_symbol *function, const char *name, bool span,
			struct sf_error *err)
{
	struct sf_probe_config start = { 0 }, *config;
	struct sf_probe_config end = { .ends = true, .in_user = true, .of_call = true };
	u64 address;
	int ret = find_start(image, function, &address, err);

	if (ret)
		return ret;
	find_values(image, function, name, &start);
	end.retval = start.retval;
	if (span)
		ret = sf_function_ends(probes, image, function, &start, &end, err);
	/* The first instruction may also be an end. */
	config = &sf_image_probe(image, probes, address)->config;
	memcpy(config->args, start.args, sizeof(start.args));
	config->starts = config->of_call = span;
	config->loops = start.loops;
	config->may_unwind = span && sf_image_may_unwind(image);
	return ret;
}

int sf_function_probes(struct sf_probes *probes, struct sf_image *image, const char *name,
		       bool span, struct sf_error *err)
{
	struct symbols found = { 0 };
	int ret = 0;

	match(&found, image, name, true);
	if (!found.count)
		match(&found, image, name, false);
	if (!found.count)
		return fail_unknown(image, name, err);
	probes->may_return = span && found.count == 1;
	sf_vec_for_each(function, &found)
		ret = ret ?: add_function(probes, image, *function, name, span, err);
	probes->may_return = probes->may_return && sf_image_bears_return_probes(image);
	free(found.at);
	return ret;
}
