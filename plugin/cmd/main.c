// SPDX-License-Identifier: LGPL-2.1
/* The entry point of sample-filter.so: picks the verb. */
#include "cmd/verbs.h"
#include "entry.h"

/* export.so holds this verb, so that no other pays for loading the database libraries. */
static const struct sf_verb export_listing = {
	.name = "export",
	.summary = "write a flame graph, a profile or a database",
};

static const struct sf_verb *const verbs[] = {
	&sf_verb_record, &sf_verb_script, &sf_verb_report, &sf_verb_import,
	&export_listing, &sf_verb_check,  &sf_verb_list,   &sf_verb_recover,
};

static void print_usage(FILE *to)
{
	fputs("usage: trace-cmd sample-filter [VERB] [OPTIONS]\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(to, "  %-8s %s\n", verbs[i]->name, verbs[i]->summary);
	fputs("\nThe default verb is record. Each verb takes --help.\n", to);
}

static bool is_any(const char *word, const char *a, const char *b)
{
	return !strcmp(word, a) || !strcmp(word, b);
}

int sf_main(int argc, char **argv)
{
	char **with_verb;
	int status;

	if (!argc || is_any(argv[0], "-h", "--help") || !strcmp(argv[0], "help")) {
		print_usage(argc ? stdout : stderr);
		return argc ? 0 : 2;
	}
	if (is_any(argv[0], "version", "--version")) {
		puts("trace-cmd sample-filter " SF_VERSION);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (verbs[i]->run && !strcmp(argv[0], verbs[i]->name))
			return sf_verb_run(verbs[i], argc, argv);
	with_verb = sf_alloc(argc + 2, sizeof(char *));
	with_verb[0] = (char *)sf_verb_record.name;
	memcpy(with_verb + 1, argv, argc * sizeof(char *));
	status = sf_verb_run(&sf_verb_record, argc + 1, with_verb);
	free(with_verb);
	return status;
}
