// SPDX-License-Identifier: LGPL-2.1
#include "symbols/kernel.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "symbols/debug-file.h"
#include "symbols/kallsyms.h"
#include "symbols/kcore.h"
#include "symbols/open.h"

#define MAX_NOTES (64 * 1024UL)

/* Where distributions put an uncompressed kernel, around its release. */
static const struct {
	const char *before;
	const char *after;
} vmlinux_places[] = {
	{ SF_SYSTEM_DEBUG_DIR "/boot/vmlinux-", "" },
	{ SF_SYSTEM_DEBUG_DIR "/lib/modules/", "/vmlinux" },
	{ "/boot/vmlinux-", "" },
	{ "/lib/modules/", "/build/vmlinux" },
};

void sf_kernel_release(struct sf_kernel *kernel)
{
	sf_space_drop(kernel->modules);
	sf_ranges_release(&kernel->generated);
	sf_kallsyms_free(kernel->kallsyms);
	sf_symtab_release(&kernel->symtab);
	sf_binary_free(kernel->vmlinux);
	sf_kcore_free(kernel->kcore);
}

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]" to the kernel. */
static const struct sf_name *module_name(struct sf_session *session, const char *path)
{
	const char *base = basename(path);
	sf_cleanup(free) char *name = NULL;

	if (*path == '[')
		return sf_session_str(session, path);
	name = sf_format("[%.*s]", (int)strcspn(base, "."), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return sf_session_str(session, name);
}

void sf_kernel_mmap(struct sf_kernel *kernel, const struct sf_mmap *map)
{
	struct sf_mapping mapping = {
		.start = map->start,
		.end = map->start + sf_min(map->len, ~map->start),
		.dso = sf_dsos_get(kernel->dsos, map, NULL),
	};

	if (map->start && (!kernel->lowest || map->start < kernel->lowest))
		kernel->lowest = map->start;
	if (!strncmp(map->path, SF_KERNEL_NAME, strlen(SF_KERNEL_NAME))) {
		kernel->image = mapping;
		kernel->image.pgoff = map->pgoff;
		kernel->anchor = mapping.dso->key.path->text + strlen(SF_KERNEL_NAME);
		kernel->build_id = mapping.dso->key.build_id;
	} else if (mapping.start < mapping.end && (*map->path == '/' || *map->path == '[')) {
		mapping.dso->label = module_name(kernel->dsos->session, map->path);
		sf_space_map(&kernel->modules, &mapping);
	}
}

void sf_kernel_ksymbol(struct sf_kernel *kernel, u64 addr, u32 len, const char *name)
{
	sf_ranges_add(&kernel->generated, addr, addr + len,
		      sf_session_str(kernel->dsos->session, name));
}

bool sf_kernel_owns(const struct sf_kernel *kernel, u64 addr)
{
	if (kernel->lowest && kernel->lowest <= UINT32_MAX)
		return addr >= kernel->lowest && addr <= UINT32_MAX;
	return addr >> 63;
}

static struct sf_build_id read_build_id(const char *path)
{
	sf_cleanup(free) char *notes = NULL;
	struct sf_build_id id = { 0 };
	size_t size;

	if (!sf_read_file(path, MAX_NOTES, &notes, &size))
		sf_build_id_from_notes(&id, notes, size);
	return id;
}

static bool same_text(const char *recorded, const char *ours)
{
	return recorded && !strcmp(recorded, ours);
}

static bool is_running(const struct sf_kernel *kernel)
{
	const struct sf_origin *origin = &kernel->dsos->session->origin;
	struct utsname host;

	if (kernel->build_id.size) {
		struct sf_build_id running = read_build_id("/sys/kernel/notes");

		if (running.size)
			return sf_build_id_equal(&running, &kernel->build_id);
	}
	return kernel->dsos->options.this_boot ||
	       (!uname(&host) && same_text(origin->kernel, host.release) &&
		same_text(origin->hostname, host.nodename));
}

static bool has_anchor(const struct sf_kernel *kernel)
{
	return kernel->anchor && *kernel->anchor && kernel->image.pgoff;
}

/* KASLR moves the kernel at every boot. The anchor symbol's two addresses give the distance. */
static bool use_kallsyms(struct sf_kernel *kernel, struct sf_kallsyms *kallsyms, bool this_boot)
{
	u64 anchor = kallsyms && has_anchor(kernel) ?
			     sf_kallsyms_address_of(kallsyms, kernel->anchor) :
			     0;

	if (!kallsyms || (!anchor && !this_boot)) {
		sf_kallsyms_free(kallsyms);
		return false;
	}
	kernel->kallsyms = kallsyms;
	kernel->shift = anchor ? anchor - kernel->image.pgoff : 0;
	kernel->same_boot = !kernel->shift;
	return true;
}

static bool use_kallsyms_at(struct sf_kernel *kernel, char *path)
{
	struct stat st;
	sf_cleanup(close) int fd = path ? sf_open_regular(path, &st) : -1;
	sf_cleanup(free) char *checked = sf_format("/proc/self/fd/%d", fd);
	bool used = fd >= 0 && use_kallsyms(kernel, sf_kallsyms_open(checked), false);

	free(path);
	return used;
}

static struct sf_binary *find_vmlinux(const struct sf_kernel *kernel, const char *root)
{
	const char *release = kernel->dsos->session->origin.kernel;
	const struct sf_build_id *id = &kernel->build_id;
	struct sf_binary *vmlinux = sf_debug_file_by_id(root, id);

	if (!vmlinux)
		vmlinux = sf_binary_with_id(sf_binary_open("%s/vmlinux", root), id);
	for (size_t i = 0; !vmlinux && release && i < ARRAY_SIZE(vmlinux_places); i++)
		vmlinux =
			sf_binary_with_id(sf_binary_open("%s%s%s%s", root, vmlinux_places[i].before,
							 release, vmlinux_places[i].after),
					  id);
	return vmlinux;
}

static bool use_vmlinux(struct sf_kernel *kernel)
{
	const char *symfs = kernel->dsos->options.symfs;
	u64 anchor;

	if (!kernel->build_id.size || !has_anchor(kernel))
		return false;
	kernel->vmlinux = symfs ? find_vmlinux(kernel, symfs) : NULL;
	if (!kernel->vmlinux)
		kernel->vmlinux = find_vmlinux(kernel, "");
	if (!kernel->vmlinux)
		return false;
	sf_symtab_load(&kernel->symtab, NULL, kernel->vmlinux);
	anchor = sf_symtab_address_of(&kernel->symtab, kernel->anchor);
	kernel->shift = anchor - kernel->image.pgoff;
	if (!anchor)
		sf_binary_free(sf_take(kernel->vmlinux));
	return anchor;
}

static bool use_copies(struct sf_kernel *kernel)
{
	const char *symfs = kernel->dsos->options.symfs;
	const struct sf_build_id *id = &kernel->build_id;

	return use_vmlinux(kernel) ||
	       (symfs && use_kallsyms_at(kernel, sf_format("%s/proc/kallsyms", symfs))) ||
	       (symfs && use_kallsyms_at(kernel, sf_perf_cache_path(symfs, id, "kallsyms"))) ||
	       use_kallsyms_at(kernel, sf_perf_cache_path(NULL, id, "kallsyms"));
}

static void search(struct sf_kernel *kernel)
{
	struct sf_dsos *dsos = kernel->dsos;
	bool running;

	kernel->searched = true;
	if (!kernel->build_id.size) {
		struct sf_mmap image = { .path = SF_KERNEL_NAME };

		kernel->build_id = *sf_dso_build_id(dsos, sf_dsos_get(dsos, &image, NULL));
	}
	running = is_running(kernel);
	if (running && use_kallsyms(kernel, sf_kallsyms_running(), dsos->options.this_boot))
		return;
	if (use_copies(kernel))
		return;
	if (running)
		sf_note("kernel functions have no names, because the kernel hides its addresses; run as root, with the sysctl kernel.kptr_restrict below 2");
	else
		sf_note("kernel functions have no names, because the recording is of another kernel; give --symfs a directory with its vmlinux or its proc/kallsyms");
}

struct sf_kallsyms *sf_kernel_kallsyms(struct sf_kernel *kernel)
{
	if (!kernel->searched)
		search(kernel);
	return kernel->kallsyms;
}

static struct sf_hit image_symbol(struct sf_kernel *kernel, u64 addr)
{
	struct sf_session *session = kernel->dsos->session;
	struct sf_hit hit = { 0 };

	if (kernel->kallsyms)
		hit = sf_kallsyms_find(kernel->kallsyms, session, addr + kernel->shift);
	else if (kernel->vmlinux)
		hit = sf_symtab_find(&kernel->symtab, session, addr + kernel->shift);
	hit.start -= kernel->shift;
	return hit;
}

/* A module may have been loaded again since, or another in its place. */
static bool is_still_loaded(const struct sf_name *name, const struct sf_mapping *module)
{
	sf_cleanup(free) char *text = NULL;

	if (name->len > 2 && !strchr(name->text, '/'))
		text = sf_read_line("/sys/module/%.*s/sections/.text", (int)name->len - 2,
				    name->text + 1);
	return !text || strtoull(text, NULL, 16) - module->start < module->end - module->start;
}

static struct sf_hit module_symbol(struct sf_kernel *kernel, const struct sf_mapping *module,
				   u64 addr)
{
	struct sf_dsos *dsos = kernel->dsos;
	const struct sf_name *owner = NULL;
	struct sf_hit hit = { 0 };

	if (kernel->same_boot)
		hit = sf_kallsyms_find_loaded(kernel->kallsyms, dsos->session, addr, &owner);
	if (owner && owner == module->dso->label && is_still_loaded(owner, module))
		return hit;
	/* Without a build id, the file could be that of any kernel. */
	if (!sf_dso_build_id(dsos, module->dso)->size || !sf_dso_open(dsos, module, SF_KERNEL_PID))
		return (struct sf_hit){ 0 };
	hit = sf_dso_symbol(dsos, module->dso, addr - module->start);
	hit.start += module->start;
	return hit;
}

struct sf_hit sf_kernel_symbol(struct sf_kernel *kernel, u64 addr, const struct sf_name **dso)
{
	const struct sf_range *generated = sf_ranges_find(&kernel->generated, addr);
	const struct sf_mapping *module = sf_space_find(kernel->modules, addr);
	struct sf_session *session = kernel->dsos->session;
	const struct sf_mapping *image = &kernel->image;
	struct sf_hit hit;

	*dso = NULL;
	if (generated) {
		hit = (struct sf_hit){ generated->value, generated->start };
		*dso = sf_session_str(session, strncmp(hit.name->text, "bpf_", 4) ? SF_KERNEL_NAME :
										    "[bpf]");
		return hit;
	}
	if (!kernel->searched)
		search(kernel);
	if (module) {
		*dso = module->dso->label;
		return module_symbol(kernel, module, addr);
	}
	hit = image_symbol(kernel, addr);
	if (!hit.name && kernel->same_boot && kernel->dsos->options.this_boot)
		hit = sf_kallsyms_find_loaded(kernel->kallsyms, session, addr, dso);
	if (!*dso && (hit.name || !image->start || (addr >= image->start && addr < image->end)))
		*dso = sf_session_str(session, SF_KERNEL_NAME);
	return hit;
}

/* Generated code is left out, since other code soon takes the place of what is freed. */
const u8 *sf_kernel_code(struct sf_kernel *kernel, u64 addr, size_t *len)
{
	const struct sf_name *dso;

	if (!kernel->dsos->options.this_boot || sf_ranges_find(&kernel->generated, addr) ||
	    !sf_kernel_symbol(kernel, addr, &dso).name || !kernel->same_boot)
		return NULL;
	if (!kernel->kcore)
		kernel->kcore = sf_kcore_open();
	return sf_kcore_read(kernel->kcore, addr, len);
}
