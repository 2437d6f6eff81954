// SPDX-License-Identifier: LGPL-2.1
#include "base/util.h"

#include <ctype.h>
#include <stdarg.h>
#include <time.h>

#define MAX_WORD 64

static void *checked(void *memory)
{
	if (!memory) {
		fputs("error: out of memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *sf_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *sf_realloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *sf_strdup(const char *text)
{
	return checked(strdup(text));
}

char *sf_strndup(const char *text, size_t len)
{
	return checked(strndup(text, len));
}

char *sf_format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

void *sf_vec_grow(void *at, size_t *room, size_t count, size_t size)
{
	if (count <= *room)
		return at;
	*room = sf_max(count, *room ? *room * 2 : 8);
	return sf_realloc(at, *room, size);
}

u64 sf_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t len = strnlen(b, MAX_WORD), row[MAX_WORD + 1];

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (size_t i = 0; i < MAX_WORD && a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= len; j++) {
			size_t swap = diagonal + (tolower((u8)a[i]) != tolower((u8)b[j - 1]));

			diagonal = row[j];
			row[j] = sf_min(swap, sf_min(row[j], row[j - 1]) + 1);
		}
	}
	return row[len];
}

const char *sf_nearest_word(const char *typed, const char *const *words, size_t count)
{
	size_t best = strnlen(typed, MAX_WORD) / 3 + 2;
	const char *nearest = NULL;

	for (size_t i = 0; i < count; i++) {
		size_t distance = edit_distance(typed, words[i]);

		if (distance < best) {
			best = distance;
			nearest = words[i];
		}
	}
	return nearest;
}
