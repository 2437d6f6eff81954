// SPDX-License-Identifier: LGPL-2.1
/*
 * Describes generated code in a jitdump. Each argument is a step: "load NAME" puts a function at
 * the current place, "move" takes it to the next, "run" lets it take a fault, "fork" has a child
 * run it a little later, "pause" sleeps, and "hold" ends the flushing.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "touch.h"

#define CODE_SIZE 64

struct prefix {
	uint32_t id;
	uint32_t size;
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
};

static FILE *dump;
static char *code;
static uint64_t code_index;
static char *page = (char *)0x200000000000;

static NOINLINE void store(volatile char *to)
{
	*to = 1;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void put_code(uint32_t id, size_t size)
{
	struct prefix prefix = { id,	   sizeof(prefix) + size, now(), getpid(),
				 getpid(), (uintptr_t)code };

	memcpy(code, (const void *)store, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	fwrite(&prefix, sizeof(prefix), 1, dump);
}

static void load(const char *name)
{
	uint64_t body[] = { (uintptr_t)code, CODE_SIZE, ++code_index };

	put_code(0, sizeof(body) + strlen(name) + 1 + CODE_SIZE);
	fwrite(body, sizeof(body), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, CODE_SIZE, 1, dump);
}

static void move(void)
{
	uint64_t body[] = { (uintptr_t)code, (uintptr_t)code + CODE_SIZE, CODE_SIZE, code_index };

	code += CODE_SIZE;
	put_code(1, sizeof(body));
	fwrite(body, sizeof(body), 1, dump);
}

static void open_dump(void)
{
	uint32_t head[] = { 0x4A695444, 1, 40, 0, 0, getpid() };
	uint64_t rest[] = { now(), 0 };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		abort();
	fwrite(head, sizeof(head), 1, dump);
	fwrite(rest, sizeof(rest), 1, dump);
}

static void run(void)
{
	((void (*)(volatile char *))code)(page);
	page += PAGE;
}

static void run_in_child(void)
{
	if (fork())
		return;
	usleep(200000);
	run();
	_exit(0);
}

int main(int argc, char **argv)
{
	int held = 0;

	code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	page = mmap(page, 64 * PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	open_dump();
	for (char **step = argv + 1; *step; step++) {
		if (!strcmp(*step, "load"))
			load(*++step);
		else if (!strcmp(*step, "move"))
			move();
		else if (!strcmp(*step, "run"))
			run();
		else if (!strcmp(*step, "pause"))
			usleep(700000);
		else if (!strcmp(*step, "fork"))
			run_in_child();
		held |= !strcmp(*step, "hold");
		if (!held)
			fflush(dump);
	}
	wait(NULL);
	return fclose(dump);
}
