/* SPDX-License-Identifier: LGPL-2.1 */
/* What the tools that write made-up recordings share. */
#ifndef SF_TESTS_SPECIMEN_H
#define SF_TESTS_SPECIMEN_H

#include <event-parse.h>

#include "files/tracedat/schema.h"
#include "files/tracedat/tracedat.h"
#include "model/formats.h"

#define PROBE_SIZE 48

static struct sf_error error;

static inline void check(int ret)
{
	if (ret)
		exit(sf_error_report(&error));
}

/* Adds an event for a tracepoint that has one field of each sort. */
static inline struct sf_event *add_probe(struct sf_session *session, const char *name, int id,
					 enum sf_kind kind)
{
	sf_cleanup(free) char *full = sf_format("demo:%s", name);
	sf_cleanup(free) char *format = sf_format(
		"name: %s\nID: %d\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:u64 where;\toffset:8;\tsize:8;\tsigned:0;\n"
		"\tfield:int delta;\toffset:16;\tsize:4;\tsigned:1;\n"
		"\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
		"\tfield:char tag[8];\toffset:24;\tsize:8;\tsigned:0;\n"
		"\tfield:u16 ports[2];\toffset:32;\tsize:4;\tsigned:0;\n"
		"\tfield:u8 mask[4];\toffset:36;\tsize:4;\tsigned:0;\n\n"
		"print fmt: \"at %%pS by %%d on %%s\", (void *)REC->where, REC->delta, __get_str(path)\n",
		name, id);
	struct sf_event *event = sf_session_add_event(session, full, kind);

	event->raw = SF_RAW_TRACEPOINT;
	check(sf_session_add_format(session, "demo", format, strlen(format), &event->tracepoint,
				    &error));
	return event;
}

static inline void fill_probe(u8 raw[PROBE_SIZE], const struct sf_record *record, int delta,
			      const char path[8])
{
	bool swap = sf_dat_swaps(tep_is_file_bigendian(record->event->tracepoint->tep));

	memset(raw, 0, PROBE_SIZE);
	sf_dat_store(raw, record->event->tracepoint->id, 2, swap);
	sf_dat_store(raw + 4, record->v.tid, 4, swap);
	sf_dat_store(raw + 8, 0xffffffff81000110, 8, swap);
	sf_dat_store(raw + 16, delta, 4, swap);
	sf_dat_store(raw + 20, 8 << 16 | 40, 4, swap);
	memcpy(raw + 24, (char[]){ 'f', 'u', 'l', 'l', 'n', 'a', 'm', 'e' }, 8);
	sf_dat_store(raw + 32, 80, 2, swap);
	sf_dat_store(raw + 34, 443, 2, swap);
	memset(raw + 36, 255, 3);
	memcpy(raw + 40, path, 8);
}

#endif
