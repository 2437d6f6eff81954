// SPDX-License-Identifier: LGPL-2.1
/* Prints what each argument parses to, one JSON object an event, for test_events.py. */
#include "base/out.h"
#include "event/event.h"

static void put_text(struct sf_out *out, const char *key, const char *text)
{
	if (!text)
		return;
	sf_out_printf(out, ", \"%s\": ", key);
	sf_out_json_str(out, text);
}

#define put(out, from, member) sf_out_printf(out, ", \"" #member "\": %llu", (u64)(from)->member)

static void put_attr(struct sf_out *out, const struct perf_event_attr *attr)
{
	sf_out_printf(out, ", \"attr\": {\"type\": %u", attr->type);
	put(out, attr, config);
	put(out, attr, config1);
	put(out, attr, config2);
	put(out, attr, bp_type);
	put(out, attr, sample_period);
	put(out, attr, freq);
	put(out, attr, sample_type);
	put(out, attr, precise_ip);
	put(out, attr, pinned);
	put(out, attr, exclusive);
	put(out, attr, exclude_user);
	put(out, attr, exclude_kernel);
	put(out, attr, exclude_hv);
	put(out, attr, exclude_idle);
	put(out, attr, exclude_host);
	put(out, attr, exclude_guest);
	sf_out_char(out, '}');
}

static void put_spec(struct sf_out *out, const struct sf_event_spec *spec)
{
	sf_cleanup(free) char *cpus = spec->has_cpus ? sf_cpus_format(&spec->cpus) : NULL;

	sf_out_printf(out, "{\"raw\": %d", spec->raw);
	put_text(out, "name", spec->name);
	put_text(out, "implied_filter", spec->implied_filter);
	put_text(out, "unit", spec->unit);
	put_text(out, "cpus", cpus);
	put(out, spec, precise_max);
	put(out, spec, explicit_mode);
	put(out, spec, counts_only);
	put(out, spec, group_member);
	put(out, spec, cpu_wide_only);
	put(out, spec, call_graph);
	put(out, spec, stack_size);
	put_attr(out, &spec->attr);
	sf_out_str(out, "}\n");
}

int main(int argc, char **argv)
{
	struct sf_event_specs specs = { 0 };
	struct sf_error err = { 0 };
	struct sf_out out;
	int ret = 0;

	for (int i = 1; !ret && i < argc; i++)
		ret = sf_event_parse(&specs, argv[i], &err);
	sf_out_init(&out, STDOUT_FILENO);
	sf_vec_for_each(spec, &specs)
		put_spec(&out, spec);
	sf_event_specs_release(&specs);
	if (sf_out_finish(&out, "standard output", &err) || ret)
		return sf_error_report(&err);
	return 0;
}
