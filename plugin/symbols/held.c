// SPDX-License-Identifier: LGPL-2.1
#include "symbols/held.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/thread.h"
#include "symbols/open.h"

#define MAX_HELD 16384
/* Of the limit on descriptors, most is left to the events. */
#define LIMIT_PART 4
#define DELETED	   " (deleted)"

struct entry {
	u64 key;
	u64 used;
	int fd;
	int mounts;   /* for a root, its mount namespace, which keeps what is mounted below; else -1
		       */
	u64 identity; /* for a root, its key in roots */
};

struct sf_held {
	pthread_mutex_t lock;
	struct sf_map entries;
	struct sf_map roots;
	size_t limit;
	u64 own_root;
	u64 own_mount;
};

/* A hash of the root directory and mount namespace; 0 if @process is gone or may not be read. */
static u64 root_identity(const char *process)
{
	sf_cleanup(free) char *root = sf_format("/proc/%s/root", process);
	sf_cleanup(free) char *mounts = sf_format("/proc/%s/ns/mnt", process);
	struct stat directory, ns;

	if (stat(root, &directory) || stat(mounts, &ns))
		return 0;
	return sf_hash_mix(sf_hash_mix(sf_hash_mix(0, ns.st_ino), directory.st_dev),
			   directory.st_ino);
}

