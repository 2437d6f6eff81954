// SPDX-License-Identifier: LGPL-2.1
/* From an address in code to its frame. */
#include <sys/mman.h>

#include "print/frame.h"
#include "symbols/debug-info.h"
#include "symbols/generated.h"
#include "symbols/state.h"

#define MIN_SITES 1024
#define MAX_SITES (256 * 1024UL)
#define HUGE_PAGE (2048 * 1024UL)
#define GROWTH	  16

/* A large table gets huge pages: it is read at random, and TLB misses cost the most. */
static struct sf_site *alloc_sites(size_t count)
{
	size_t size = count * sizeof(struct sf_site);
	void *table;

	if (size < HUGE_PAGE || posix_memalign(&table, HUGE_PAGE, size))
		return sf_alloc(size, 1);
	madvise(table, size, MADV_HUGEPAGE);
	return memset(table, 0, size);
}

static void resize(struct sf_sites *sites, size_t count)
{
	free(sites->at);
	*sites = (struct sf_sites){ .at = alloc_sites(count), .mask = count - 1 };
}

void sf_sites_init(struct sf_sites *sites)
{
	resize(sites, MIN_SITES);
}

static void set_symbol(struct sf_frame *frame, struct sf_hit hit, u64 at)
{
	frame->sym = hit.name;
	frame->aliases = hit.aliases;
	frame->offset = hit.name ? at - hit.start : 0;
}

/* @address is the link-time one of frame->file_offset, which lies @back bytes before the ip. */
static void add_label(struct sf_machine *machine, struct sf_dso *dso, u64 address, u64 back,
		      struct sf_frame *frame)
{
	u64 start = sf_dso_function_start(dso, address);
	sf_cleanup(free) char *label = NULL;

	if (!start)
		return;
	label = sf_format("[%s+0x%llx]",
			  dso->kind == SF_DSO_VDSO ? "vdso" : sf_base_name(frame->dso),
			  frame->file_offset - (address - start));
	frame->label = sf_session_str(machine->session, label);
	frame->offset = address + back - start;
}

static bool describe_file(struct sf_machine *machine, const struct sf_process *process,
			  const struct sf_mapping *mapping, unsigned int how,
			  struct sf_frame *frame)
{
	const struct sf_binary *binary = sf_dso_open(&machine->dsos, mapping, process->pid);
	u64 back = !!(how & SF_LOOKUP_RETURN), address;
	struct sf_hit hit;

	if (binary || mapping->dso->kind == SF_DSO_FILE) {
		frame->text_map = sf_dso_text_map(&machine->dsos, mapping);
		frame->file_offset = sf_mapping_offset(mapping, frame->ip - back);
	}
	if (!binary || !sf_binary_address(binary, frame->file_offset, &address))
		return binary;
	hit = sf_dso_symbol(&machine->dsos, mapping->dso, address);
	/* A signal handler returns to the first byte of a function that never called it. */
	if (!hit.name && back) {
		hit = sf_dso_symbol(&machine->dsos, mapping->dso, address + 1);
		if (hit.name) {
			back = 0;
			address++;
			frame->file_offset++;
		}
	}
	set_symbol(frame, hit, address + back);
	if (!hit.name)
		add_label(machine, mapping->dso, address, back, frame);
	if (how & SF_LOOKUP_SYSCALL && frame->offset)
		address--;
	if (how & SF_LOOKUP_LINES)
		sf_dso_lines(&machine->dsos, mapping->dso, address, frame);
	return true;
}

static void describe_user(struct sf_machine *machine, struct sf_process *process, unsigned int how,
			  struct sf_frame *frame)
{
	const struct sf_mapping *mapping = sf_process_code_at(process, frame->ip);

	if (!mapping)
		return;
	frame->dso = mapping->dso->key.path;
	/* Some compilers write their code to a memfd or to a file that they delete. */
	if (!describe_file(machine, process, mapping, how, frame))
		sf_generated_describe(machine, process, !!(how & SF_LOOKUP_RETURN), frame);
}

struct sf_site *sf_site_fill(struct sf_machine *machine, struct sf_process *process, u64 ip,
			     unsigned int how, u64 tag)
{
	struct sf_frame frame = { .ip = ip, .kernel = how & SF_LOOKUP_KERNEL };
	struct sf_sites *sites = &machine->sites;
	size_t known = machine->session->frames.count;
	struct sf_site *site;

	/*
	 * A kernel address is looked up as it is, never as a return address, because the frame
	 * under an interrupt handler is exact.
	 */
	if (frame.kernel)
		set_symbol(&frame, sf_kernel_symbol(&machine->kernel, ip, &frame.dso), ip);
	else
		describe_user(machine, process, how, &frame);
	if (++sites->misses > sites->mask && sites->mask + 1 < MAX_SITES)
		resize(sites, (sites->mask + 1) * GROWTH);
	site = sf_sites_entry(sites, ip, tag);
	*site = (struct sf_site){ ip, tag, sf_session_frame(machine->session, &frame) };
	if (!frame.kernel)
		process->frames += machine->session->frames.count - known;
	return site;
}
