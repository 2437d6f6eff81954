// SPDX-License-Identifier: LGPL-2.1
#include "symbols/debug-info.h"

#include <elfutils/libdwelf.h>

#include "symbols/debug-file.h"
#include "symbols/debuginfod.h"
#include "symbols/lines.h"
#include "symbols/unwind-table.h"

/* Unpacking takes about 20 ms for each megabyte of file. The C library's has four. */
#define HURRIED_SIZE (256 * 1024UL)

struct sf_debug_info {
	bool tried_dwarf;
	bool tried_lines;
	bool tried_eh_frame;
	bool tried_functions;
	Dwarf *dwarf;
	struct sf_binary *common_file; /* what dwz moved out of several debug files */
	Dwarf *common;
	struct sf_lines *lines;
	Dwarf_CFI *eh_frame;
	struct sf_ranges functions; /* by .eh_frame */
	struct sf_map rules;
};

void sf_debug_info_free(struct sf_debug_info *info)
{
	if (!info)
		return;
	sf_map_release(&info->rules, sf_rule_free);
	sf_ranges_release(&info->functions);
	sf_lines_free(info->lines);
	dwarf_cfi_end(info->eh_frame);
	dwarf_end(info->dwarf);
	dwarf_end(info->common);
	sf_binary_free(info->common_file);
	free(info);
}

static struct sf_debug_info *info_of(struct sf_dso *dso)
{
	if (!dso->info)
		dso->info = sf_new(struct sf_debug_info);
	return dso->info;
}

/* Old tools mark a compressed section by its name. */
static bool has_section(const struct sf_binary *binary, const char *suffix)
{
	char plain[32], packed[32];
	GElf_Shdr header;

	snprintf(plain, sizeof(plain), ".debug_%s", suffix);
	snprintf(packed, sizeof(packed), ".zdebug_%s", suffix);
	return binary && (sf_binary_section(binary, plain, &header) ||
			  sf_binary_section(binary, packed, &header));
}

/* The binary or its debug file, whichever has the section; or NULL. */
static const struct sf_binary *file_with(struct sf_dsos *dsos, struct sf_dso *dso,
					 const char *suffix)
{
	if (has_section(dso->binary, suffix))
		return dso->binary;
	return has_section(sf_dso_debug(dsos, dso), suffix) ? dso->debug : NULL;
}

static struct sf_binary *find_common(struct sf_dsos *dsos, const struct sf_dso *dso,
				     const struct sf_binary *file, const char *name,
				     const struct sf_build_id *id)
{
	const char *roots[SF_DSO_ROOTS];
	struct sf_binary *common = NULL;
	size_t count = sf_dso_roots(dsos, dso, roots);

	if (*name != '/' && file->path)
		common = sf_binary_with_id(sf_binary_open("%.*s%s",
							  (int)(basename(file->path) - file->path),
							  file->path, name),
					   id);
	for (size_t i = 0; !common && i < count; i++) {
		common = sf_debug_file_by_id(roots[i], id);
		if (!common)
			common = sf_binary_with_id(sf_binary_open("%s/%s", roots[i], name), id);
	}
	return common ?: sf_debuginfod_fetch(dsos->debuginfod, SF_DEBUGINFOD_DEBUG, id, name);
}

/* Left to itself, libdw would open whatever the link names, a pipe too. */
static bool link_common(struct sf_dsos *dsos, struct sf_dso *dso, const struct sf_binary *file)
{
	struct sf_debug_info *info = dso->info;
	struct sf_build_id id;
	const void *bytes;
	const char *name;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);

	if (size <= 0)
		return true;
	sf_build_id_set(&id, bytes, size);
	info->common_file = find_common(dsos, dso, file, name, &id);
	if (info->common_file)
		info->common = dwarf_begin_elf(info->common_file->elf, DWARF_C_READ, NULL);
	dwarf_setalt(info->dwarf, info->common);
	return info->common;
}

static Dwarf *dwarf_of(struct sf_dsos *dsos, struct sf_dso *dso)
{
	struct sf_debug_info *info = dso->info;
	const struct sf_binary *file;

	if (info->tried_dwarf)
		return info->dwarf;
	info->tried_dwarf = true;
	file = file_with(dsos, dso, "info");
	if (!file)
		file = file_with(dsos, dso, "frame");
	if (file)
		info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return info->dwarf;
}

static bool is_too_slow(const struct sf_dsos *dsos, const struct sf_binary *file)
{
	GElf_Shdr header;

	if (!dsos->options.hurry)
		return false;
	return file->size > HURRIED_SIZE && file->path &&
	       strstr(file->path, SF_SYSTEM_DEBUG_DIR "/") &&
	       sf_binary_section(file, ".debug_info", &header) && header.sh_flags & SHF_COMPRESSED;
}

struct sf_lines *sf_dso_source(struct sf_dsos *dsos, struct sf_dso *dso)
{
	struct sf_debug_info *info = info_of(dso);

	if (!info->tried_lines) {
		const struct sf_binary *file = file_with(dsos, dso, "info");

		info->tried_lines = true;
		if (file && !is_too_slow(dsos, file) && dwarf_of(dsos, dso) &&
		    link_common(dsos, dso, file))
			info->lines = sf_lines_new(info->dwarf, file, dsos->session);
	}
	return info->lines;
}

Dwarf *sf_dso_dwarf(struct sf_dsos *dsos, struct sf_dso *dso)
{
	return sf_dso_source(dsos, dso) ? dso->info->dwarf : NULL;
}

void sf_dso_lines(struct sf_dsos *dsos, struct sf_dso *dso, u64 address, struct sf_frame *frame)
{
	struct sf_lines *lines = sf_dso_source(dsos, dso);

	if (lines)
		sf_lines_describe(lines, address, frame);
}

u64 sf_dso_function_start(struct sf_dso *dso, u64 address)
{
	struct sf_debug_info *info = info_of(dso);
	const struct sf_range *function;

	if (!info->tried_functions) {
		GElf_Shdr header;
		Elf_Scn *section = sf_binary_section(dso->binary, ".eh_frame", &header);
		Elf_Data *data = elf_rawdata(section, NULL);

		if (section && data)
			sf_unwind_table_read(&info->functions, dso->binary->header.e_ident, data,
					     header.sh_addr);
	}
	info->tried_functions = true;
	function = sf_ranges_find(&info->functions, address);
	return function ? function->start : 0;
}

const struct sf_rule *sf_dso_rule(struct sf_dsos *dsos, struct sf_dso *dso, u64 address,
				  const struct sf_arch *arch)
{
	struct sf_debug_info *info = info_of(dso);
	struct sf_rule *rule = sf_map_get(&info->rules, address);

	if (rule)
		return rule;
	if (!info->tried_eh_frame)
		info->eh_frame = dwarf_getcfi_elf(dso->binary->elf);
	info->tried_eh_frame = true;
	rule = sf_rule_read(info->eh_frame, address, arch->nr_registers);
	if (!rule && file_with(dsos, dso, "frame"))
		rule = sf_rule_read(dwarf_getcfi(dwarf_of(dsos, dso)), address, arch->nr_registers);
	if (rule)
		sf_rule_summarize(rule, arch->sp, arch->fp);
	sf_map_add(&info->rules, address, rule ?: (void *)&sf_no_rule);
	return rule ?: &sf_no_rule;
}
