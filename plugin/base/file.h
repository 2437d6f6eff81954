/* SPDX-License-Identifier: LGPL-2.1 */
/* Whole reads and writes, and temporary files. */
#ifndef SF_BASE_FILE_H
#define SF_BASE_FILE_H

#include "base/error.h"

/* These return 0 or a negative errno. */
int sf_write_all(int fd, const void *bytes, size_t len);
/* *data ends in an extra zero byte, and the caller frees it. -EFBIG past @limit bytes. */
int sf_read_fd(int fd, size_t limit, char **data, size_t *len);
int sf_read_file(const char *path, size_t limit, char **data, size_t *len);
/* A one-line file of /proc or /sys without its newline, for the caller to free; or NULL. */
char *sf_read_line(const char *path_fmt, ...) sf_printf_like(1, 2);

/* The program that execvp() would run for @name. The caller frees *@path, after a failure too. */
int sf_find_program(const char *name, char **path);

/* TMPDIR, or else a directory on a disk. */
const char *sf_temporary_directory(void);
/* Opens a file there that has no name. */
int sf_open_temporary(int *fd, struct sf_error *err);
/* Fills @err for a write to such a file that gave the negative errno @code. */
int sf_temporary_failed(int code, struct sf_error *err);

#endif