static u64 mount_of(int fd)
{
	static const char label[] = "\nmnt_id:";
	sf_cleanup(free) char *info = sf_read_line("/proc/self/fdinfo/%d", fd);
	const char *line = info ? strstr(info, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

struct sf_held *sf_held_new(void)
{
	struct sf_held *held = sf_new(struct sf_held);
	sf_cleanup(close) int root = open("/", O_PATH | O_CLOEXEC);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	pthread_mutex_init(&held->lock, NULL);
	held->limit = sf_min(files.rlim_cur / LIMIT_PART, MAX_HELD);
	held->own_root = root_identity("self");
	held->own_mount = mount_of(root);
	return held;
}

static void free_entry(void *value)
{
	struct entry *entry = value;

	close(entry->fd);
	close_on_exit(&entry->mounts);
	free(entry);
}

void sf_held_free(struct sf_held *held)
{
	if (!held)
		return;
	sf_map_release(&held->entries, free_entry);
	sf_map_release(&held->roots, NULL);
	pthread_mutex_destroy(&held->lock);
	free(held);
}

u64 sf_held_file_key(const char *path, const struct sf_build_id *id, u64 inode)
{
	return sf_hash_mix(sf_hash_mix(sf_hash_bytes(path, strlen(path)), inode),
			   sf_hash_bytes(id->bytes, id->size));
}

u64 sf_held_root_key(const char *path)
{
	return sf_hash_bytes(path, strlen(path));
}

static struct sf_held_path path_of(const struct entry *entry)
{
	struct sf_held_path path = { "" };

	if (entry)
		snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", entry->fd);
	return path;
}

/* Touches what @map has for @key, and gives its path in *@path. Returns whether to add it. */
static bool is_wanted(struct sf_held *held, const struct sf_map *map, u64 key,
		      struct sf_held_path *path)
{
	sf_guard(&held->lock);
	struct entry *entry = sf_map_get(map, key);

	*path = path_of(entry);
	if (entry)
		entry->used = sf_now();
	return !entry && held->entries.count < held->limit;
}

static void add(struct sf_held *held, struct entry entry)
{
	sf_guard(&held->lock);
	struct entry *copy = sf_new(struct entry);

	*copy = entry;
	copy->used = sf_now();
	sf_map_add(&held->entries, entry.key, copy);
	if (entry.identity)
		sf_map_add(&held->roots, entry.identity, copy);
}

/* Whether the link at @link leads to @path, or did until the file was deleted. */
static bool leads_to(const char *link, const char *path)
{
	char target[PATH_MAX] = "";
	size_t len = strlen(path);

	return readlink(link, target, sizeof(target) - 1) > 0 && !strncmp(target, path, len) &&
	       (!target[len] || !strcmp(target + len, DELETED));
}

/*
 * Only map_files has every kind of file, but it needs privilege, and the range must be unchanged.
 */
static int find_file(const struct sf_mmap *map)
{
	sf_cleanup(free) char *mapped = sf_format("/proc/%u/map_files/%llx-%llx", map->pid,
						  map->start, map->start + map->len);
	sf_cleanup(free) char *exe = sf_format("/proc/%u/exe", map->pid);
	sf_cleanup(free) char *named = sf_format("/proc/%u/root%s", map->pid, map->path);
	int fd = leads_to(mapped, map->path) ? open(mapped, O_PATH | O_CLOEXEC) : -1;

	if (fd < 0 && leads_to(exe, map->path))
		fd = open(exe, O_PATH | O_CLOEXEC);
	return fd < 0 ? sf_open_path(named) : fd;
}

/* A descriptor would make umount(2) fail. One for a private copy of the mount does not. */
static int leave_mount(const struct sf_held *held, int fd)
{
	int copy = -1;

	if (mount_of(fd) != held->own_mount)
		copy = (int)syscall(SYS_open_tree, fd, "",
				    AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (copy < 0)
		return fd;
	close(fd);
	return copy;
}

void sf_held_add_file(struct sf_held *held, const struct sf_mmap *map)
{
	u64 key = sf_held_file_key(map->path, &map->build_id, map->inode);
	struct sf_held_path path;
	int fd;

	if (map->path[0] != '/' || map->path[1] == '/' ||
	    !is_wanted(held, &held->entries, key, &path))
		return;
	fd = find_file(map);
	if (fd >= 0)
		add(held, (struct entry){ .key = key, .fd = leave_mount(held, fd), .mounts = -1 });
}

struct sf_held_path sf_held_add_root(struct sf_held *held, u32 pid)
{
	sf_cleanup(free) char *process = sf_format("%u", pid);
	sf_cleanup(free) char *directory = sf_format("/proc/%u/root", pid);
	sf_cleanup(free) char *mounts = sf_format("/proc/%u/ns/mnt", pid);
	struct entry entry = { .identity = root_identity(process) };
	struct sf_held_path path = { "" };

	if (!entry.identity || entry.identity == held->own_root ||
	    !is_wanted(held, &held->roots, entry.identity, &path))
		return path;
	entry.fd = open(directory, O_PATH | O_CLOEXEC);
	if (entry.fd < 0)
		return path;
	entry.mounts = open(mounts, O_RDONLY | O_CLOEXEC);
	path = path_of(&entry);
	entry.key = sf_held_root_key(path.text);
	add(held, entry);
	return path;
}

struct sf_held_path sf_held_find(struct sf_held *held, u64 key)
{
	sf_guard(&held->lock);

	return path_of(sf_map_get(&held->entries, key));
}

void sf_held_touch(struct sf_held *held, u64 key, u64 time)
{
	sf_guard(&held->lock);
	struct entry *entry = sf_map_get(&held->entries, key);

	if (entry)
		entry->used = sf_max(entry->used, time);
}

void sf_held_expire(struct sf_held *held, u64 time)
{
	SF_VEC(struct entry *) old = { 0 };

	pthread_mutex_lock(&held->lock);
	sf_map_for_each(slot, &held->entries)
		if (((struct entry *)slot->value)->used < time)
			*sf_vec_add(&old) = slot->value;
	sf_vec_for_each(entry, &old) {
		sf_map_remove(&held->entries, (*entry)->key);
		sf_map_remove(&held->roots, (*entry)->identity);
	}
	pthread_mutex_unlock(&held->lock);
	/* The last close of a deleted file frees its blocks, which the drain must not wait for. */
	sf_vec_for_each(entry, &old)
		free_entry(*entry);
	free(old.at);
}
