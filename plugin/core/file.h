/* SPDX-License-Identifier: LGPL-2.1 */
/* Whole-file reads, and outputs that replace their target only when complete. */
#ifndef SF_FILE_H
#define SF_FILE_H

#include "core/error.h"

/* These return 0 or a negative errno. */
int sf_write_all(int fd, const void *bytes, size_t len);
/* *data ends in an extra zero byte, and the caller frees it. -EFBIG past @limit bytes. */
int sf_read_fd(int fd, size_t limit, char **data, size_t *len);
int sf_read_file(const char *path, size_t limit, char **data, size_t *len);
/* A one-line file of /proc or /sys without its newline, for the caller to free; or NULL. */
char *sf_read_line(const char *path_fmt, ...) sf_printf_like(1, 2);

/* Opens a file that has no name, in TMPDIR or else on a disk. */
int sf_open_temporary(int *fd, struct sf_error *err);
/* Fills @err for a write to such a file that gave the negative errno @code. */
int sf_temporary_failed(int code, struct sf_error *err);

/* Under sudo, gives the file to the user who ran sudo. */
void sf_give_to_caller(int fd);

struct sf_outfile {
	int fd;
	char *path;
	char *temp; /* NULL for "-", a pipe or a device, which are written in place */
};

/* Fails as sf_outfile_open() would, and leaves nothing behind. */
int sf_outfile_check(const char *path, struct sf_error *err);

/* Opens a private file beside @path. An existing @path stays as it is until the commit. */
int sf_outfile_open(struct sf_outfile *file, const char *path, struct sf_error *err);
int sf_outfile_commit(struct sf_outfile *file, struct sf_error *err);
/* Closes it, and removes it unless it was committed. Accepts a zeroed one. */
void sf_outfile_release(struct sf_outfile *file);

#endif
