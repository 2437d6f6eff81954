// SPDX-License-Identifier: LGPL-2.1
/* Probes on the kernel's functions, and tracepoints as the ends of spans. */
#include <event-parse.h>

#include "host/kallsyms.h"
#include "probe/internal.h"

static int fail_unknown(const struct sf_catalog *all, const char *function, struct sf_error *err)
{
	const char *nearest = sf_catalog_nearest(all, function);

	sf_vec_for_each(entry, all)
		if (sf_after(sf_after(entry->name, function) ?: "", ".") &&
		    !strstr(entry->name, ".cold"))
			nearest = entry->name;
	if (nearest)
		return sf_fail_usage(err, "the kernel has no function '%s'; did you mean %s?",
				     function, nearest);
	return sf_fail_usage(
		err,
		"the kernel has no function '%s'; it may have been inlined, or be in a module that is not loaded; see " SF_PROC_KALLSYMS,
		function);
}

static int check_function(const char *function, struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog all = { 0 };
	sf_cleanup(fclose) FILE *list = fopen(SF_PROC_KALLSYMS, "re");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;

	while (sf_ksym_read(list, text, &symbol)) {
		if (!symbol.type || !strchr("tTwW", symbol.type))
			continue;
		if (sf_ksym_is(&symbol, function))
			return 0;
		sf_catalog_add(&all, sf_strndup(symbol.name, symbol.len), "", NULL);
	}
	return fail_unknown(&all, function, err);
}

int sf_kernel_probe(struct sf_probes *probes, const char *function, struct sf_error *err)
{
	struct sf_probe *probe;
	int ret = check_function(function, err);

	if (ret)
		return ret;
	probe = sf_vec_add(&probes->all);
	*probe = (struct sf_probe){ SF_PROBE_KERNEL, sf_strdup(function) };
	sf_registers_of_call(&probe->config, false);
	probe->config.retval = (struct sf_fetch){ 0 };
	sf_types_of_kernel_function(function, &probe->config);
	return 0;
}

/* Its numbers are the arguments, in their order, but for a "ret". */
static void read_fields(const struct sf_event *event, struct sf_probe_config *config)
{
	size_t count = 0;

	for (struct tep_format_field *at = event->tracepoint->format.fields; at; at = at->next) {
		struct sf_fetch fetch = { .base = at->offset,
					  .from = SF_FETCH_CONTEXT,
					  .size = at->size,
					  .is_signed = !!(at->flags & TEP_FIELD_IS_SIGNED) };

		if (at->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || at->size < 1 ||
		    at->size > (int)sizeof(u64) || !strcmp(at->name, "__syscall_nr"))
			continue;
		if (!strcmp(at->name, "ret"))
			config->retval = fetch;
		else if (count < SF_MAX_ARGS)
			config->args[count++] = fetch;
	}
}

int sf_tracepoint_probe(struct sf_probes *probes, const char *name, struct sf_error *err)
{
	struct sf_event_specs specs = { 0 };
	struct sf_session session = { .origin.long_size = sizeof(long) };
	struct sf_event *event;
	int ret = sf_event_parse(&specs, name, err);

	if (!ret && (specs.count != 1 || specs.at->class != SF_CLASS_TRACEPOINT))
		ret = sf_fail_usage(
			err,
			"'%s' is not one probe or one tracepoint; write uprobe:, usdt:, kprobe: or SYSTEM:EVENT",
			name);
	ret = ret ?: sf_event_describe(specs.at, &session, &event, err);
	if (!ret) {
		struct sf_probe *probe = sf_vec_add(&probes->all);

		*probe = (struct sf_probe){ SF_PROBE_TRACEPOINT, sf_strdup(name),
					    .offset = specs.at->attr.config };
		read_fields(event, &probe->config);
	}
	sf_session_release(&session);
	sf_event_specs_release(&specs);
	return ret;
}
