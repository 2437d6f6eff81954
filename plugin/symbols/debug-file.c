// SPDX-License-Identifier: LGPL-2.1
#include "symbols/debug-file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

struct sf_binary *sf_binary_with_id(struct sf_binary *binary, const struct sf_build_id *id)
{
	if (binary && sf_build_id_equal(&binary->build_id, id))
		return binary;
	sf_binary_free(binary);
	return NULL;
}

char *sf_perf_cache_path(const char *symfs, const struct sf_build_id *id, const char *entry)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = symfs ? symfs : getenv("HOME");
	struct sf_build_id_text text = sf_build_id_text(id);

	if (!id->size)
		return NULL;
	if (chosen && !symfs)
		return sf_format("%s/.build-id/%.2s/%s/%s", chosen, text.hex, text.hex + 2, entry);
	if (!home)
		return NULL;
	return sf_format("%s/.debug/.build-id/%.2s/%s/%s", home, text.hex, text.hex + 2, entry);
}

struct sf_binary *sf_perf_cache_open(const char *symfs, const struct sf_build_id *id,
				     const char *entry)
{
	sf_cleanup(free) char *path = sf_perf_cache_path(symfs, id, entry);

	return path ? sf_binary_with_id(sf_binary_open("%s", path), id) : NULL;
}

struct sf_binary *sf_debug_file_by_id(const char *root, const struct sf_build_id *id)
{
	struct sf_build_id_text text = sf_build_id_text(id);

	if (!id->size)
		return NULL;
	return sf_binary_with_id(sf_binary_open("%s" SF_SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug",
						root, text.hex, text.hex + 2),
				 id);
}

static bool belongs_to(const struct sf_binary *debug, const struct sf_binary *binary, u32 crc)
{
	/* A debuglink may give the binary's own name, meaning that name in another directory. */
	if (debug->stat.st_ino == binary->stat.st_ino && debug->stat.st_dev == binary->stat.st_dev)
		return false;
	if (binary->build_id.size)
		return sf_build_id_equal(&debug->build_id, &binary->build_id);
	return crc32_z(0, debug->bytes, debug->size) == crc;
}

static struct sf_binary *by_name(const char *root, const char *path, const struct sf_binary *binary)
{
	static const struct {
		const char *before;
		const char *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { SF_SYSTEM_DEBUG_DIR, "" } };
	const char *base = basename(path);
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &crc);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct sf_binary *debug = sf_binary_open("%s%s%.*s%s%s%s", root, places[i].before,
							 (int)(base - path), path, places[i].after,
							 link ? link : base, link ? "" : ".debug");

		if (debug && belongs_to(debug, binary, crc))
			return debug;
		sf_binary_free(debug);
	}
	return NULL;
}

struct sf_binary *sf_debug_file_find(const char *root, const char *path,
				     const struct sf_binary *binary)
{
	struct sf_binary *debug = sf_debug_file_by_id(root, &binary->build_id);

	return debug ? debug : by_name(root, path, binary);
}
