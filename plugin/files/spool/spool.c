// SPDX-License-Identifier: LGPL-2.1
/* Making, finding and removing a spool's directory. */
#include "files/spool/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include "base/file.h"

#define SUFFIX_PATTERN SF_SPOOL_SUFFIX "??????"

SF_DEFINE_CLEANUP(DIR *, closedir)

static int lock(int dir)
{
	/* Some network file systems cannot lock a directory; recording matters more. */
	return flock(dir, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK ? -EBUSY : 0;
}

static int open_and_lock(struct sf_spool *spool)
{
	spool->dir = sf_location_open(&spool->at, O_RDONLY | O_DIRECTORY);
	return spool->dir < 0 ? spool->dir : lock(spool->dir);
}

/*
 * Another user may have put a directory of their own in the place of the new one. Its owner is
 * compared with a new file's, since on NFS or FAT neither need be us.
 */
static int check_owner(const struct sf_spool *spool)
{
	sf_cleanup(close) int fd =
		openat(spool->dir, SF_NEW_MANIFEST, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat dir, file;

	if (fd < 0 || fstat(spool->dir, &dir) || fstat(fd, &file))
		return -errno;
	return dir.st_uid == file.st_uid ? 0 : -EEXIST;
}

static int make_beside(struct sf_spool *spool, const struct sf_location *beside,
		       struct sf_error *err)
{
	int ret = sf_location_unique(&spool->at, beside, SF_SPOOL_SUFFIX);

	if (!ret && mkdirat(spool->at.dir, spool->at.name, 0700))
		ret = -errno;
	ret = ret ?: open_and_lock(spool) ?: check_owner(spool);
	/* Whatever was there already is not ours to remove. */
	spool->keep = ret == -EEXIST || ret == -EBUSY;
	if (ret)
		return sf_fail(
			err, ret,
			"cannot make a directory beside %s: %s; choose another place with -o",
			beside->path, strerror(-ret));
	return 0;
}

int sf_spool_create(struct sf_spool *spool, const struct sf_outfile *output, struct sf_error *err)
{
	sf_cleanup(sf_location_release) struct sf_location temporary = { 0 };
	sf_cleanup(free) char *path = NULL;
	int ret;

	*spool = (struct sf_spool){ .dir = -1 };
	if (!output->in_place)
		return make_beside(spool, &output->at, err);
	path = sf_format("%s/.", sf_temporary_directory());
	ret = sf_location_find(&temporary, path, err);
	if (ret)
		return sf_temporary_failed(ret, err);
	free(temporary.name);
	temporary.name = sf_strdup("trace.dat");
	ret = make_beside(spool, &temporary, err);
	return ret ? sf_temporary_failed(ret, err) : 0;
}

int sf_spool_fail(const struct sf_spool *spool, int code, struct sf_error *err)
{
	return sf_fail(err, code,
		       "cannot write in %s: %s; make room, or choose another place with -o",
		       spool->at.path, strerror(-code));
}

static bool lacks_manifest(int dir)
{
	return faccessat(dir, SF_MANIFEST, F_OK, 0) && errno == ENOENT;
}

int sf_spool_open(struct sf_spool *spool, const char *path, struct sf_error *err)
{
	sf_cleanup(free) char *bare = sf_strdup(path);
	int ret;

	for (size_t len = strlen(bare); len > 1 && bare[len - 1] == '/';)
		bare[--len] = '\0';
	*spool = (struct sf_spool){ .dir = -1, .keep = true };
	ret = sf_location_find(&spool->at, bare, err);
	if (ret)
		return sf_fail(err, ret, "cannot open %s: %s", path, err->text);
	ret = open_and_lock(spool);
	if (ret == -EBUSY)
		return sf_fail(err, ret, "%s is still being recorded; stop that recorder first",
			       path);
	if (ret == -ENOTDIR || (!ret && lacks_manifest(spool->dir)))
		return sf_fail(err, -EINVAL,
			       "%s is not a spool; name the directory FILE" SF_SPOOL_SUFFIX
			       "XXXXXX that the recorder left",
			       path);
	if (ret)
		return sf_fail(err, ret, "cannot open %s: %s%s", path, strerror(-ret),
			       ret == -EACCES ? "; recover as the user who recorded" : "");
	return 0;
}

int sf_spool_open_file(const struct sf_spool *spool, const char *name)
{
	int fd = openat(spool->dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode))
		return fd;
	close(fd);
	return -EINVAL;
}

int sf_spool_create_file(const struct sf_spool *spool, const char *name)
{
	int fd = openat(spool->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

int sf_spool_open_journal(const struct sf_spool *spool, const char *name,
			  struct sf_journal *journal, struct sf_error *err)
{
	int fd = sf_spool_open_file(spool, name);
	struct stat st;

	*journal = (struct sf_journal){ sf_max(fd, -1) };
	if (fd >= 0 && !fstat(fd, &st))
		journal->size = st.st_size;
	if (fd >= 0 || fd == -ENOENT)
		return sf_min(fd, 0);
	return sf_fail(err, fd, "cannot read %s/%s: %s", spool->at.path, name, strerror(-fd));
}

struct sf_spool_name sf_spool_name(const char *kind, u64 number)
{
	struct sf_spool_name name;

	snprintf(name.text, sizeof(name.text), "%s.%llu", kind, number);
	return name;
}

static bool is_numbered(const char *name, const char *kind, u64 *number)
{
	*number = strtoull(strchr(name, '.') ? strchr(name, '.') + 1 : "", NULL, 10);
	return !strcmp(name, sf_spool_name(kind, *number).text);
}

bool sf_spool_owns(const char *name)
{
	static const char *const single[] = { SF_MANIFEST, SF_NEW_MANIFEST, SF_CHECKPOINTS,
					      SF_NEW_CHECKPOINTS, SF_DRAFT };
	static const char *const numbered[] = { SF_SEGMENT, SF_WRITING, SF_BLOCK, SF_AUX };
	bool owned = false;
	u64 number;

	for (size_t i = 0; i < ARRAY_SIZE(single); i++)
		owned |= !strcmp(name, single[i]);
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		owned |= is_numbered(name, numbered[i], &number);
	return owned;
}

static DIR *list(int dir)
{
	int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

static int lowest_first(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void sf_spool_list(const struct sf_spool *spool, const char *kind, struct sf_spool_numbers *numbers)
{
	sf_cleanup(closedir) DIR *dir = list(spool->dir);
	const struct dirent *entry;
	u64 number;

	while (dir && (entry = readdir(dir)))
		if (is_numbered(entry->d_name, kind, &number))
			*sf_vec_add(numbers) = number;
	if (numbers->count)
		qsort(numbers->at, numbers->count, sizeof(*numbers->at), lowest_first);
}

/* The manifest goes first: what is left after a kill must not pass for a recording. */
static void remove_own_files(struct sf_spool *spool)
{
	sf_cleanup(closedir) DIR *dir = list(spool->dir);
	const struct dirent *entry;

	unlinkat(spool->dir, SF_MANIFEST, 0);
	while (dir && (entry = readdir(dir)))
		if (sf_spool_owns(entry->d_name))
			unlinkat(spool->dir, entry->d_name, 0);
	unlinkat(spool->at.dir, spool->at.name, AT_REMOVEDIR);
}

void sf_spool_release(struct sf_spool *spool)
{
	if (spool->at.path && spool->dir >= 0) {
		if (!spool->keep)
			remove_own_files(spool);
		close(spool->dir);
	}
	sf_location_release(&spool->at);
	*spool = (struct sf_spool){ 0 };
}

/* One that we may not read is listed too, so that the user learns whose it is. */
static bool is_abandoned(int parent, const char *name, struct stat *st)
{
	sf_cleanup(close) int dir = -1;

	if (fstatat(parent, name, st, AT_SYMLINK_NOFOLLOW) || !sf_uid_is_trusted(st->st_uid))
		return false;
	dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return dir < 0 ? errno == EACCES : !lacks_manifest(dir) && !lock(dir);
}

static bool is_spool_of(const char *name, const char *output)
{
	if (!output)
		return !fnmatch("*" SUFFIX_PATTERN, name, 0);
	return !strncmp(name, output, strlen(output)) &&
	       !fnmatch(SUFFIX_PATTERN, name + strlen(output), 0);
}

static int newest_first(const void *left, const void *right)
{
	const struct sf_found_spool *a = left, *b = right;

	return (a->time < b->time) - (a->time > b->time);
}

void sf_spools_find(struct sf_found_spools *found, const struct sf_location *beside,
		    const char *output)
{
	sf_cleanup(closedir) DIR *dir = list(beside->dir);
	const struct dirent *entry;
	struct stat st;

	while (dir && (entry = readdir(dir)))
		if (is_spool_of(entry->d_name, output) &&
		    is_abandoned(beside->dir, entry->d_name, &st))
			*sf_vec_add(found) = (struct sf_found_spool){
				sf_location_path_of(beside, entry->d_name),
				st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec,
			};
	if (found->count)
		qsort(found->at, found->count, sizeof(*found->at), newest_first);
}
