// SPDX-License-Identifier: LGPL-2.1
#include "symbols/dso.h"

#include <time.h>

#include "base/error.h"
#include "symbols/debug-file.h"
#include "symbols/debug-info.h"
#include "symbols/debuginfod.h"
#include "symbols/held.h"
#include "symbols/open.h"
#include "symbols/seek.h"
#include "symbols/survey.h"

/* So long a file that was read is kept for the next run of its program. */
#define IDLE_TIME (5 * NSEC_PER_SEC)

/* The kernel's names for memory that has no file, by how they begin. */
static const struct special {
	const char *prefix;
	enum sf_dso_kind kind;
	const char *label;
} specials[] = {
	{ "//anon", SF_DSO_ANON, "anon" },
	{ "[anon", SF_DSO_ANON, "anon" },
	{ "/dev/zero", SF_DSO_ANON, "anon" },
	{ "/anon_hugepage", SF_DSO_ANON, "anon" },
	{ "/SYSV", SF_DSO_ANON },
	{ "[heap]", SF_DSO_ANON, "heap" },
	{ "[stack", SF_DSO_STACK, "stack" },
	{ "[vdso", SF_DSO_VDSO },
	{ "[", SF_DSO_OTHER },
};

/* One search for the file of a mapping. */
struct search {
	struct sf_dsos *dsos;
	struct sf_dso *dso;
	const struct sf_build_id *id;
	bool saw_another; /* a file is in its place, but not the recorded one */
};

static bool key_matches(const void *value, const void *wanted)
{
	const struct sf_dso_key *a = &((const struct sf_dso *)value)->key, *b = wanted;

	return a->path == b->path && a->root == b->root && a->inode == b->inode &&
	       a->generation == b->generation && a->member == b->member &&
	       sf_build_id_equal(&a->build_id, &b->build_id);
}

static const struct special *special_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(specials); i++)
		if (!strncmp(path, specials[i].prefix, strlen(specials[i].prefix)))
			return &specials[i];
	return NULL;
}

static bool is_archive(const char *path)
{
	const char *dot = strrchr(path, '.') ?: "";

	return !strcmp(dot, ".apk") || !strcmp(dot, ".jar") || !strcmp(dot, ".zip");
}

static u64 hash_of(const struct sf_dso_key *key)
{
	return sf_hash_mix(sf_hash_mix(key->path->id, key->inode),
			   (uintptr_t)key->root + key->generation + key->member +
				   sf_hash_bytes(key->build_id.bytes,
						 sf_min(key->build_id.size, sizeof(u64))));
}

static u64 held_key(const struct sf_dso_key *key)
{
	return sf_held_file_key(key->path->text, &key->build_id, key->inode);
}

struct sf_dso *sf_dsos_get(struct sf_dsos *dsos, const struct sf_mmap *map,
			   const struct sf_name *root)
{
	const char *path = *map->path ? map->path : "//anon";
	const struct special *special = special_of(path);
	struct sf_dso_key key = { sf_session_str(dsos->session, path), .build_id = map->build_id };
	struct sf_dso *dso;
	u64 hash;

	key.build_id.size = sf_min(key.build_id.size, SF_BUILD_ID_MAX);
	if (!special) {
		key.root = root;
		key.inode = map->inode;
		key.generation = map->generation;
		key.member = map->exec && is_archive(path) ? map->pgoff : 0;
	}
	hash = hash_of(&key);
	dso = sf_map_find(&dsos->all, hash, key_matches, &key);
	if (dso)
		return dso;
	dso = sf_new(struct sf_dso);
	dso->key = key;
	dso->kind = special ? special->kind : SF_DSO_FILE;
	dso->label = special && special->label ? sf_session_str(dsos->session, special->label) :
						 key.path;
	sf_map_add(&dsos->all, hash, dso);
	return dso;
}

static void free_dso(void *value)
{
	struct sf_dso *dso = value;

	sf_survey_free(dso->survey);
	sf_debug_info_free(dso->info);
	sf_symtab_release(&dso->symtab);
	sf_binary_free(dso->binary);
	sf_binary_free(dso->debug);
	free(dso);
}

void sf_dsos_free_changed(struct sf_dsos *dsos)
{
	sf_vec_for_each(dso, &dsos->changed)
		free_dso(*dso);
	dsos->changed.count = 0;
}

