/* SPDX-License-Identifier: LGPL-2.1 */
/* The file that an export writes. It is renamed into place only when it is complete. */
#ifndef SF_EXPORT_FILE_H
#define SF_EXPORT_FILE_H

#include "base/out.h"
#include "base/outfile.h"

struct sf_export_file {
	struct sf_outfile file;
	struct sf_out out;
};

static inline int sf_export_file_open(struct sf_export_file *target, const char *path,
				      struct sf_error *err)
{
	int ret =
		sf_outfile_prepare(&target->file, path, err) ?: sf_outfile_open(&target->file, err);

	sf_out_init(&target->out, target->file.fd);
	return ret;
}

static inline int sf_export_file_commit(struct sf_export_file *target, struct sf_error *err)
{
	int ret = sf_out_finish(&target->out, target->file.label, err);

	return ret ? ret : sf_outfile_commit(&target->file, err);
}

static inline void sf_export_file_release(struct sf_export_file *target)
{
	sf_out_release(&target->out);
	sf_outfile_release(&target->file);
}

#endif
