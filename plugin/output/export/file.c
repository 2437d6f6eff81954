// SPDX-License-Identifier: LGPL-2.1
#include "output/export/file.h"

#include <fcntl.h>
#include <zlib.h>

#define CHUNK (64 * 1024)

/* It reads on after an error, so that the writer never finds the pipe closed. */
static void *compress_all(void *context)
{
	struct sf_export_file *target = context;
	gzFile file = gzdopen(fcntl(target->file.fd, F_DUPFD_CLOEXEC, 0), "w3");
	char bytes[CHUNK];
	ssize_t got;

	target->error = file ? 0 : -ENOMEM;
	while ((got = read(target->from, bytes, sizeof(bytes))) > 0)
		if (!target->error && !gzwrite(file, bytes, got))
			target->error = -(errno ?: EIO);
	if (file && gzclose(file) != Z_OK && !target->error)
		target->error = -(errno ?: EIO);
	return NULL;
}

static int start_compressing(struct sf_export_file *target, struct sf_error *err)
{
	int ends[2], ret;

	if (pipe2(ends, O_CLOEXEC))
		return sf_fail_errno(err, "cannot make a pipe");
	target->from = ends[0];
	ret = sf_thread_start(&target->thread, compress_all, target);
	if (ret) {
		close(ends[0]);
		close(ends[1]);
		return sf_outfile_fail(&target->file, ret, err);
	}
	target->out.fd = ends[1];
	target->compressing = true;
	return 0;
}

static void stop_compressing(struct sf_export_file *target)
{
	if (!target->compressing)
		return;
	close(target->out.fd);
	pthread_join(target->thread, NULL);
	close(target->from);
	target->compressing = false;
}

int sf_export_file_open(struct sf_export_file *target, const char *path, bool gzip,
			struct sf_error *err)
{
	int ret =
		sf_outfile_prepare(&target->file, path, err) ?: sf_outfile_open(&target->file, err);

	sf_out_init(&target->out, target->file.fd);
	if (!ret && (gzip || !strcasecmp(strrchr(path, '.') ?: "", ".gz")))
		ret = start_compressing(target, err);
	return ret;
}

int sf_export_file_commit(struct sf_export_file *target, struct sf_error *err)
{
	int ret = sf_out_finish(&target->out, target->file.label, err);

	stop_compressing(target);
	if (!ret && target->error)
		ret = sf_outfile_fail(&target->file, target->error, err);
	return ret ?: sf_outfile_commit(&target->file, err);
}

void sf_export_file_release(struct sf_export_file *target)
{
	stop_compressing(target);
	sf_out_release(&target->out);
	sf_outfile_release(&target->file);
}
