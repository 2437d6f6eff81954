// SPDX-License-Identifier: LGPL-2.1
#include "pipeline/unnamed.h"

#include "base/error.h"

#define MOST_PERCENT 5

#define JAVA   "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define NODE   "--perf-prof"
#define PYTHON "-X perf"
#define DOTNET "DOTNET_PerfMapEnabled=1"

static const struct runtime {
	const char *process; /* how its name starts */
	const char *remedy;
} runtimes[] = {
	{ "java", "run Java with " JAVA ", or run jcmd PID Compiler.perfmap while you record" },
	{ "node", "run Node with " NODE },
	{ "python", "run Python with " PYTHON },
	{ "dotnet", "run .NET with " DOTNET },
	{ "", "run Java with " JAVA ", Node with " NODE ", Python with " PYTHON
	      ", or .NET with " DOTNET },
};

struct cause {
	const struct sf_name *dso;
	const struct runtime *runtime; /* for generated code; else NULL */
	bool kernel;
	bool found; /* the file was there to be read */
	u64 samples;
};

static bool is_generated(const struct sf_frame *frame)
{
	static const char *const prefixes[] = { "//anon", "[anon", "[heap]",
						"/memfd:", "/dev/zero" };

	for (size_t i = 0; frame->dso && !frame->label && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(frame->dso->text, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static const struct runtime *runtime_of(const struct sf_values *v)
{
	const char *name = v->has & SF_HAS_PROCESS ? v->process : v->comm;
	const struct runtime *runtime = runtimes;

	while (strncmp(name, runtime->process, strlen(runtime->process)) != 0)
		runtime++;
	return runtime;
}

void sf_unnamed_add(struct sf_unnamed *unnamed, const struct sf_record *record)
{
	const struct sf_frame *frame = record->frame;
	const struct runtime *runtime = is_generated(frame) ? runtime_of(&record->v) : NULL;
	u64 key = frame->kernel ? 1 : runtime ? (uintptr_t)runtime : (uintptr_t)frame->dso;
	struct cause *cause = sf_map_get(&unnamed->causes, key);

	if (!cause) {
		cause = sf_new(struct cause);
		*cause = (struct cause){ frame->dso, runtime, frame->kernel };
		sf_map_add(&unnamed->causes, key, cause);
	}
	cause->found |= frame->label != NULL;
	cause->samples++;
}

static char *describe(const struct cause *cause)
{
	if (cause->kernel)
		return sf_strdup(
			"the kernel, whose symbols could not be read; record as root, or give --symfs a directory with the vmlinux of a perf.data");
	if (cause->runtime)
		return sf_format("generated code; %s", cause->runtime->remedy);
	if (!cause->dso)
		return sf_strdup("no known mapping; raise -m if records were lost");
	return sf_format(
		"%s, which is %s; install its debug package (NAME-dbgsym or NAME-debuginfo) or set DEBUGINFOD_URLS, before you record or import",
		cause->dso->text, cause->found ? "stripped" : "stripped or was not found");
}

void sf_unnamed_explain(const struct sf_unnamed *unnamed, bool named_late)
{
	const struct cause *largest = NULL;
	sf_cleanup(free) char *text = NULL;
	u64 count = 0;

	sf_map_for_each(slot, &unnamed->causes) {
		const struct cause *cause = slot->value;

		if (cause->runtime && named_late)
			continue;
		count += cause->samples;
		if (!largest || cause->samples > largest->samples)
			largest = cause;
	}
	if (!largest || count * 100 <= unnamed->samples * MOST_PERCENT)
		return;
	text = describe(largest);
	sf_note("%.0f%% of the samples have no function name; %.0f%% are in %s",
		100.0 * (double)count / (double)unnamed->samples,
		100.0 * (double)largest->samples / (double)unnamed->samples, text);
}

void sf_unnamed_release(struct sf_unnamed *unnamed)
{
	sf_map_release(&unnamed->causes, free);
}
