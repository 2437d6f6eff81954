// SPDX-License-Identifier: LGPL-2.1
#include "model/formats.h"

#include <event-parse.h>
#include <signal.h>
#include <sys/wait.h>

static void make_tep(struct sf_session *session)
{
	const struct sf_origin *origin = &session->origin;

	session->tep = tep_alloc();
	if (!session->tep)
		return;
	tep_set_file_bigendian(session->tep,
			       origin->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(session->tep, origin->long_size ? origin->long_size : (int)sizeof(long));
}

int sf_session_add_format(struct sf_session *session, const char *system, const char *text,
			  size_t len, struct tep_event **parsed, struct sf_error *err)
{
	const struct sf_name *copy = sf_session_name(session, text, len);
	const char *id = strstr(copy->text, "\nID: ");

	if (!session->tep)
		make_tep(session);
	*parsed = NULL;
	if (id && session->tep) {
		int number = (int)strtol(id + strlen("\nID: "), NULL, 10);

		if (!sf_map_get(&session->formats, number))
			tep_parse_event(session->tep, copy->text, copy->len, system);
		*parsed = tep_find_event(session->tep, number);
	}
	if (!*parsed)
		return sf_fail(err, -EBADMSG, "the format of a tracepoint of '%s' cannot be parsed",
			       system);
	if (!sf_session_format_text(session, *parsed))
		sf_map_add(&session->formats, (*parsed)->id, (void *)copy);
	return 0;
}

void sf_session_add_strings(struct sf_session *session, const char *text, size_t len)
{
	for (size_t at = 0, step; session->tep && at < len; at += step + 1) {
		const struct sf_name *line;
		const char *string;

		for (step = 0; at + step < len && (u8)text[at + step] >= ' ';)
			step++;
		line = sf_session_name(session, text + at, step);
		string = strstr(line->text, " : \"");
		/* libtraceevent looks at the last three characters, whatever the length. */
		if (!string || strlen(string) < strlen(" : \"ab\""))
			continue;
		tep_register_print_string(session->tep, string + 3, strtoull(line->text, NULL, 16));
		*sf_vec_add(&session->strings) = line;
	}
}

static void give_up(int signal_number)
{
	_exit(1);
}

bool sf_formats_are_safe(void (*parse)(void *context), void *context)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
	pid_t child = fork();
	int status = 0;

	if (!child) {
		for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
			signal(faults[i], give_up);
		parse(context);
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return !status;
}

const struct sf_name *sf_session_format_text(const struct sf_session *session,
					     const struct tep_event *tracepoint)
{
	return sf_map_get(&session->formats, tracepoint->id);
}
