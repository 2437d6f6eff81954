// SPDX-License-Identifier: LGPL-2.1
#include "base/outfile.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/thread.h"

static bool is_stdout(const struct sf_outfile *file)
{
	return !file->at.path;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int sf_outfile_fail(const struct sf_outfile *file, int code, struct sf_error *err)
{
	bool full = code == -ENOSPC || code == -EDQUOT || code == -EFBIG;

	if (code == -EPIPE)
		return sf_fail(err, code, "cannot write %s: nothing is reading it", file->label);
	return sf_fail(err, code, "cannot write %s: %s; %schoose another place with -o",
		       file->label, strerror(-code), full ? "make room, or " : "");
}

static int check_writable(const struct sf_outfile *file)
{
	const struct sf_location *at = &file->at;
	sf_cleanup(close) int trial = -1;

	if (S_ISDIR(at->st.st_mode))
		return -EISDIR;
	if (S_ISSOCK(at->st.st_mode))
		return -ENXIO;
	if (at->st.st_mode && faccessat(at->dir, at->name, W_OK, AT_EACCESS))
		return -errno;
	if (file->in_place)
		return 0;
	trial = sf_location_open_unnamed(at);
	return sf_min(trial, 0);
}

int sf_outfile_prepare(struct sf_outfile *file, const char *path, struct sf_error *err)
{
	struct sf_location *at = &file->at;
	int ret;

	*file = (struct sf_outfile){ .label = path, .fd = -1 };
	if (!strcmp(path, "-")) {
		file->label = "standard output";
		file->in_place = true;
		if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
			return sf_outfile_fail(file, -EBADF, err);
		return fstat(STDOUT_FILENO, &at->st) ? sf_outfile_fail(file, -errno, err) : 0;
	}
	ret = sf_location_find(at, path, err);
	file->in_place = at->magic || (at->st.st_mode && !S_ISREG(at->st.st_mode));
	if (!ret && S_ISFIFO(at->st.st_mode) && sf_location_is_planted(at))
		ret = sf_fail(err, -EACCES,
			      "it is a pipe that user %u has made in a shared directory",
			      at->st.st_uid);
	if (ret) {
		sf_error_set(err, err->usage, "cannot write %s: %s; choose another place with -o",
			     *path ? path : "''", err->text);
		return ret;
	}
	ret = check_writable(file);
	return ret ? sf_outfile_fail(file, ret, err) : 0;
}

int sf_outfile_prepare_beside(struct sf_outfile *file, const struct sf_outfile *beside,
			      const char *suffix, struct sf_error *err)
{
	int ret;

	*file = (struct sf_outfile){ .keep_as = beside->keep_as, .fd = -1, .draft = beside->draft };
	ret = sf_location_beside(&file->at, &beside->at, suffix);
	file->label = file->at.path;
	return ret ? sf_outfile_fail(file, ret, err) : 0;
}

/* Only the very pipe or device that was checked will do, so it is opened through its O_PATH. */
static int open_in_place(struct sf_outfile *file)
{
	sf_cleanup(close) int found = sf_location_open(&file->at, O_PATH);
	sf_cleanup(free) char *path = sf_format("/proc/self/fd/%d", found);
	int flags = O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC, fd;
	struct stat st;

	if (found < 0)
		return found;
	if (fstat(found, &st) || !is_same(&st, &file->at.st) || st.st_uid != file->at.st.st_uid)
		return -ESTALE;
	fd = open(path, flags | O_NONBLOCK);
	if (fd < 0 && errno == ENXIO && S_ISFIFO(st.st_mode)) {
		sf_note("waiting for a program to read %s", file->label);
		sf_write_once(file->awaits_reader, true);
		fd = open(path, flags);
		sf_write_once(file->awaits_reader, false);
	}
	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETFL, 0);
	return fd;
}

static int open_beside(struct sf_outfile *file)
{
	int fd = file->draft ? sf_location_beside(&file->temp, file->draft, "") :
			       sf_location_unique(&file->temp, &file->at, ".");

	fd = fd ?: sf_location_open(&file->temp, O_WRONLY | O_CREAT | O_EXCL);
	if (fd >= 0)
		sf_give_to_caller(fd);
	else
		sf_location_release(&file->temp);
	return fd;
}

