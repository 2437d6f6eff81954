/* SPDX-License-Identifier: LGPL-2.1 */
/* The things that get mapped, and the search for their files. Each is read when first needed. */
#ifndef SF_SYMBOLS_DSO_H
#define SF_SYMBOLS_DSO_H

#include "model/text-map.h"
#include "symbols/space.h"
#include "symbols/symtab.h"

enum sf_dso_kind {
	SF_DSO_FILE,
	SF_DSO_VDSO,
	SF_DSO_ANON, /* memory that may hold generated code */
	SF_DSO_STACK,
	SF_DSO_OTHER,
};

/* What tells one file from another. */
struct sf_dso_key {
	const struct sf_name *path;
	const struct sf_name *root; /* or NULL */
	struct sf_build_id build_id;
	u64 inode;
	u64 generation;
	u64 member; /* in an archive, the offset at which code was mapped; else 0 */
};

struct sf_dso {
	struct sf_dso_key key;
	enum sf_dso_kind kind;
	const struct sf_name *label; /* what the field "mapping" calls it */
	u64 mappings;		     /* how many there are of it */
	u64 used;		     /* when there last were any, as sf_dsos_sweep() saw */
	u64 round;		     /* when @binary was last checked for change */
	bool has_code;		     /* some process has mapped it executable */
	bool searched;
	bool searched_debug;
	bool has_symbols;
	bool reported;
	bool by_inode;		  /* nothing better says that @binary is the recorded file */
	struct sf_binary *binary; /* NULL if it was not found */
	struct sf_binary *debug;  /* likewise */
	struct sf_symtab symtab;
	struct sf_debug_info *info;  /* or NULL */
	struct sf_survey *survey;    /* likewise */
	struct sf_text_map text_map; /* the one that was last asked for */
	const struct sf_name *text_map_name;
};

/* All of one recording's. Its first two members must be set, and the rest zeroed. */
struct sf_dsos {
	struct sf_session *session;
	struct sf_machine_options options;
	bool told_of_missing;
	u64 round; /* grows as the recording goes on; a file is looked at once in each */
	struct sf_map all;
	struct sf_debuginfod *debuginfod;  /* or NULL */
	struct sf_function_seeker *seeker; /* or NULL */
	SF_VEC(struct sf_dso *) changed;   /* what was read of files that were then written to */
	struct sf_map build_ids;	   /* from the recording's header, by the id of the path */
};

void sf_dsos_release(struct sf_dsos *dsos);
struct sf_dso *sf_dsos_get(struct sf_dsos *dsos, const struct sf_mmap *map,
			   const struct sf_name *root);
/* Frees those that nothing has mapped for a while, and keeps the held files of the rest. */
void sf_dsos_sweep(struct sf_dsos *dsos, u64 time);
/* Frees dsos->changed. No rule of theirs may be in use. */
void sf_dsos_free_changed(struct sf_dsos *dsos);
void sf_dsos_set_build_id(struct sf_dsos *dsos, const char *path, const struct sf_build_id *id);
/* The build id that the recording gives for @dso, whose size is 0 if there is none. */
const struct sf_build_id *sf_dso_build_id(const struct sf_dsos *dsos, const struct sf_dso *dso);

/*
 * The file that process @pid had at @mapping. NULL if it is gone, or has changed, which is
 * reported.
 */
const struct sf_binary *sf_dso_open(struct sf_dsos *dsos, const struct sf_mapping *mapping,
				    u32 pid);

/* Opens the recorded file of @key, which need not be ELF, as sf_open_regular() does. */
int sf_dso_open_plain(const struct sf_dsos *dsos, const struct sf_dso_key *key, struct stat *st);
/* For the text_map of a frame in @mapping, whose file has been looked for. */
const struct sf_name *sf_dso_text_map(struct sf_dsos *dsos, const struct sf_mapping *mapping);

#define SF_DSO_ROOTS 3
/* Lists the directories that may stand for "/" in the paths of its debug files, and counts them. */
size_t sf_dso_roots(const struct sf_dsos *dsos, const struct sf_dso *dso,
		    const char *roots[SF_DSO_ROOTS]);

/* These are for a @dso that was opened. Its separate debug file, or NULL. */
const struct sf_binary *sf_dso_debug(struct sf_dsos *dsos, struct sf_dso *dso);
struct sf_symtab *sf_dso_symtab(struct sf_dsos *dsos, struct sf_dso *dso);
struct sf_hit sf_dso_symbol(struct sf_dsos *dsos, struct sf_dso *dso, u64 address);

#endif
