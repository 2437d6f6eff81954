/* SPDX-License-Identifier: LGPL-2.1 */
/* What the files of this directory share. */
#ifndef SF_PROBE_INTERNAL_H
#define SF_PROBE_INTERNAL_H

#include "event/syntax.h"
#include "probe/probes.h"
#include "symbols/debug-info.h"

#ifdef __aarch64__
#define SF_ON_ARM64 true
#else
#define SF_ON_ARM64 false
#endif

/* A file to be probed. It must not move. */
struct sf_image {
	const char *typed;
	int fd; /* -1 once a struct sf_probes has taken it over */
	struct sf_session session;
	struct sf_dsos dsos;
	struct sf_dso *dso;
	const struct sf_binary *binary;
	struct sf_symtab *symtab;
	const char *path;
	bool is_go;
	bool is_command;
};

/* image.c. @image is zeroed, and needs releasing after a failure too. */
int sf_image_open(struct sf_image *image, const char *typed, const struct sf_probe_scope *scope,
		  struct sf_error *err);
void sf_image_release(struct sf_image *image);
/* The file's offset for a link-time address in a segment with the PF_* @flag, or 0. */
u64 sf_image_offset(const struct sf_image *image, u64 address, u32 flag);
/* Appends a probe, unless there is one at @address already, and returns it. */
struct sf_probe *sf_image_probe(const struct sf_image *image, struct sf_probes *probes,
				u64 address);

static inline void sf_image_release_on_exit(struct sf_image *image)
{
	sf_image_release(image);
}

enum sf_flow {
	SF_FLOW_ON,
	SF_FLOW_CALL,
	SF_FLOW_RETURN,
	SF_FLOW_JUMP,
	SF_FLOW_BRANCH,	  /* a jump on a condition */
	SF_FLOW_INDIRECT, /* a jump that may go through a table, or to another function */
};

struct sf_insn {
	u64 address;
	u8 size;
	enum sf_flow flow;
	u64 target;	     /* 0 unless the instruction has it */
	struct sf_fetch via; /* the register that an indirect jump takes it from, if any */
	bool is_landing;     /* it only marks where an indirect branch may go */
	bool is_refused;     /* the kernel cannot be trusted with a probe on it */
	bool loads_sp;	     /* so it may change to another stack */
	int base;	     /* DWARF's number for the base register of its memory operand, or -1 */
	s64 displacement;
};

/* insn.c. False if there is no instruction at @address. */
bool sf_insn_decode(const struct sf_image *image, u64 address, struct sf_insn *insn);
/* The offset in a probe's context of the register that assembly calls @name, or -1. */
int sf_register_offset(const char *name, size_t len);
/* Sets where a function has its arguments on entry, and its value on return. */
void sf_registers_of_call(struct sf_probe_config *config, bool is_go);

/* function.c: probes on the starts of the functions called @name, and with @span on their ends. */
int sf_function_probes(struct sf_probes *probes, struct sf_image *image, const char *name,
		       bool span, struct sf_error *err);
void sf_functions_list(struct sf_catalog *catalog, struct sf_image *image, const char *prefix);

/* ends.c. Adds probes like @end wherever a call of @function ends, and completes its @start. */
int sf_function_ends(struct sf_probes *probes, struct sf_image *image,
		     const struct sf_symbol *function, struct sf_probe_config *start,
		     const struct sf_probe_config *end, struct sf_error *err);

/* returns.c. Whether an exception or a longjmp may leave a call in @image. */
bool sf_image_may_unwind(const struct sf_image *image);
/* Whether it is the command, which stays one process and cannot notice a return probe. */
bool sf_image_bears_return_probes(const struct sf_image *image);

/*
 * types.c. These narrow the registers in @config to the types that the function has. The first
 * returns whether the function was also inlined somewhere.
 */
bool sf_types_of_function(struct sf_image *image, u64 address, struct sf_probe_config *config);
void sf_types_of_kernel_function(const char *name, struct sf_probe_config *config);
bool sf_image_has_inlined(struct sf_image *image, const char *name);

/* usdt.c. @name is [PROVIDER:]NAME. */
int sf_usdt_probes(struct sf_probes *probes, struct sf_image *image, const char *name,
		   struct sf_error *err);
void sf_usdts_list(struct sf_catalog *catalog, struct sf_image *image, const char *prefix);

/* kernel.c */
int sf_kernel_probe(struct sf_probes *probes, const char *function, struct sf_error *err);
int sf_tracepoint_probe(struct sf_probes *probes, const char *name, struct sf_error *err);

#endif
