// SPDX-License-Identifier: LGPL-2.1
/* The sink that writes a trace.dat, through one segment in a file without a name. */
#include <fcntl.h>

#include "base/file.h"
#include "files/tracedat/layout.h"
#include "files/tracedat/segment.h"
#include "files/tracedat/tracedat.h"

#define COPY_STEP (64 * 1024UL)

struct dat_sink {
	struct sf_sink sink;
	struct sf_session *session;
	struct sf_outfile *file; /* opened last, so that a fatal signal seldom leaves part of one */
	struct sf_dat_writer writer;
	int fd;
};

/* Not before the first record: a source that reads a pipe learns its byte order late. */
static int begin(struct dat_sink *dat, struct sf_error *err)
{
	int ret = sf_outfile_open_scratch(dat->file, &dat->fd, err);

	if (ret)
		return ret;
	sf_dat_writer_init(&dat->writer, dat->session, dat->file);
	sf_dat_writer_begin(&dat->writer, dat->fd, NULL);
	return 0;
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct dat_sink *dat = container_of(sink, struct dat_sink, sink);
	int ret = sf_unlikely(dat->fd < 0) ? begin(dat, err) : 0;

	return ret ?: sf_dat_writer_add(&dat->writer, record, err);
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	struct dat_sink *dat = container_of(sink, struct dat_sink, sink);
	struct sf_dat_writer *writer = &dat->writer;
	int ret = dat->fd < 0 ? begin(dat, err) : 0;

	ret = ret ?: sf_dat_writer_end(writer, NULL, err);
	ret = ret ?: sf_outfile_open(dat->file, err);
	ret = ret   ?:
		      sf_dat_lay_out(dat->session, &writer->encoder, &writer->journal, 1, dat->file,
				     err);
	return ret ?: sf_outfile_commit(dat->file, err);
}

static void destroy(struct sf_sink *sink)
{
	struct dat_sink *dat = container_of(sink, struct dat_sink, sink);

	sf_dat_writer_release(&dat->writer);
	close_on_exit(&dat->fd);
	free(dat);
}

int sf_tracedat_prepare(struct sf_outfile *file, const char *path, struct sf_error *err)
{
	int ret = sf_outfile_prepare(file, path, err);

	if (ret)
		return ret;
	file->keep_as = SF_OLD_SUFFIX;
	if (sf_outfile_mixes_with(file, STDOUT_FILENO) && isatty(STDOUT_FILENO))
		return sf_fail_usage(err, "a trace.dat is not for a terminal; name a file with -o");
	if (sf_outfile_mixes_with(file, STDERR_FILENO))
		return sf_fail_usage(
			err,
			"standard error goes to the same place as the trace.dat, and would damage it; send it elsewhere");
	return 0;
}

struct sf_sink *sf_tracedat_create(struct sf_outfile *file, struct sf_session *session)
{
	struct dat_sink *dat = sf_new(struct dat_sink);

	*dat = (struct dat_sink){
		{ SF_DAT_WANTS, take_record, finish, destroy }, session, file, .fd = -1
	};
	return &dat->sink;
}

static int skip_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	return 0;
}

static int finish_copy(struct sf_sink *sink, struct sf_error *err)
{
	struct dat_sink *dat = container_of(sink, struct dat_sink, sink);
	int ret = sf_outfile_open(dat->file, err);
	char bytes[COPY_STEP];
	ssize_t got;

	for (off_t at = 0; !ret && (got = pread(dat->fd, bytes, sizeof(bytes), at)); at += got) {
		if (got < 0)
			return sf_fail_errno(err, "cannot read the input");
		ret = sf_write_all(dat->file->fd, bytes, got);
		if (ret)
			return sf_outfile_fail(dat->file, ret, err);
	}
	return ret ?: sf_outfile_commit(dat->file, err);
}

struct sf_sink *sf_tracedat_copy(struct sf_outfile *file, int fd)
{
	struct dat_sink *dat = sf_new(struct dat_sink);

	*dat = (struct dat_sink){ { 0, skip_record, finish_copy, destroy },
				  .file = file,
				  .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0) };
	return &dat->sink;
}