void sf_dsos_sweep(struct sf_dsos *dsos, u64 time)
{
	struct sf_map all = dsos->all;

	dsos->all = (struct sf_map){ 0 };
	sf_map_for_each(slot, &all) {
		struct sf_dso *dso = slot->value;

		if (dso->mappings || !dso->used)
			dso->used = time;
		if (time > dso->used + (dso->binary ? IDLE_TIME : 0)) {
			sf_dso_seek(dsos, dso);
			free_dso(dso);
			continue;
		}
		sf_map_add(&dsos->all, slot->key, dso);
		if (dso->kind == SF_DSO_FILE)
			sf_held_touch(dsos->options.held, held_key(&dso->key), time);
		if (dso->key.root)
			sf_held_touch(dsos->options.held, sf_held_root_key(dso->key.root->text),
				      time);
	}
	sf_map_release(&all, NULL);
}

void sf_dsos_release(struct sf_dsos *dsos)
{
	sf_dsos_free_changed(dsos);
	free(dsos->changed.at);
	sf_debuginfod_free(dsos->debuginfod);
	sf_map_release(&dsos->all, free_dso);
	sf_map_release(&dsos->build_ids, free);
}

void sf_dsos_set_build_id(struct sf_dsos *dsos, const char *path, const struct sf_build_id *id)
{
	u32 key = sf_session_str(dsos->session, path)->id;
	struct sf_build_id *copy = sf_new(struct sf_build_id);

	*copy = *id;
	copy->size = sf_min(id->size, SF_BUILD_ID_MAX);
	free(sf_map_remove(&dsos->build_ids, key));
	sf_map_add(&dsos->build_ids, key, copy);
}

const struct sf_build_id *sf_dso_build_id(const struct sf_dsos *dsos, const struct sf_dso *dso)
{
	const struct sf_build_id *listed = sf_map_get(&dsos->build_ids, dso->key.path->id);

	return listed && !dso->key.build_id.size ? listed : &dso->key.build_id;
}

/*
 * Device numbers are no help: overlayfs and btrfs show stat() other ones than they show perf.
 * overlayfs also keeps the layer in the high bits of an inode number.
 */
static bool has_recorded_inode(const struct sf_dso_key *key, const struct sf_binary *binary)
{
	if (key->inode && (u32)key->inode != (u32)binary->stat.st_ino)
		return false;
	return !key->generation || !binary->generation ||
	       (u32)key->generation == binary->generation;
}

/* Keeps @binary if it is the recorded file, as far as the recording tells. */
static bool consider(struct search *search, struct sf_binary *binary)
{
	struct sf_dso *dso = search->dso;
	bool by_inode = !search->id->size && !search->dsos->options.symfs;

	if (!binary)
		return false;
	if (by_inode ? !has_recorded_inode(&dso->key, binary) :
		       search->id->size && !sf_build_id_equal(search->id, &binary->build_id)) {
		search->saw_another = true;
		sf_binary_free(binary);
		return false;
	}
	dso->binary = binary;
	dso->by_inode = by_inode;
	return true;
}

/* /proc/PID of a live process leads to its files, even deleted ones and those of a container. */
static bool search_process(struct search *search, const struct sf_mapping *mapping, u32 pid)
{
	const struct sf_dso_key *key = &search->dso->key;
	bool saw_another = search->saw_another, found;

	/* The pid may have been reused, so a build id or an inode must confirm the file. */
	if (!search->dsos->options.this_boot || (!search->id->size && !key->inode))
		return false;
	found = consider(search, sf_binary_open_member(key->member, "/proc/%u/root%s", pid,
						       key->path->text)) ||
		consider(search, sf_binary_open_member(key->member, "/proc/%u/map_files/%llx-%llx",
						       pid, mapping->start, mapping->end)) ||
		consider(search, sf_binary_open_member(key->member, "/proc/%u/exe", pid));
	search->saw_another = saw_another;
	return found;
}

static bool search_held(struct search *search)
{
	struct sf_held *held = search->dsos->options.held;
	struct sf_dso *dso = search->dso;
	const struct sf_dso_key *key = &dso->key;
	struct sf_held_path path;

	if (!held)
		return false;
	path = sf_held_find(held, held_key(key));
	if (!*path.text || !consider(search, sf_binary_open_member(key->member, "%s", path.text)))
		return false;
	/* Its debug files are looked for beside it. */
	free(dso->binary->path);
	dso->binary->path =
		sf_format("%s%s", dso->key.root ? dso->key.root->text : "", dso->key.path->text);
	return true;
}

