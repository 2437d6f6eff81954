// SPDX-License-Identifier: LGPL-2.1
#include "symbols/kcore.h"

#include <fcntl.h>
#include <gelf.h>

#include "base/map.h"

#define PAGE 4096
/* An instruction that starts in a page can be read whole from that page's copy. */
#define OVERLAP 16

struct page {
	size_t size;
	u8 bytes[PAGE + OVERLAP];
};

struct sf_kcore {
	int fd;
	SF_VEC(GElf_Phdr) segments;
	struct sf_map pages;
};

struct sf_kcore *sf_kcore_open(void)
{
	struct sf_kcore *kcore = sf_new(struct sf_kcore);
	GElf_Phdr segment;
	Elf *elf;

	kcore->fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	elf = elf_begin(kcore->fd, ELF_C_READ, NULL);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*sf_vec_add(&kcore->segments) = segment;
	elf_end(elf);
	return kcore;
}

void sf_kcore_free(struct sf_kcore *kcore)
{
	if (!kcore)
		return;
	if (kcore->fd >= 0)
		close(kcore->fd);
	free(kcore->segments.at);
	sf_map_release(&kcore->pages, free);
	free(kcore);
}

static struct page *read_page(struct sf_kcore *kcore, u64 start)
{
	sf_vec_for_each(segment, &kcore->segments) {
		u64 into = start - segment->p_vaddr;
		struct page *page;
		ssize_t got;

		if (into >= segment->p_filesz)
			continue;
		page = sf_new(struct page);
		got = pread(kcore->fd, page->bytes,
			    sf_min(sizeof(page->bytes), segment->p_filesz - into),
			    (off_t)(segment->p_offset + into));
		page->size = sf_max(got, 0);
		sf_map_add(&kcore->pages, start, page);
		return page;
	}
	return NULL;
}

const u8 *sf_kcore_read(struct sf_kcore *kcore, u64 addr, size_t *len)
{
	size_t offset = addr % PAGE;
	const struct page *page = sf_map_get(&kcore->pages, addr - offset);

	if (!page)
		page = read_page(kcore, addr - offset);
	if (!page || offset >= page->size)
		return NULL;
	*len = page->size - offset;
	return page->bytes + offset;
}
