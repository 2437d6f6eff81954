// SPDX-License-Identifier: LGPL-2.1
#include "core/file.h"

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

static const char *temporary_directory(void)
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
		       temporary_directory(), strerror(-code));
}

int sf_open_temporary(int *fd, struct sf_error *err)
{
	sf_cleanup(free) char *path = sf_format("%s/sample-filter.XXXXXX", temporary_directory());

	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return sf_temporary_failed(-errno, err);
	unlink(path);
	return 0;
}

void sf_give_to_caller(int fd)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

	if (geteuid() || !uid || !gid)
		return;
	if (fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10)))
		sf_warn("the output stays owned by root: %s", strerror(errno));
}

static int open_beside(struct sf_outfile *file)
{
	char *target = realpath(file->path, NULL);
	int fd;

	/* Replace what a symbolic link points to, not the link. */
	if (target) {
		free(file->path);
		file->path = target;
	}
	file->temp = sf_format("%s.XXXXXX", file->path);
	fd = mkostemp(file->temp, O_CLOEXEC);
	if (fd >= 0)
		sf_give_to_caller(fd);
	return fd;
}

int sf_outfile_open(struct sf_outfile *file, const char *path, struct sf_error *err)
{
	struct stat st;
	bool exists = !stat(path, &st);

	*file = (struct sf_outfile){ .path = sf_strdup(path), .fd = -1 };
	if (!strcmp(path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	else if (exists && !S_ISREG(st.st_mode))
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else if (!exists || !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		file->fd = open_beside(file);
	if (file->fd >= 0)
		return 0;
	return sf_fail(err, -errno, "cannot write %s: %s; choose another place with -o", path,
		       strerror(errno));
}

int sf_outfile_check(const char *path, struct sf_error *err)
{
	struct sf_outfile file = { 0 };
	struct stat st;
	int ret = 0;

	/* Opening and closing a pipe would end it for its reader. */
	if (stat(path, &st) || !S_ISFIFO(st.st_mode))
		ret = sf_outfile_open(&file, path, err);
	sf_outfile_release(&file);
	return ret;
}

int sf_outfile_commit(struct sf_outfile *file, struct sf_error *err)
{
	if (file->temp && rename(file->temp, file->path))
		return sf_fail_errno(err, "cannot replace %s", file->path);
	free(sf_take(file->temp));
	return 0;
}

void sf_outfile_release(struct sf_outfile *file)
{
	if (file->path && file->fd >= 0) {
		close(file->fd);
		if (file->temp)
			unlink(file->temp);
	}
	free(file->temp);
	free(file->path);
	*file = (struct sf_outfile){ 0 };
}
