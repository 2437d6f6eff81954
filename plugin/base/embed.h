/* SPDX-License-Identifier: LGPL-2.1 */
/* Builds a file into the program. The Makefile must name it as a prerequisite of the object. */
#ifndef SF_BASE_EMBED_H
#define SF_BASE_EMBED_H

/* Defines name[], the bytes of @path, and name_end[] just past them, where a zero byte stands. */
#define SF_EMBED(name, path)                                                                \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" path "\"\n" #name \
		"_end:\n.byte 0\n.popsection");                                             \
	extern const char name[] __attribute__((visibility("hidden")));                     \
	extern const char name##_end[] __attribute__((visibility("hidden")))

#endif
