/* SPDX-License-Identifier: LGPL-2.1 */
/* Fetches files by build id from the servers in DEBUGINFOD_URLS, on a thread of its own. */
#ifndef SF_SYMBOLS_DEBUGINFOD_H
#define SF_SYMBOLS_DEBUGINFOD_H

#include "symbols/binary.h"

struct sf_debuginfod;

enum sf_debuginfod_file {
	SF_DEBUGINFOD_DEBUG,
	SF_DEBUGINFOD_EXECUTABLE,
};

/* NULL unless DEBUGINFOD_URLS names a server. @options must outlive it. */
struct sf_debuginfod *sf_debuginfod_new(const struct sf_machine_options *options);
/* Cancels what is still being fetched. */
void sf_debuginfod_free(struct sf_debuginfod *client);

/*
 * Waits for the file for as long as options.may_wait allows, and tells of the progress under
 * @name. NULL if it did not come, or if @client is NULL.
 */
struct sf_binary *sf_debuginfod_fetch(struct sf_debuginfod *client, enum sf_debuginfod_file file,
				      const struct sf_build_id *id, const char *name);

#endif
