// SPDX-License-Identifier: LGPL-2.1
#include "base/screen.h"
#include "base/signals.h"
#include "cmd/display.h"
#include "cmd/record-options.h"
#include "cmd/verbs.h"
#include "cmd/worker.h"
#include "files/tracedat/tracedat.h"

/* A dry run shows what a user with every privilege would get. */
static int dry_run(const struct sf_record_options *options, struct sf_host *host,
		   struct sf_error *err)
{
	struct sf_plan plan;
	struct sf_out out;
	int ret;

	if (!host->bpf)
		sf_note("this is the plan with privilege; 'trace-cmd sample-filter list features' shows what you lack");
	if (!host->perf)
		host->weight_struct = host->page_sizes = true;
	host->perf = host->kernel_mode = host->cpu_wide = host->bpf = true;
	host->lockable = UINT64_MAX;
	ret = sf_plan_make(&plan, options, host, err);
	if (!ret) {
		sf_out_init(&out, STDOUT_FILENO);
		sf_plan_print(&plan, &out);
		ret = sf_out_finish(&out, "the plan", err);
	}
	sf_plan_release(&plan);
	return ret;
}

static void note_limits(const struct sf_plan *plan)
{
	sf_cleanup(free) char *how = sf_host_how_to_perf(plan->host, 1);
	bool user_space = false, user_mode = false;

	sf_vec_for_each(event, &plan->events) {
		user_space |=
			event->bound && sf_plan_kernel_fields(event->spec) && !plan->host->bpf;
		user_mode |= event != sf_plan_side_band(plan) && event->attr.exclude_kernel &&
			     !event->spec->attr.exclude_kernel;
	}
	sf_vec_for_each(event, &plan->events)
		if (event->probes && event->probes->in_library && event->follows &&
		    sf_plan_probes_everywhere(plan, event))
			sf_note("%s slows every process that uses the library, since it must follow new ones; -i confines it to the target",
				event->spec->name);
	if (user_space)
		sf_note("the filter runs in user space, with the same result at a higher cost; to run it in the kernel, %s",
			sf_host_how_to_bpf());
	if (user_mode)
		sf_note("only user mode is sampled: %s", how);
}

/*
 * These are verbs of perf or trace-cmd, and programs too. After "--", the user means the program.
 */
static void note_guessed_verb(const struct sf_record_options *options)
{
	static const char *const verbs[] = { "top",   "stat",  "diff", "split",	 "convert",
					     "reset", "clear", "dump", "restore" };

	if (!options->command || !strcmp(options->command[-1], "--"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(options->command[0], verbs[i]))
			sf_note("'%s' is not a verb here, so the program %s is being recorded; --help lists the verbs",
				verbs[i], verbs[i]);
}

/* Quoted so that a shell would read it back the same. */
static char *command_line(int argc, char **argv)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, "trace-cmd sample-filter");
	for (int i = 0; i < argc; i++) {
		const char *quote = *argv[i] && !argv[i][strspn(argv[i], plain)] ? "" : "'";

		sf_out_printf(&out, " %s", quote);
		for (const char *at = argv[i]; *at; at++)
			sf_out_bytes(&out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
		sf_out_str(&out, quote);
	}
	return sf_out_take(&out);
}

static int prepare_output(struct sf_outfile *output, const struct sf_record_options *options,
			  struct sf_error *err)
{
	int ret = sf_tracedat_prepare(output, options->output, err);
	bool takes_stdout = !ret && sf_outfile_mixes_with(output, STDOUT_FILENO);

	if (takes_stdout && options->view)
		return sf_fail_usage(
			err,
			"standard output cannot take both the trace.dat and %s; name a file with -o",
			options->view == SF_VIEW_STREAM ? "--stream" : "--live");
	if (!ret && output->in_place && (options->switches || options->trigger_count > 1))
		return sf_fail_usage(
			err, "%s writes several files, and %s takes one; name a file with -o",
			options->switches ? "--switch-output" : "--trigger-count", output->label);
	return ret;
}

static int run_recorder(struct sf_plan *plan, struct sf_command *command, struct sf_outfile *output,
			struct sf_error *err)
{
	struct sf_worker *worker = NULL;
	struct sf_recorder recorder;
	int ret = sf_recorder_open(&recorder, plan, command, output, err) ?:
			  sf_worker_new(&worker, &recorder, err);

	if (!ret) {
		note_limits(plan);
		ret = sf_recorder_run(&recorder, sf_worker_consumer(worker), err);
	}
	if (ret >= 0)
		ret = sf_worker_check_display(worker, err) ?: ret;
	sf_command_release(command);
	sf_worker_free(worker);
	sf_recorder_release(&recorder);
	return ret;
}

static int record(struct sf_plan *plan, struct sf_error *err)
{
	const struct sf_record_options *options = plan->options;
	sf_cleanup(sf_outfile_release) struct sf_outfile output = { 0 };
	struct sf_command command = { 0 };
	int ret = options->output ? prepare_output(&output, options, err) : 0;

	if (!ret && sf_display_takes_screen(options))
		ret = sf_screen_open(err);
	if (!ret && options->command)
		ret = sf_command_fork(
			&command, options->command,
			options->view || sf_outfile_mixes_with(&output, STDOUT_FILENO), err);
	if (!ret) {
		note_guessed_verb(options);
		ret = run_recorder(plan, &command, options->output ? &output : NULL, err);
	}
	sf_screen_close();
	return ret;
}

static int run(int argc, char **argv, struct sf_error *err)
{
	struct sf_record_options options = { 0 };
	struct sf_plan plan = { 0 };
	struct sf_host host;
	int ret = sf_record_options_parse(&options, argc, argv, err);
	bool dry = options.dry_run;

	/* Neither a limit on file size nor a closed standard error is a reason to die. */
	sf_signal_survive(SIGXFSZ);
	sf_signal_survive(SIGPIPE);
	if (!ret) {
		sf_host_probe(&host);
		options.nr_threads = sf_target_count_threads(&options);
		ret = dry ? dry_run(&options, &host, err) :
			    sf_plan_make(&plan, &options, &host, err);
	}
	if (!ret && !dry) {
		plan.session.origin.cmdline = command_line(argc, argv);
		ret = record(&plan, err);
	}
	sf_plan_release(&plan);
	sf_record_options_release(&options);
	return ret;
}

const struct sf_verb sf_verb_record = {
	.name = "record",
	.summary = "sample events, filter them in the kernel, and write a trace.dat",
	.run = run,
};
