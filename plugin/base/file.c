// SPDX-License-Identifier: LGPL-2.1
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#define MAX_LINE (1024 * 1024UL)

int sf_write_all(int fd, const void *bytes, size_t len)
{
	const char *at = bytes;

	while (len) {
		ssize_t done = write(fd, at, len);

		if (done < 0 && errno != EINTR)
			return -errno;
		if (done > 0) {
			at += done;
			len -= done;
		}
	}
	return 0;
}

int sf_read_fd(int fd, size_t limit, char **data, size_t *len)
{
	size_t used = 0, room = 0;
	char *bytes = NULL;
	ssize_t got;

	do {
		bytes = sf_vec_grow(bytes, &room, used + 4096, 1);
		got = TEMP_FAILURE_RETRY(read(fd, bytes + used, room - used - 1));
		used += got > 0 ? got : 0;
	} while (got > 0 && used <= limit);
	if (got) {
		int ret = got < 0 ? -errno : -EFBIG;

		free(bytes);
		return ret;
	}
	bytes[used] = '\0';
	*data = bytes;
	if (len)
		*len = used;
	return 0;
}

int sf_read_file(const char *path, size_t limit, char **data, size_t *len)
{
	sf_cleanup(close) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : sf_read_fd(fd, limit, data, len);
}

char *sf_read_line(const char *path_fmt, ...)
{
	char path[PATH_MAX], *line = NULL;
	size_t len = 0;
	va_list args;

	va_start(args, path_fmt);
	vsnprintf(path, sizeof(path), path_fmt, args);
	va_end(args);
	if (!sf_read_file(path, MAX_LINE, &line, &len) && len && line[len - 1] == '\n')
		line[len - 1] = '\0';
	return line;
}

const char *sf_temporary_directory(void)
{
	const char *directory = secure_getenv("TMPDIR");

	/* /tmp is often kept in memory. */
	if (!directory || !*directory)
		return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	return directory;
}

int sf_temporary_failed(int code, struct sf_error *err)
{
	return sf_fail(err, code,
		       "cannot write a temporary file in %s: %s; set TMPDIR to another place",
		       sf_temporary_directory(), strerror(-code));
}

int sf_open_temporary(int *fd, struct sf_error *err)
{
	sf_cleanup(free) char *path =
		sf_format("%s/sample-filter.XXXXXX", sf_temporary_directory());

	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return sf_temporary_failed(-errno, err);
	unlink(path);
	return 0;
}

static int check_program(const char *path)
{
	struct stat st;

	if (stat(path, &st))
		return -errno;
	if (S_ISDIR(st.st_mode))
		return -EISDIR;
	return eaccess(path, X_OK) ? -errno : 0;
}

int sf_find_program(const char *name, char **path)
{
	const char *dirs = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

	*path = sf_strdup(name);
	if (strchr(name, '/'))
		return check_program(name);
	for (;; dirs++) {
		int len = (int)strcspn(dirs, ":");

		free(*path);
		*path = sf_format("%.*s%s%s", len, dirs, len ? "/" : "", name);
		if (!check_program(*path))
			return 0;
		dirs += len;
		if (!*dirs)
			return -ENOENT;
	}
}
