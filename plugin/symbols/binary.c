// SPDX-License-Identifier: LGPL-2.1
#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <link.h>
#include <linux/fs.h>
#include <lzma.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/location.h"
#include "symbols/open.h"

#define MIN_UNPACKED (256 * 1024UL)
#define MAX_UNPACKED (256 * 1024UL * 1024)

#define MEMBER_ALIGN	4096
#define MAX_BEFORE_CODE (256 * 1024UL * 1024)

void sf_build_id_set(struct sf_build_id *id, const void *bytes, size_t size)
{
	id->size = sf_min(size, SF_BUILD_ID_MAX);
	memcpy(id->bytes, bytes, id->size);
}

static struct sf_binary *from_elf(Elf *elf)
{
	struct sf_binary *binary = sf_new(struct sf_binary);
	const void *id;
	GElf_Phdr segment;
	ssize_t id_size;

	binary->elf = elf;
	if (!gelf_getehdr(elf, &binary->header)) {
		sf_binary_free(binary);
		return NULL;
	}
	binary->bytes = (const u8 *)elf_rawfile(elf, &binary->size);
	id_size = dwelf_elf_gnu_build_id(elf, &id);
	if (id_size > 0)
		sf_build_id_set(&binary->build_id, id, id_size);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*sf_vec_add(&binary->segments) = segment;
	return binary;
}

static struct sf_binary *from_copy(void *copy, size_t size)
{
	struct sf_binary *binary;

	elf_version(EV_CURRENT);
	binary = from_elf(elf_memory(copy, size));
	if (binary)
		binary->copy = copy;
	else
		free(copy);
	return binary;
}

static u64 start_of_member(int fd, u64 offset)
{
	char magic[SELFMAG];

	for (u64 back = 0; back < offset && back < MAX_BEFORE_CODE; back += MEMBER_ALIGN)
		if (pread(fd, magic, SELFMAG, (off_t)(offset - back)) == SELFMAG &&
		    !memcmp(magic, ELFMAG, SELFMAG))
			return offset - back;
	return 0;
}

/*
 * A library that is mapped from an archive lies there whole, from the start of a page. Its offsets
 * are made those of the archive, which are the ones that its mappings have.
 */
static struct sf_binary *from_archive(int fd, size_t size, u64 offset)
{
	u64 start = offset < size ? start_of_member(fd, offset) : 0;
	u8 *archive = start ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
				   fd, 0) :
			      MAP_FAILED;
	struct sf_binary *binary =
		archive == MAP_FAILED ? NULL :
					from_elf(elf_memory((char *)archive + start, size - start));

	if (!binary) {
		if (archive != MAP_FAILED)
			munmap(archive, size);
		return NULL;
	}
	binary->bytes = binary->archive = archive;
	binary->size = size;
	sf_vec_for_each(segment, &binary->segments)
		segment->p_offset += start;
	return binary;
}

static struct sf_binary *from_file(int fd, const char *path, const struct stat *st, u64 member)
{
	elf_version(EV_CURRENT);
	if (member)
		return from_archive(fd, st->st_size, member);
	/* libdw unpacks without a limit, so it gets no stranger's file. */
	if (strstr(basename(path), ".ko.") && sf_uid_is_trusted(st->st_uid))
		return from_elf(dwelf_elf_begin(fd));
	return from_elf(elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

struct sf_binary *sf_binary_open_member(u64 member, const char *path_fmt, ...)
{
	sf_cleanup(close) int fd = -1;
	struct sf_binary *binary;
	char path[PATH_MAX];
	union {
		long as_declared;
		u32 as_written;
	} generation = { 0 };
	struct stat st;
	va_list args;
	int len;

	va_start(args, path_fmt);
	len = vsnprintf(path, sizeof(path), path_fmt, args);
	va_end(args);
	if (len < PATH_MAX)
		fd = sf_open_regular(path, &st);
	binary = fd < 0 ? NULL : from_file(fd, path, &st, member);
	if (!binary)
		return NULL;
	/* A recording can name more files than a process may hold open. */
	elf_cntl(binary->elf, ELF_C_FDDONE);
	binary->path = sf_strdup(path);
	binary->stat = st;
	if (!ioctl(fd, FS_IOC_GETVERSION, &generation))
		binary->generation = generation.as_written;
	return binary;
}

struct sf_binary *sf_binary_own_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!image)
		return NULL;
	/* The section headers come last. libelf wants memory that it may write to. */
	size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	return from_copy(memcpy(sf_alloc(1, size), image, size), size);
}