static bool search_file(struct search *search, const struct sf_mapping *mapping, u32 pid)
{
	const struct sf_dso_key *key = &search->dso->key;
	const char *symfs = search->dsos->options.symfs, *path = key->path->text;

	if (symfs)
		return consider(search, sf_binary_open_member(key->member, "%s/%s", symfs, path)) ||
		       consider(search,
				sf_binary_open_member(key->member, "%s/%s", symfs, basename(path)));
	return search_held(search) ||
	       (key->root && consider(search, sf_binary_open_member(key->member, "%s%s",
								    key->root->text, path))) ||
	       consider(search, sf_binary_open_member(key->member, "%s", path)) ||
	       search_process(search, mapping, pid);
}

static bool search_caches(struct search *search, const char *entry)
{
	const char *symfs = search->dsos->options.symfs;

	return (symfs && consider(search, sf_perf_cache_open(symfs, search->id, entry))) ||
	       consider(search, sf_perf_cache_open(NULL, search->id, entry));
}

static void search_vdso(struct search *search, const struct sf_mapping *mapping)
{
	/*
	 * A kernel has one vdso for each word size, and only a 32-bit process has it below 4 GiB.
	 */
	bool our_size = (mapping->start > UINT32_MAX) == (sizeof(long) == 8);

	if (our_size && (search->id->size || search->dsos->options.this_boot) &&
	    consider(search, sf_binary_own_vdso()))
		return;
	if (our_size || search->dso->key.build_id.size || !search->dsos->options.this_boot)
		search_caches(search, "vdso");
}

static void report_change(struct sf_dso *dso)
{
	if (!dso->reported)
		sf_warn("%s has changed since it was recorded, so its symbols are not used; give --symfs a directory that holds the recorded file",
			dso->key.path->text);
	dso->reported = true;
}

static void search_for(struct sf_dsos *dsos, const struct sf_mapping *mapping, u32 pid)
{
	struct sf_dso *dso = mapping->dso;
	struct search search = { dsos, dso, sf_dso_build_id(dsos, dso) };

	dso->searched = true;
	if (dso->kind == SF_DSO_VDSO)
		search_vdso(&search, mapping);
	if (dso->kind != SF_DSO_FILE || search_file(&search, mapping, pid) ||
	    search_caches(&search, "elf") ||
	    consider(&search, sf_debuginfod_fetch(dsos->debuginfod, SF_DEBUGINFOD_EXECUTABLE,
						  search.id, dso->key.path->text)))
		return;
	if (dsos->options.silent)
		return;
	if (search.saw_another) {
		report_change(dso);
	} else if (search.id->size && !dsos->told_of_missing) {
		sf_note("%s was not found, so its functions have no names, nor those of other missing files; give --symfs a directory that holds them",
			dso->key.path->text);
		dsos->told_of_missing = true;
	}
}

/* Copying over a file keeps its inode. A time in the future comes from another machine's clock. */
static bool written_since(const struct sf_binary *binary, u64 wall_time)
{
	const struct timespec *written = &binary->stat.st_mtim;

	return wall_time && written->tv_sec * NSEC_PER_SEC + written->tv_nsec > wall_time &&
	       written->tv_sec > 0 && written->tv_sec <= time(NULL);
}

/* Writing to a file changes our mapping of it too, so what was read from that is void. */
static void check_for_change(struct sf_dsos *dsos, struct sf_dso *dso)
{
	struct sf_dso *old;

	dso->round = dsos->round;
	if (!dso->binary || !sf_binary_was_written(dso->binary))
		return;
	old = *sf_vec_add(&dsos->changed) = sf_new(struct sf_dso);
	*old = *dso;
	*dso = (struct sf_dso){ old->key,  old->kind,  old->label,   old->mappings,
				old->used, old->round, old->has_code };
}

const struct sf_binary *sf_dso_open(struct sf_dsos *dsos, const struct sf_mapping *mapping, u32 pid)
{
	struct sf_dso *dso = mapping->dso;

	if (sf_unlikely(dso->round != dsos->round))
		check_for_change(dsos, dso);
	if (!dso->searched)
		search_for(dsos, mapping, pid);
	if (dso->by_inode && dso->kind == SF_DSO_FILE &&
	    written_since(dso->binary, mapping->wall_time)) {
		report_change(dso);
		return NULL;
	}
	return dso->binary;
}

