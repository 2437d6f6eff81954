// SPDX-License-Identifier: LGPL-2.1
#include "base/options.h"

#include <getopt.h>

#include "base/out.h"

#define MAX_NAME 64

/*
 * What getopt_long() returns for a long option. Those that are ignored share a value, so that it
 * accepts an abbreviation that fits several of them.
 */
enum {
	LONG_IGNORED = 256,
	LONG_ROW, /* plus the row's index */
};

static bool is_option(const struct sf_option *row)
{
	return row->letter || row->name;
}

static bool is_end(const struct sf_option *row)
{
	return !is_option(row) && !row->help;
}

static bool is_ignored(const struct sf_option *row)
{
	return !row->set && !row->clear && !row->bits && !row->text && !row->call;
}

/* Returns the number of columns printed. */
static int print_spelling(const struct sf_option *row)
{
	int len = 0;

	if (row->letter)
		len += printf("-%c%s", row->letter, row->show_both ? ", " : "");
	if (row->name && (!row->letter || row->show_both))
		len += printf("--%s", row->name);
	if (row->arg)
		len += printf("%s%s", len && *row->arg != '=' ? " " : "", row->arg);
	return len;
}

static void print_help(const struct sf_options *options)
{
	int column = 0;

	for (const struct sf_option *row = options->rows; !is_end(row); row++) {
		if (!is_option(row) && !row->arg) {
			puts(row->help);
			continue;
		}
		if (!row->help && !row->joined)
			continue;
		column += printf(column ? ", " : "  ");
		column += print_spelling(row);
		if (row->joined)
			continue;
		if (*row->help)
			printf("%*s", sf_max(2 + options->width - column, 1), "");
		puts(row->help);
		column = 0;
	}
}

static const char *nearest_name(const struct sf_option *row, const char *typed)
{
	SF_VEC(const char *) names = { 0 };
	const char *nearest;

	for (; !is_end(row); row++)
		if (row->name)
			*sf_vec_add(&names) = row->name;
	nearest = sf_nearest_word(typed, names.at, names.count);
	free(names.at);
	return nearest;
}

/*
 * For getopt_long()'s '?'. optopt is 0 if @word is an unknown or ambiguous long option. For a
 * letter that is not the last of its group, @word is the argument before.
 */
static int refuse(const struct sf_options *options, const char *word, struct sf_error *err)
{
	bool is_long = !optopt || optopt >= LONG_IGNORED;
	char name[MAX_NAME] = "";
	const char *nearest;

	if (is_long)
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (const struct sf_option *row = options->perf_only; row && !is_end(row); row++) {
		if (optopt && optopt == row->letter)
			return sf_fail_usage(err, "perf's -%c (--%s) is not supported; %s", optopt,
					     row->name, row->help);
		if (!optopt && !strcmp(name, row->name))
			return sf_fail_usage(err, "perf's --%s is not supported; %s", name,
					     row->help);
	}
	if (optopt == 'h' || !strcmp(word, "--help")) {
		print_help(options);
		return SF_HELP_SHOWN;
	}
	if (!is_long)
		return sf_fail_usage(err, "unknown option -%c; see --help", optopt);
	if (optopt)
		return sf_fail_usage(err, "--%s takes no value; see --help", name);
	nearest = nearest_name(options->rows, name);
	if (nearest)
		return sf_fail_usage(err, "unknown option --%s; did you mean --%s?", name, nearest);
	return sf_fail_usage(err, "unknown option --%s; see --help", name);
}

static int apply(const struct sf_option *row, char **argv, struct sf_error *err)
{
	sf_cleanup(free) char *name =
		row->letter ? sf_format("-%c", row->letter) : sf_format("--%s", row->name);
	struct sf_option_arg arg = { row->preset ?: optarg, name, argv[0], row->to, row->value };

	if (!arg.text && row->fits && argv[optind] && row->fits(argv[optind]))
		arg.text = argv[optind++];
	if (row->set)
		*row->set = true;
	if (row->clear)
		*row->clear = false;
	if (row->bits)
		*row->bits |= row->value;
	if (row->text) {
		if (row->once && *row->text && arg.text && strcmp(*row->text, arg.text) != 0)
			return sf_fail_usage(err, "%s is given twice; %s", name, row->once);
		*row->text = arg.text;
	}
	return row->call ? row->call(&arg, err) : 0;
}

static int take(const struct sf_options *options, int opt, char **argv, struct sf_error *err)
{
	if (opt == LONG_IGNORED)
		return 0;
	if (opt == ':')
		return sf_fail_usage(err, "%s needs a value; see --help", argv[optind - 1]);
	for (const struct sf_option *row = options->rows; !is_end(row); row++)
		if (opt == row->letter || opt == LONG_ROW + (row - options->rows))
			return apply(row, argv, err);
	return refuse(options, argv[optind - 1], err);
}

/* getopt_long()'s string of short options, for the caller to free. */
static char *short_options(const struct sf_options *options)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, options->takes_command ? "+:" : ":");
	for (const struct sf_option *row = options->rows; !is_end(row); row++)
		if (row->letter)
			sf_out_printf(&out, "%c%s%s", row->letter, row->arg ? ":" : "",
				      row->optional ? ":" : "");
	return sf_out_take(&out);
}

/* Likewise its array of long options. */
static struct option *long_options(const struct sf_option *rows)
{
	SF_VEC(struct option) longs = { 0 };

	for (int i = 0; !is_end(&rows[i]); i++) {
		int has_arg = rows[i].optional ? optional_argument : required_argument;

		if (rows[i].name)
			*sf_vec_add(&longs) = (struct option){
				.name = rows[i].name,
				.has_arg = rows[i].arg ? has_arg : no_argument,
				.val = is_ignored(&rows[i]) ? LONG_IGNORED : LONG_ROW + i,
			};
	}
	*sf_vec_add(&longs) = (struct option){ 0 };
	return longs.at;
}

int sf_options_parse(struct sf_options *options, int argc, char **argv, struct sf_error *err)
{
	sf_cleanup(free) char *shorts = short_options(options);
	sf_cleanup(free) struct option *longs = long_options(options->rows);
	int opt, ret = 0;

	optind = 0;
	while (!ret && (opt = getopt_long(argc, argv, shorts, longs, NULL)) != -1)
		ret = take(options, opt, argv, err);
	options->operands = argv + optind;
	return ret;
}
