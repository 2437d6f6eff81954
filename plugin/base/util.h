/* SPDX-License-Identifier: LGPL-2.1 */
/* Small helpers that every file uses. */
#ifndef SF_BASE_UTIL_H
#define SF_BASE_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/types.h>

/* The kernel's types print with %llu on every machine. */
typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(array)		(sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define sf_min(a, b)			((a) < (b) ? (a) : (b))
#define sf_max(a, b)			((a) > (b) ? (a) : (b))
#define sf_round_up(n, step)		(((n) + (step)-1) / (step) * (step))
#define sf_unlikely(x)			__builtin_expect(!!(x), 0)
#define sf_always_inline		inline __attribute__((always_inline))
#define sf_printf_like(fmt, args)	__attribute__((format(printf, fmt, args)))

/* Before a loop over a constant table, so that each row becomes straight code. */
#define SF_UNROLL _Pragma("GCC unroll 128")

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC  1000000000ULL

/*
 * Scope-exit cleanup. After SF_DEFINE_CLEANUP(struct foo *, foo_free),
 * "sf_cleanup(foo_free) struct foo *foo = NULL;" frees foo when it leaves scope.
 */
#define sf_cleanup(fn) __attribute__((cleanup(fn##_on_exit)))
#define SF_DEFINE_CLEANUP(type, fn)                                           \
	static inline __attribute__((unused)) void fn##_on_exit(type *object) \
	{                                                                     \
		if (*object)                                                  \
			fn(*object);                                          \
	}

SF_DEFINE_CLEANUP(FILE *, fclose)

static inline void free_on_exit(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_on_exit(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Moves a pointer out of a variable that has a cleanup. */
#define sf_take(pointer)                                \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

/*
 * These end the process with a message when memory runs out, so a size that comes from a file
 * must be bounded first. Outputs are renamed into place and spools survive, so nothing is lost.
 */
void *sf_alloc(size_t count, size_t size); /* zeroed */
void *sf_realloc(void *old, size_t count, size_t size);
char *sf_strdup(const char *text);
char *sf_strndup(const char *text, size_t len);
char *sf_format(const char *fmt, ...) sf_printf_like(1, 2);

#define sf_new(type) ((type *)sf_alloc(1, sizeof(type)))

/* A growing array: "SF_VEC(struct foo) foos = { 0 };", released with free(foos.at). */
#define SF_VEC(type)          \
	struct {              \
		type *at;     \
		size_t count; \
		size_t room;  \
	}

void *sf_vec_grow(void *at, size_t *room, size_t count, size_t size);

/* Appends a zeroed element and returns its address, which holds until the next append. */
#define sf_vec_add(vec)                                                                    \
	({                                                                                 \
		if (sf_unlikely((vec)->count == (vec)->room))                              \
			(vec)->at = sf_vec_grow((vec)->at, &(vec)->room, (vec)->count + 1, \
						sizeof(__typeof__(*(vec)->at)));           \
		(__typeof__((vec)->at))memset(&(vec)->at[(vec)->count++], 0,               \
					      sizeof(__typeof__(*(vec)->at)));             \
	})

/* Makes it a copy of the @n elements at @from; @n is above 0. */
#define sf_vec_assign(vec, from, n)                                                     \
	do {                                                                            \
		(vec)->count = (n);                                                     \
		(vec)->at = sf_vec_grow((vec)->at, &(vec)->room, (vec)->count,          \
					sizeof(__typeof__(*(vec)->at)));                \
		memcpy((vec)->at, from, (vec)->count * sizeof(__typeof__(*(vec)->at))); \
	} while (0)

#define sf_vec_for_each(item, vec)                                                              \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; \
	     item++)

/* CLOCK_MONOTONIC, in nanoseconds. */
u64 sf_now(void);

/* Of @count @words, the one that @typed most likely misspells, or NULL. */
const char *sf_nearest_word(const char *typed, const char *const *words, size_t count);

#endif