struct sf_binary *sf_binary_mini_debug_info(const struct sf_binary *binary)
{
	GElf_Shdr header;
	Elf_Data *packed = elf_getdata(sf_binary_section(binary, ".gnu_debugdata", &header), NULL);
	lzma_ret ret = LZMA_BUF_ERROR;

	for (size_t room = MIN_UNPACKED; packed && ret == LZMA_BUF_ERROR && room <= MAX_UNPACKED;
	     room *= 4) {
		sf_cleanup(free) u8 *bytes = sf_alloc(room, 1);
		uint64_t memory = MAX_UNPACKED;
		size_t taken = 0, size = 0;

		ret = lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &taken,
						packed->d_size, bytes, &size, room);
		if (ret == LZMA_OK)
			return from_copy(sf_take(bytes), size);
	}
	return NULL;
}

void sf_binary_free(struct sf_binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	if (binary->archive)
		munmap(binary->archive, binary->size);
	free(binary->segments.at);
	free(binary->path);
	free(binary->copy);
	free(binary);
}

bool sf_binary_was_written(const struct sf_binary *binary)
{
	const struct stat *then = &binary->stat;
	struct stat now;

	return binary->path && !stat(binary->path, &now) && now.st_ino == then->st_ino &&
	       now.st_dev == then->st_dev &&
	       (now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec || now.st_size != then->st_size);
}

static void map_zeros(int number, siginfo_t *info, void *context)
{
	size_t page = getauxval(AT_PAGESZ);
	void *start = (char *)info->si_addr - (uintptr_t)info->si_addr % page;

	if (info->si_code == BUS_ADRERR &&
	    mmap(start, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == start)
		return;
	signal(SIGBUS, SIG_DFL);
	raise(SIGBUS);
}

void sf_binaries_survive_truncation(void)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO },
		  NULL);
}

const char *sf_binary_section_name(const struct sf_binary *binary, const GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (!elf_getshdrstrndx(binary->elf, &names))
		name = elf_strptr(binary->elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *sf_binary_section(const struct sf_binary *binary, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(binary->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(sf_binary_section_name(binary, header), name))
			break;
	return section;
}

bool sf_binary_address(const struct sf_binary *binary, u64 offset, u64 *address)
{
	bool found = false;

	for (size_t i = 0; i < binary->segments.count; i++) {
		const GElf_Phdr *segment = &binary->segments.at[i];
		u64 into = offset - segment->p_offset;

		if (into >= segment->p_memsz)
			continue;
		*address = segment->p_vaddr + into;
		found = true;
		if (into < segment->p_filesz)
			break;
	}
	return found;
}

void sf_build_id_from_notes(struct sf_build_id *id, const void *notes, size_t size)
{
	struct sf_cursor cur = sf_cursor_over(notes, size, 0, false);

	while (sf_cursor_left(&cur)) {
		u64 name_size = sf_cursor_u32(&cur);
		u64 id_size = sf_cursor_u32(&cur);
		u32 type = sf_cursor_u32(&cur);
		const void *name = sf_cursor_bytes(&cur, sf_round_up(name_size, 4));
		const void *bytes = sf_cursor_bytes(&cur, sf_round_up(id_size, 4));

		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size))
			sf_build_id_set(id, bytes, id_size);
	}
}

/* Older perf pads a short id with zeros, and does not say how long it was. */
bool sf_build_id_equal(const struct sf_build_id *a, const struct sf_build_id *b)
{
	for (size_t i = 0; i < SF_BUILD_ID_MAX; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}

struct sf_build_id_text sf_build_id_text(const struct sf_build_id *id)
{
	struct sf_build_id_text text = { "" };

	for (size_t i = 0; i < id->size && i < SF_BUILD_ID_MAX; i++)
		snprintf(&text.hex[2 * i], 3, "%02x", id->bytes[i]);
	return text;
}
