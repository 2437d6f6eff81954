/* SPDX-License-Identifier: LGPL-2.1 */
/* The file that an export writes. It is renamed into place only when it is complete. */
#ifndef SF_EXPORT_FILE_H
#define SF_EXPORT_FILE_H

#include "base/out.h"
#include "base/outfile.h"
#include "base/thread.h"

/* It must not move. */
struct sf_export_file {
	struct sf_outfile file;
	struct sf_out out;
	/* With gzip, @out goes through a pipe to a thread that compresses it. */
	bool compressing;
	pthread_t thread;
	int from;
	int error;
};

/* The output is compressed if @gzip is set, or if @path ends in ".gz". */
int sf_export_file_open(struct sf_export_file *target, const char *path, bool gzip,
			struct sf_error *err);
int sf_export_file_commit(struct sf_export_file *target, struct sf_error *err);
void sf_export_file_release(struct sf_export_file *target);

#endif
