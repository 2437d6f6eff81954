// SPDX-License-Identifier: LGPL-2.1
/* The filter language: every pass, on an event with a tracepoint's fields. */
#include "filter/filter.h"
#include "model/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char format[] =
	"name: probe\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:short code;\toffset:2;\tsize:2;\tsigned:1;\n"
	"\tfield:__data_loc char[] path;\toffset:4;\tsize:4;\tsigned:0;\n"
	"\tfield:u64 size;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:char comm[16];\toffset:16;\tsize:16;\tsigned:0;\n\n"
	"print fmt: \"%d\", REC->code\n";

static struct sf_session session;

static struct sf_event *the_event(void)
{
	struct sf_event *event;
	struct sf_error err;

	if (session.events.count)
		return session.events.at[0];
	session.origin.long_size = 8;
	event = sf_session_add_event(&session, "test:probe", SF_KIND_SAMPLE);
	event->fields = UINT64_MAX;
	if (sf_session_add_format(&session, "test", format, strlen(format), &event->tracepoint,
				  &err))
		abort();
	return event;
}

/* Returns the filter as it is understood and sets *@verdict, or returns NULL and sets @err. */
static char *try_filter(const char *text, const struct sf_record *record, unsigned int *verdict,
			struct sf_error *err)
{
	sf_cleanup(sf_filter_free) struct sf_filter *filter = NULL;
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	struct sf_bpf_code code;
	u64 terms;

	if (sf_filter_parse(&filter, text, err) ||
	    sf_filter_bind(filter, record->event, SF_BIND_FILE, &bound, err))
		return NULL;
	sf_filter_check_session(filter, &session, err);
	sf_bound_filter_compile(bound, UINT32_MAX, &code);
	free(code.insns);
	free(sf_bound_filter_to_ftrace(bound, &terms));
	*verdict = sf_bound_filter_test(bound, record);
	if (code.count > INT16_MAX || *verdict >= SF_VERDICTS)
		abort();
	return sf_strdup(sf_bound_filter_text(bound));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sf_cleanup(free) char *text = sf_strndup((const char *)data, size);
	sf_cleanup(free) char *printed = NULL, *again = NULL;
	struct sf_record record = { .event = the_event(), .raw = data, .raw_size = size };
	unsigned int first, second;
	struct sf_error err = { 0 };

	/* That would name a file. */
	if (*text == '@')
		return -1;
	memcpy(&record.v, data, sf_min(size, sizeof(record.v)));
	record.v.has |= SF_HAS_RAW;
	printed = try_filter(text, &record, &first, &err);
	if (!printed && (!err.usage || !err.text[0]))
		abort();
	if (!printed)
		return 0;
	/* Printing adds parentheses, which may take a filter past a limit. */
	again = try_filter(printed, &record, &second, &err);
	if (again ? strcmp(again, printed) != 0 || first != second : !strstr(err.text, "the limit"))
		abort();
	return 0;
}
