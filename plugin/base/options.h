/* SPDX-License-Identifier: LGPL-2.1 */
/* A verb's options, as one table that gives both the parser and --help. */
#ifndef SF_BASE_OPTIONS_H
#define SF_BASE_OPTIONS_H

#include "base/error.h"

/* What a row's function is called with. */
struct sf_option_arg {
	const char *text; /* the option's argument, or NULL */
	const char *name; /* for messages: "-c", or "--max-size" if it has no letter */
	const char *verb;
	void *to; /* this and @value are the row's */
	u64 value;
};

typedef int sf_option_fn(const struct sf_option_arg *arg, struct sf_error *err);

/*
 * The rows stand in the order of --help, and a zeroed one ends them. A row with neither @letter
 * nor @name is only printed: with @arg it describes an operand, and without, @help is whole lines.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows give the first four in order */
struct sf_option {
	char letter;
	const char *name;
	const char *arg;  /* the argument's name, or NULL for none; it may start with "=" */
	const char *help; /* NULL hides the row, unless it is @joined */
	bool optional;	  /* the argument may be left out */
	/* If set, an @optional argument may also be the next word, if this accepts that. */
	bool (*fits)(const char *word);
	bool joined;	/* --help has it on one line with the next row */
	bool show_both; /* --help has @name too, and not only @letter */

	/* Each of these that is set takes effect. With none, the option is accepted and ignored. */
	bool *set;
	bool *clear;
	u64 *bits; /* gains @value */
	const char **text;
	sf_option_fn *call;

	void *to;
	u64 value;
	const char *preset; /* stands for the argument of an option that takes none */
	const char *once;   /* refuses a second, different @text, with this advice */
};

struct sf_options {
	const struct sf_option *rows;
	int width;	    /* in --help, of the column of options */
	bool takes_command; /* the first operand ends the options */
	/* Options of perf that are refused, with what to do instead as their help; or NULL. */
	const struct sf_option *perf_only;
	char **operands; /* the result: the rest of argv, up to its NULL */
};

#define SF_HELP_SHOWN (-ECANCELED)

/*
 * argv[0] is the verb. Stops at the first error. For -h and --help, prints the help and returns
 * SF_HELP_SHOWN, leaving @err alone.
 */
int sf_options_parse(struct sf_options *options, int argc, char **argv, struct sf_error *err);

#endif
