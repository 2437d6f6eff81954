// SPDX-License-Identifier: LGPL-2.1
#include "base/location.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/vfs.h>

#define MAX_LINKS      40 /* the kernel's MAXSYMLINKS */
#define RANDOM_LETTERS 6
#define NO_USER	       ((uid_t)-1)

struct walk {
	struct sf_location *at;
	char *path;	  /* with the links so far replaced by their targets */
	const char *rest; /* in it, what follows at->name */
	unsigned int links;
	uid_t stranger; /* who made the link that stood for the last name, or NO_USER */
};

static uid_t sudo_id(const char *variable)
{
	const char *id = geteuid() ? NULL : getenv(variable);

	return id ? strtoul(id, NULL, 10) : NO_USER;
}

bool sf_uid_is_trusted(uid_t uid)
{
	return !uid || uid == geteuid() || uid == sudo_id("SUDO_UID");
}

void sf_give_to_caller(int fd)
{
	uid_t uid = sudo_id("SUDO_UID"), gid = sudo_id("SUDO_GID");

	if (uid != NO_USER && gid != NO_USER && fchown(fd, uid, gid))
		sf_warn("the output stays owned by root: %s", strerror(errno));
}

/* The test that the sysctls fs.protected_symlinks, _fifos and _regular have in common. */
static bool is_guest_in_sticky_dir(const struct sf_location *at)
{
	struct stat dir;

	if (fstat(at->dir, &dir))
		return true;
	return (dir.st_mode & S_ISVTX) && (dir.st_mode & S_IWOTH) && at->st.st_uid != dir.st_uid &&
	       at->st.st_uid != geteuid();
}

bool sf_location_is_planted(const struct sf_location *at)
{
	return at->st.st_mode && !sf_uid_is_trusted(at->st.st_uid) && is_guest_in_sticky_dir(at);
}

static int fail_errno(struct sf_error *err)
{
	return sf_fail(err, -errno, "%s", strerror(errno));
}

/* Takes @dir, which may be the -1 of a failed open. */
static int enter(struct sf_location *at, int dir, struct sf_error *err)
{
	if (dir < 0)
		return fail_errno(err);
	close_on_exit(&at->dir);
	at->dir = dir;
	return 0;
}

static int enter_named(struct sf_location *at, struct sf_error *err)
{
	/* Without O_DIRECTORY, O_PATH would not set off an automount. */
	int dir = sf_location_open(at, O_PATH | O_DIRECTORY);

	return dir < 0 ? sf_fail(err, dir, "%s", strerror(-dir)) : enter(at, dir, err);
}

static int start_over(struct walk *walk, char *path, struct sf_error *err)
{
	free(walk->path);
	walk->rest = walk->path = path;
	return *path == '/' ? enter(walk->at, open("/", O_PATH | O_CLOEXEC), err) : 0;
}

static int follow(struct walk *walk, int link, struct sf_error *err)
{
	struct sf_location *at = walk->at;
	char target[PATH_MAX] = "";

	if (is_guest_in_sticky_dir(at))
		return sf_fail(
			err, -EACCES,
			"'%s' is a symbolic link that user %u has made in a shared directory, so it is not followed",
			at->name, at->st.st_uid);
	if (++walk->links > MAX_LINKS)
		return sf_fail(err, -ELOOP, "%s", strerror(ELOOP));
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return fail_errno(err);
	if (!*walk->rest) {
		char *path = *target == '/' ? sf_strdup(target) : sf_location_path_of(at, target);

		free(at->path);
		at->path = path;
		if (!geteuid() && at->st.st_uid)
			walk->stranger = at->st.st_uid;
	}
	return start_over(walk, sf_format("%s%s", target, walk->rest), err);
}

/* Through root, a link must not take its maker anywhere but to a file or directory of their own. */
static int check_owner(const struct walk *walk, struct sf_error *err)
{
	struct stat st = walk->at->st;

	if (walk->stranger == NO_USER)
		return 0;
	if (!st.st_mode && fstat(walk->at->dir, &st))
		return fail_errno(err);
	if (st.st_uid == walk->stranger)
		return 0;
	return sf_fail(
		err, -EACCES,
		"it is user %u's symbolic link to %s, which is not theirs, so it is not followed",
		walk->stranger, walk->at->path);
}