static int open_below(const char *root, const char *path, u64 inode, struct stat *st)
{
	sf_cleanup(free) char *whole = sf_format("%s%s", root, path);
	int fd = sf_open_regular(whole, st);

	if (fd < 0 || !inode || (u32)inode == (u32)st->st_ino)
		return fd;
	close(fd);
	return -1;
}

int sf_dso_open_plain(const struct sf_dsos *dsos, const struct sf_dso_key *key, struct stat *st)
{
	const char *symfs = dsos->options.symfs, *path = key->path->text;
	int fd = -1;

	if (symfs) {
		fd = open_below(symfs, path, 0, st);
		return fd >= 0 ? fd : open_below(symfs, strrchr(path, '/') ?: "", 0, st);
	}
	if (dsos->options.held)
		fd = open_below(sf_held_find(dsos->options.held, held_key(key)).text, "",
				key->inode, st);
	return fd >= 0 ? fd : open_below(key->root ? key->root->text : "", path, key->inode, st);
}

const struct sf_name *sf_dso_text_map(struct sf_dsos *dsos, const struct sf_mapping *mapping)
{
	struct sf_dso *dso = mapping->dso;
	struct sf_text_map *map = &dso->text_map;
	const struct sf_build_id *id = sf_dso_build_id(dsos, dso);

	if (dso->text_map_name && map->pgoff == mapping->pgoff &&
	    map->size == mapping->end - mapping->start)
		return dso->text_map_name;
	if (!id->size && dso->binary && !dso->reported)
		id = &dso->binary->build_id;
	*map = (struct sf_text_map){ mapping->pgoff, mapping->end - mapping->start };
	memcpy(map->build_id, sf_build_id_text(id).hex, sizeof(map->build_id));
	return dso->text_map_name = sf_text_map_name(dsos->session, map);
}

size_t sf_dso_roots(const struct sf_dsos *dsos, const struct sf_dso *dso,
		    const char *roots[SF_DSO_ROOTS])
{
	size_t count = 0;

	if (dsos->options.symfs)
		roots[count++] = dsos->options.symfs;
	if (dso->key.root)
		roots[count++] = dso->key.root->text;
	roots[count++] = "";
	return count;
}

const struct sf_binary *sf_dso_debug(struct sf_dsos *dsos, struct sf_dso *dso)
{
	const char *roots[SF_DSO_ROOTS];
	size_t nr_roots = sf_dso_roots(dsos, dso, roots);
	const struct sf_build_id *id = &dso->binary->build_id;

	if (dso->searched_debug)
		return dso->debug;
	dso->searched_debug = true;
	for (size_t i = 0; !dso->debug && i < nr_roots; i++)
		dso->debug = sf_debug_file_find(roots[i], dso->key.path->text, dso->binary);
	if (!dso->debug && dso->binary->path)
		dso->debug = sf_debug_file_find("", dso->binary->path, dso->binary);
	if (!dso->debug && dsos->options.symfs)
		dso->debug = sf_perf_cache_open(dsos->options.symfs, id, "debug");
	if (!dso->debug)
		dso->debug = sf_perf_cache_open(NULL, id, "debug");
	if (!dso->debug && dsos->debuginfod && dso->kind == SF_DSO_FILE &&
	    !sf_binary_section(dso->binary, ".debug_info", &(GElf_Shdr){ 0 }))
		dso->debug = sf_debuginfod_fetch(dsos->debuginfod, SF_DEBUGINFOD_DEBUG, id,
						 dso->key.path->text);
	return dso->debug;
}

struct sf_symtab *sf_dso_symtab(struct sf_dsos *dsos, struct sf_dso *dso)
{
	if (!dso->has_symbols)
		sf_symtab_load(&dso->symtab, dso->binary, sf_dso_debug(dsos, dso));
	dso->has_symbols = true;
	return &dso->symtab;
}

struct sf_hit sf_dso_symbol(struct sf_dsos *dsos, struct sf_dso *dso, u64 address)
{
	return sf_symtab_find(sf_dso_symtab(dsos, dso), dsos->session, address);
}