int sf_outfile_open(struct sf_outfile *file, struct sf_error *err)
{
	int fd = file->fd;

	if (fd < 0 && is_stdout(file)) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		fd = fd < 0 ? -errno : fd;
	} else if (fd < 0) {
		fd = file->in_place ? open_in_place(file) : open_beside(file);
	}
	if (fd < 0)
		return sf_outfile_fail(file, fd, err);
	file->fd = fd;
	return 0;
}

int sf_outfile_open_scratch(const struct sf_outfile *file, int *fd, struct sf_error *err)
{
	if (file->in_place)
		return sf_open_temporary(fd, err);
	*fd = sf_location_open_unnamed(&file->at);
	return *fd < 0 ? sf_outfile_fail(file, *fd, err) : 0;
}

/* Pipes, most devices and some file systems' directories have nothing to sync. */
static int sync_and_close(int fd)
{
	int ret = fsync(fd) && errno != EINVAL && errno != EROFS ? -errno : 0;

	return close(fd) && !ret ? -errno : ret;
}

static int sync_directory(const struct sf_location *at)
{
	int dir = openat(at->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A directory that we may write but not read cannot be opened for this. */
	if (dir < 0)
		return errno == EACCES ? 0 : -errno;
	return sync_and_close(dir);
}

static bool has_file_to_keep(const struct sf_outfile *file)
{
	struct stat st;

	return file->keep_as && !fstatat(file->at.dir, file->at.name, &st, AT_SYMLINK_NOFOLLOW) &&
	       S_ISREG(st.st_mode) && st.st_size;
}

/* With a second link, rather than a rename, the output's name never stands for nothing. */
static int keep_earlier(struct sf_outfile *file, struct sf_error *err)
{
	const struct sf_location *at = &file->at;
	sf_cleanup(free) char *name = sf_format("%s%s", at->name, file->keep_as);

	unlinkat(at->dir, name, 0);
	if (linkat(at->dir, at->name, at->dir, name, 0) &&
	    renameat(at->dir, at->name, at->dir, name))
		return sf_fail(err, -errno,
			       "cannot keep the earlier %s as %s%s: %s; move one of them away",
			       at->path, at->path, file->keep_as, strerror(errno));
	return 0;
}

int sf_outfile_commit(struct sf_outfile *file, struct sf_error *err)
{
	const struct sf_location *at = &file->at;
	int ret = sync_and_close(file->fd);

	file->fd = -1;
	if (ret || file->in_place)
		return ret ? sf_outfile_fail(file, ret, err) : 0;
	file->kept = has_file_to_keep(file);
	ret = file->kept ? keep_earlier(file, err) : 0;
	if (ret)
		return ret;
	if (renameat(file->temp.dir, file->temp.name, at->dir, at->name))
		return sf_outfile_fail(file, -errno, err);
	sf_location_release(&file->temp);
	ret = sync_directory(at);
	return ret ? sf_outfile_fail(file, ret, err) : 0;
}

void sf_outfile_discard(struct sf_outfile *file)
{
	if (file->label)
		close_on_exit(&file->fd);
	file->fd = -1;
	if (file->temp.name)
		unlinkat(file->temp.dir, file->temp.name, 0);
	sf_location_release(&file->temp);
}

void sf_outfile_release(struct sf_outfile *file)
{
	sf_outfile_discard(file);
	sf_location_release(&file->at);
	*file = (struct sf_outfile){ 0 };
}

bool sf_outfile_mixes_with(const struct sf_outfile *file, int fd)
{
	struct stat st;

	/* Of the character devices, /dev/null is the one that two outputs often share. */
	return file->in_place && !fstat(fd, &st) && is_same(&st, &file->at.st) &&
	       (!S_ISCHR(st.st_mode) || isatty(fd));
}

bool sf_outfile_replaces(const struct sf_outfile *file, const char *path)
{
	sf_cleanup(free) char *name = NULL;
	struct stat st, kept;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	if (is_same(&file->at.st, &st))
		return true;
	if (file->in_place || !has_file_to_keep(file))
		return false;
	name = sf_format("%s%s", file->at.name, file->keep_as);
	return !fstatat(file->at.dir, name, &kept, AT_SYMLINK_NOFOLLOW) && is_same(&kept, &st);
}
