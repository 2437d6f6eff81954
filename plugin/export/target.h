/* SPDX-License-Identifier: LGPL-2.1 */
/* The file that an export writes. It takes its name only when it is complete. */
#ifndef SF_TARGET_H
#define SF_TARGET_H

#include "core/out.h"
#include "core/outfile.h"

struct sf_target {
	struct sf_outfile file;
	struct sf_out out;
};

static inline int sf_target_open(struct sf_target *target, const char *path, struct sf_error *err)
{
	int ret =
		sf_outfile_prepare(&target->file, path, err) ?: sf_outfile_open(&target->file, err);

	sf_out_init(&target->out, target->file.fd);
	return ret;
}

static inline int sf_target_commit(struct sf_target *target, struct sf_error *err)
{
	int ret = sf_out_finish(&target->out, target->file.label, err);

	return ret ? ret : sf_outfile_commit(&target->file, err);
}

static inline void sf_target_release(struct sf_target *target)
{
	sf_out_release(&target->out);
	sf_outfile_release(&target->file);
}

#endif