static bool is_in_proc(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) && fs.f_type == PROC_SUPER_MAGIC;
}

/* Takes the next name of the path. Returns 1 if more follow, 0 at the end, or a negative errno. */
static int step(struct walk *walk, struct sf_error *err)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	struct sf_location *at = walk->at;
	sf_cleanup(close) int entry = -1;
	int ret;

	walk->rest = strchrnul(name, '/');
	free(at->name);
	at->name = *name ? sf_strndup(name, walk->rest - name) : sf_strdup(".");
	at->st = (struct stat){ 0 };
	entry = openat(at->dir, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (entry < 0 ? errno != ENOENT || *walk->rest : fstat(entry, &at->st))
		return fail_errno(err);
	/* Only the kernel can follow these: the text of one may be "pipe:[7]". */
	at->magic = S_ISLNK(at->st.st_mode) && is_in_proc(entry);
	if (at->magic && fstatat(at->dir, at->name, &at->st, 0))
		return fail_errno(err);
	ret = *walk->rest ? 0 : check_owner(walk, err);
	if (!ret && S_ISLNK(at->st.st_mode))
		return follow(walk, entry, err) ?: 1;
	if (ret || !*walk->rest)
		return ret;
	return enter_named(at, err) ?: 1;
}

int sf_location_find(struct sf_location *at, const char *path, struct sf_error *err)
{
	struct walk walk = { .at = at, .stranger = NO_USER };
	int ret = 0;

	*at = (struct sf_location){ .dir = -1, .path = sf_strdup(path) };
	if (!*path)
		return sf_fail_usage(err, "the name is empty");
	if (*path != '/')
		ret = enter(at, open(".", O_PATH | O_CLOEXEC), err);
	ret = ret ?: start_over(&walk, sf_strdup(path), err) ?: 1;
	while (ret > 0)
		ret = step(&walk, err);
	free(walk.path);
	return ret;
}

int sf_location_beside(struct sf_location *at, const struct sf_location *beside, const char *suffix)
{
	*at = (struct sf_location){ .name = sf_format("%s%s", beside->name, suffix) };
	at->path = sf_location_path_of(beside, at->name);
	at->dir = fcntl(beside->dir, F_DUPFD_CLOEXEC, 0);
	return at->dir < 0 ? -errno : 0;
}

int sf_location_unique(struct sf_location *at, const struct sf_location *beside, const char *infix)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	char suffix[RANDOM_LETTERS + 1] = "";
	sf_cleanup(free) char *both = NULL;
	int ret = getrandom(suffix, RANDOM_LETTERS, 0) < 0 ? -errno : 0;

	for (size_t i = 0; i < RANDOM_LETTERS; i++)
		suffix[i] = letters[(u8)suffix[i] % strlen(letters)];
	both = sf_format("%s%s", infix, suffix);
	return sf_location_beside(at, beside, both) ?: ret;
}

void sf_location_release(struct sf_location *at)
{
	if (at->path)
		close_on_exit(&at->dir);
	free(at->name);
	free(at->path);
	*at = (struct sf_location){ 0 };
}

int sf_location_open(const struct sf_location *at, int flags)
{
	int fd = openat(at->dir, at->name,
			flags | O_CLOEXEC | O_NOCTTY | (at->magic ? 0 : O_NOFOLLOW), 0600);

	return fd < 0 ? -errno : fd;
}

/* NFS and 9p have no O_TMPFILE. */
int sf_location_open_unnamed(const struct sf_location *beside)
{
	sf_cleanup(sf_location_release) struct sf_location at = { 0 };
	int fd = sf_location_unique(&at, beside, ".") ?:
			 sf_location_open(&at, O_RDWR | O_CREAT | O_EXCL);

	if (fd >= 0)
		unlinkat(at.dir, at.name, 0);
	return fd;
}

char *sf_location_path_of(const struct sf_location *beside, const char *name)
{
	return sf_format("%.*s%s", (int)(basename(beside->path) - beside->path), beside->path,
			 name);
}
