// SPDX-License-Identifier: LGPL-2.1
#include "pt/address-filter.h"

#include <ctype.h>

#include "host/kallsyms.h"
#include "symbols/symtab.h"

#define BLANKS	   " \t\n"
#define SEPARATORS BLANKS ","
#define SYNTAX	   "filter|tracestop START [/ END] [@ FILE]"
#define ANY	   (-1)
#define GLOBAL	   0

/* One end of a range: a number, or a symbol and which of those with its name. */
struct bound {
	char *name;
	long which; /* ANY, GLOBAL, or counted from 1 */
};

struct range {
	u64 start;
	u64 end;
	bool global;
};

struct ranges {
	SF_VEC(struct range) list;
};

struct request {
	char *action;
	struct bound first;
	struct bound last;
	char *path; /* NULL for the kernel */
	struct sf_binary *binary;
	struct sf_symtab symtab;
};

bool sf_address_filter_is_one(const char *text)
{
	static const char *const actions[] = { "filter", "tracestop", "start", "stop" };

	text += strspn(text, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (strcspn(text, BLANKS) == strlen(actions[i]) &&
		    !strncmp(text, actions[i], strlen(actions[i])))
			return true;
	return false;
}

static char *take_word(const char **at, const char *stops)
{
	const char *word = *at + strspn(*at, BLANKS);
	size_t len = strcspn(word, stops);

	*at = word + len;
	return len ? sf_strndup(word, len) : NULL;
}

static bool take_mark(const char **at, char mark)
{
	const char *next = *at + strspn(*at, BLANKS);

	if (*next == mark)
		*at = next + 1;
	return *next == mark;
}

static bool take_bound(const char **at, struct bound *bound)
{
	sf_cleanup(free) char *which = NULL;
	char *end;

	*bound = (struct bound){ take_word(at, SEPARATORS "/@#"), ANY };
	if (!bound->name || !take_mark(at, '#'))
		return bound->name;
	which = take_word(at, SEPARATORS "/@");
	if (!which)
		return false;
	bound->which = strtol(which, &end, 10);
	return !strcasecmp(which, "g") || (!*end && bound->which >= 0);
}

static int parse_request(const char **at, struct request *request, struct sf_error *err)
{
	const char *text = *at;
	bool good = sf_address_filter_is_one(text);

	request->action = take_word(at, BLANKS);
	good = good && take_bound(at, &request->first);
	if (good && take_mark(at, '/'))
		good = take_bound(at, &request->last);
	if (good && take_mark(at, '@')) {
		request->path = take_word(at, SEPARATORS);
		good = request->path;
	}
	if (!good)
		return sf_fail_usage(err,
				     "'%s' is no address filter; one reads " SYNTAX
				     ", and an expression needs a --filter of its own",
				     text);
	if (request->action[0] == 's')
		return sf_fail_usage(err, "Intel PT cannot %s at an address; it takes " SYNTAX,
				     request->action);
	return 0;
}

/* The kernel wants a file's code by its offset. */
static bool to_file_offset(const struct sf_binary *binary, struct range *range)
{
	sf_vec_for_each(segment, &binary->segments) {
		if (!(segment->p_flags & PF_X) ||
		    range->start - segment->p_vaddr >= segment->p_filesz)
			continue;
		range->start += segment->p_offset - segment->p_vaddr;
		range->end += segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}

static void find_in_file(const struct request *request, const char *name, struct ranges *found)
{
	if (!strcmp(name, "*")) {
		struct range all = { ~0ULL, 0, true };

		sf_vec_for_each(segment, &request->binary->segments) {
			if (!(segment->p_flags & PF_X))
				continue;
			all.start = sf_min(all.start, (u64)segment->p_offset);
			all.end = sf_max(all.end, (u64)(segment->p_offset + segment->p_filesz));
		}
		if (all.end)
			*sf_vec_add(&found->list) = all;
		return;
	}
	sf_vec_for_each(symbol, &request->symtab.symbols) {
		struct range range = { symbol->start, symbol->end, symbol->binding != STB_LOCAL };

		if (!symbol->plt && !strcmp(symbol->text, name) &&
		    to_file_offset(request->binary, &range))
			*sf_vec_add(&found->list) = range;
	}
}

/* A function of the kernel ends where the next one starts. */
static int find_in_kernel(const char *name, struct ranges *found, struct sf_error *err)
{
	sf_cleanup(fclose) FILE *file = fopen(SF_PROC_KALLSYMS, "re");
	bool all = !strcmp(name, "*");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;
	u64 highest = 0;

	for (int pass = 0; file && pass < 2; pass++, rewind(file)) {
		while (sf_ksym_read(file, text, &symbol)) {
			if (tolower(symbol.type) != 't' && tolower(symbol.type) != 'w')
				continue;
			highest = sf_max(highest, symbol.addr);
			if (!pass && sf_ksym_is(&symbol, all ? "_stext" : name))
				*sf_vec_add(&found->list) =
					(struct range){ symbol.addr, ~0ULL, isupper(symbol.type) };
			sf_vec_for_each(range, &found->list)
				if (pass && symbol.addr > range->start &&
				    (!all || sf_ksym_is(&symbol, "_etext")))
					range->end = sf_min(range->end, symbol.addr);
		}
	}
	if (!highest)
		return sf_fail(
			err, -EACCES,
			"the kernel hides its addresses, so '%s' cannot be looked up; use sudo, or add @ FILE for a program's function",
			name);
	return 0;
}

static int choose(const struct request *request, const struct bound *bound,
		  const struct ranges *found, struct range *range, struct sf_error *err)
{
	const char *where = request->path ?: "the kernel";

	if (bound->which == ANY && found->list.count > 1)
		return sf_fail_usage(
			err,
			"%s has %zu functions called '%s'; choose one with '%s #1' and so on, or the global one with #g",
			where, found->list.count, bound->name, bound->name);
	sf_vec_for_each(candidate, &found->list) {
		*range = *candidate;
		if (bound->which == ANY || bound->which == candidate - found->list.at + 1 ||
		    (bound->which == GLOBAL && candidate->global))
			return 0;
	}
	if (found->list.count)
		return sf_fail_usage(
			err,
			"%s has no function '%s' that its # stands for; it has %zu of that name",
			where, bound->name, found->list.count);
	return sf_fail_usage(err, "%s has no function '%s'%s", where, bound->name,
			     request->path ? "; nm lists its names, which C++ mangles" :
					     "; for a program's, add @ FILE");
}

/* A number gives an empty range. */
static int look_up(const struct request *request, const struct bound *bound, struct range *range,
		   struct sf_error *err)
{
	struct ranges found = { 0 };
	char *end;
	int ret = 0;

	if (isdigit((unsigned char)bound->name[0])) {
		errno = 0;
		range->start = range->end = strtoull(bound->name, &end, 0);
		return *end || errno ?
			       sf_fail_usage(err, "'%s' in an address filter is no 64-bit number",
					     bound->name) :
			       0;
	}
	if (request->binary)
		find_in_file(request, bound->name, &found);
	else
		ret = find_in_kernel(bound->name, &found, err);
	ret = ret ?: choose(request, bound, &found, range, err);
	free(found.list.at);
	return ret;
}

static int open_file(struct request *request, struct sf_error *err)
{
	char *path = realpath(request->path, NULL);

	if (!path)
		return sf_fail_usage(err, "cannot find %s, which an address filter names: %s",
				     request->path, strerror(errno));
	free(request->path);
	request->path = path;
	if (strpbrk(path, SEPARATORS))
		return sf_fail_usage(
			err,
			"the kernel takes no space or comma in the path of an address filter; move or hard-link %s elsewhere",
			path);
	request->binary = sf_binary_open("%s", path);
	if (!request->binary)
		return sf_fail_usage(err, "%s, which an address filter names, is no ELF file",
				     path);
	sf_symtab_load(&request->symtab, request->binary, NULL);
	return 0;
}

static int add_request(struct sf_address_filter *filter, struct request *request,
		       struct sf_error *err)
{
	struct range range = { 0 }, last = { 0 };
	char *before = filter->text;
	int ret = request->path ? open_file(request, err) : 0;

	ret = ret ?: look_up(request, &request->first, &range, err);
	if (!ret && request->last.name) {
		ret = look_up(request, &request->last, &last, err);
		range.end = isdigit((unsigned char)request->last.name[0]) ? range.start + last.end :
									    last.end;
	}
	if (ret)
		return ret;
	if (range.end <= range.start || range.end == ~0ULL)
		return sf_fail_usage(
			err,
			"the address range that starts at '%s' is empty; end it with / and a size or a later function",
			request->first.name);
	filter->text =
		sf_format("%s%s%s 0x%llx/0x%llx%s%s", before ?: "", before ? "," : "",
			  request->action[0] == 'f' ? "filter" : "stop", range.start,
			  range.end - range.start, request->path ? "@" : "", request->path ?: "");
	free(before);
	filter->ranges++;
	filter->in_file |= request->path != NULL;
	return 0;
}

int sf_address_filter_add(struct sf_address_filter *filter, const char *text, struct sf_error *err)
{
	int ret = 0;

	while (!ret && *(text += strspn(text, SEPARATORS))) {
		struct request request = { 0 };

		ret = parse_request(&text, &request, err) ?: add_request(filter, &request, err);
		sf_symtab_release(&request.symtab);
		sf_binary_free(request.binary);
		free(request.action);
		free(request.first.name);
		free(request.last.name);
		free(request.path);
	}
	return ret;
}
