// SPDX-License-Identifier: LGPL-2.1
#include "pipeline/functions.h"

#include "base/out.h"
#include "filter/forms.h"

/* Every name that is looked at is compared with so many of those that are missing. */
#define MAX_SUGGESTED 4
#define NEAREST	      3
#define MAX_WARNINGS  10
#define MAX_NEAR_NAME 256

struct sf_named_function {
	const char *name;
	size_t len;
	bool found;
	char *nearest[NEAREST + 1]; /* the best first; the last place is for sorting */
};

static bool is_called(const void *value, const void *wanted)
{
	const struct sf_named_function *a = value, *b = wanted;

	return a->len == b->len && !memcmp(a->name, b->name, a->len);
}

static struct sf_named_function *find(const struct sf_named_functions *functions, const char *name,
				      size_t len)
{
	return sf_map_find(&functions->by_hash, sf_hash_bytes(name, len), is_called,
			   &(struct sf_named_function){ name, len });
}

/* The name's last part, as in "shop::pay", is as good as a misspelling of it. */
static bool ends_with_name(const struct sf_named_function *function, const char *form, size_t len)
{
	return len > function->len && strchr(":.", form[len - function->len - 1]) &&
	       !memcmp(form + len - function->len, function->name, function->len);
}

static void consider(struct sf_named_function *function, const char *form, size_t len)
{
	bool qualified = ends_with_name(function, form, len);
	char text[MAX_NEAR_NAME], **nearest = function->nearest;
	size_t at = 0;

	if (!len || len >= sizeof(text) ||
	    (!qualified && (len > function->len + 3 || len + 3 < function->len)))
		return;
	*(char *)mempcpy(text, form, len) = '\0';
	if (!qualified && !sf_nearest_word(function->name, &(const char *){ text }, 1))
		return;
	for (size_t i = 0; i < NEAREST && nearest[i]; i++) {
		const char *both[] = { nearest[i], text };

		if (!strcmp(nearest[i], text))
			return;
		at += ends_with_name(function, nearest[i], strlen(nearest[i])) ||
		      (!qualified && sf_nearest_word(function->name, both, 2) != text);
	}
	memmove(nearest + at + 1, nearest + at, (NEAREST - at) * sizeof(*nearest));
	nearest[at] = sf_strdup(text);
	free(sf_take(nearest[NEAREST]));
}

static bool take_form(void *context, const char *form, size_t len)
{
	struct sf_named_functions *functions = context;
	struct sf_named_function *function = find(functions, form, len);

	if (function && !function->found) {
		function->found = true;
		functions->missing--;
	}
	for (size_t i = 0; i < functions->all.count && i < MAX_SUGGESTED; i++)
		if (!functions->all.at[i]->found)
			consider(functions->all.at[i], form, len);
	return !functions->missing;
}

static void offer(struct sf_function_seeker *seeker, const char *name, size_t len)
{
	struct sf_named_functions *functions =
		container_of(seeker, struct sf_named_functions, seeker);

	if (functions->missing)
		sf_function_forms(name, len, take_form, functions);
}

/* The session has the name of each function that a frame was in, and of its aliases. */
static bool is_done(struct sf_function_seeker *seeker)
{
	struct sf_named_functions *functions =
		container_of(seeker, struct sf_named_functions, seeker);
	const struct sf_session *session = &functions->source->session;

	while (functions->missing && functions->names_seen < session->names.count) {
		const char *text = session->names.at[functions->names_seen++]->text, *end;

		for (; *text && *text != '/'; text = end + !!*end) {
			end = strchrnul(text, '\n');
			offer(seeker, text, end - text);
		}
	}
	return !functions->missing;
}

static void add_name(void *context, const char *name)
{
	struct sf_named_functions *functions = context;
	struct sf_named_function *function;

	if (find(functions, name, strlen(name)) || !strcmp(name, SF_OWN_FRAME))
		return;
	function = *sf_vec_add(&functions->all) = sf_new(struct sf_named_function);
	*function = (struct sf_named_function){ name, strlen(name) };
	sf_map_add(&functions->by_hash, sf_hash_bytes(name, function->len), function);
	functions->missing++;
	functions->names_seen = 0;
}

void sf_named_functions_add(struct sf_named_functions *functions, struct sf_source *source,
			    const struct sf_bound_filter *filter)
{
	functions->seeker = (struct sf_function_seeker){ is_done, offer };
	functions->source = source;
	sf_bound_filter_functions(filter, add_name, functions);
	if (source->machine)
		sf_machine_set_seeker(source->machine, &functions->seeker);
}

static void warn_of(const struct sf_named_function *function, bool has_files)
{
	sf_cleanup(free) char *hint = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t i = 0; i < NEAREST && function->nearest[i]; i++)
		sf_out_printf(&out, "%s%s",
			      i ? ", " : "the nearest names are: ", function->nearest[i]);
	if (!out.len)
		sf_out_str(&out, "check the name, and that its file has symbols");
	hint = sf_out_take(&out);
	sf_warn("no function '%s' is in %s; %s", function->name,
		has_files ? "the symbols of any mapped file, or of the kernel" :
			    "any frame of the recording",
		hint);
}

void sf_named_functions_warn(struct sf_named_functions *functions)
{
	struct sf_machine *machine = functions->missing ? functions->source->machine : NULL;
	size_t count = 0;

	if (!functions->missing || is_done(&functions->seeker))
		return;
	if (machine)
		sf_machine_seek(machine);
	sf_vec_for_each(function, &functions->all)
		if (!(*function)->found && count++ < MAX_WARNINGS)
			warn_of(*function, machine);
	if (count > MAX_WARNINGS)
		sf_warn("%zu more of the filter's functions are missing too", count - MAX_WARNINGS);
}

void sf_named_functions_release(struct sf_named_functions *functions)
{
	if (functions->source && functions->source->machine)
		sf_machine_set_seeker(functions->source->machine, NULL);
	sf_vec_for_each(function, &functions->all) {
		for (size_t i = 0; i < NEAREST; i++)
			free((*function)->nearest[i]);
		free(*function);
	}
	free(functions->all.at);
	sf_map_release(&functions->by_hash, NULL);
}
