// SPDX-License-Identifier: LGPL-2.1
/*
 * Keeps changing what its addresses mean, and takes page faults just after each change and again
 * after a pause, by when the recorder has had time to tell the kernel of it.
 *
 *   shuffle SEED STEPS PAUSE_MS
 *
 * ./libwanted.so and ./libother.so hold wanted() and other(). Prints how many faults it took in the
 * first by way of dlopen() or mmap().
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE	 4096L
#define PAGES	 24L
#define DATA	 ((char *)0x200000000000)
#define CODE	 ((char *)0x300000000000)
#define MOVED	 (CODE + 64 * PAGE)
#define SIZE	 (4 * PAGE)
#define NOINLINE __attribute__((noinline))

typedef void work_fn(volatile char *area, long pages);

static const char *const paths[] = { "./libother.so", "./libwanted.so" };
static long pause_ms, offset;
static char *data;

static inline __attribute__((always_inline)) void inlined(work_fn *work)
{
	work(data, PAGES);
	__asm__ volatile("" ::: "memory");
}

static NOINLINE void by_inlined(work_fn *work)
{
	inlined(work);
}

/* The nop keeps the compiler from folding this and the one above into one function. */
static NOINLINE void by_outer(work_fn *work)
{
	work(data, PAGES);
	__asm__ volatile("nop" ::: "memory");
}

/* Return addresses that earlier calls have left on the stack would only keep more samples. */
static NOINLINE void wipe(void)
{
	char below[8 * PAGE];

	explicit_bzero(below, sizeof(below));
}

static void run(work_fn *work, int is_wanted)
{
	for (int round = 0; round < 2; round++) {
		usleep(round * pause_ms * 1000);
		madvise(data, PAGES * PAGE, MADV_DONTNEED);
		wipe();
		/* So would a pointer to either function, which stays in a register. */
		if (random() % 2)
			by_inlined(work);
		else
			by_outer(work);
	}
	if (is_wanted)
		dprintf(STDOUT_FILENO, "%ld\n", 2 * PAGES);
}

static void load(int which)
{
	void *library = dlopen(paths[which], RTLD_NOW);
	work_fn *work = *(work_fn **)dlsym(library, "entry");
	Dl_info info;

	dladdr((void *)work, &info);
	offset = (char *)work - (char *)info.dli_fbase;
	run(work, which);
	dlclose(library);
}

/* Nothing is unmapped first, and no size changes. */
static void map_over(int which, int protection)
{
	int fd = open(paths[which], O_RDONLY);

	if (mmap(CODE, SIZE, protection, MAP_PRIVATE | MAP_FIXED, fd, 0) != CODE)
		abort();
	close(fd);
	if (!(protection & PROT_EXEC))
		mprotect(CODE, SIZE, PROT_READ | PROT_EXEC);
	run((work_fn *)(CODE + offset), which);
}

static void generate(int which)
{
	int fd = open(paths[which], O_RDONLY);

	if (mmap(CODE, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != CODE ||
	    read(fd, CODE, SIZE) <= offset)
		abort();
	close(fd);
	__builtin___clear_cache(CODE, CODE + SIZE);
	run((work_fn *)(CODE + offset), 0);
}

static void move(int which)
{
	map_over(which, PROT_READ | PROT_EXEC);
	if (mremap(CODE, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, MOVED) != MOVED)
		abort();
	run((work_fn *)(MOVED + offset), 0);
}

static void choose_data(long kind)
{
	int fd = kind == 2 ? open("data", O_RDONLY) : -1;

	if (kind == 0)
		data = (char *)(((unsigned long)sbrk((PAGES + 1) * PAGE) + PAGE - 1) & -PAGE);
	else
		data = mmap(DATA, PAGES * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	close(fd);
}

/* Whatever lies at CODE, generated code there is called "generated". */
static void write_map(void)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	dprintf(fd, "%lx %lx generated\n", (unsigned long)CODE, SIZE);
	close(fd);
	dprintf(STDERR_FILENO, "map %s\n", path);
}

static void exec_again(char **argv, long steps)
{
	char seed[24], left[24];

	snprintf(seed, sizeof(seed), "%ld", random());
	snprintf(left, sizeof(left), "%ld", steps);
	execl(argv[0], argv[0], seed, left, argv[3], NULL);
	abort();
}

/* However busy the machine is, the recorder catches up here. */
static void rest(void)
{
	void *libraries[] = { dlopen(paths[0], RTLD_NOW), dlopen(paths[1], RTLD_NOW) };

	choose_data(1);
	for (int i = 0; i < 20; i++)
		run(*(work_fn **)dlsym(libraries[i % 2], "entry"), i % 2);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	srandom(strtol(argv[1], NULL, 10));
	pause_ms = strtol(argv[3], NULL, 10);
	write_map();
	choose_data(1);
	load(0);
	for (long steps = strtol(argv[2], NULL, 10); steps > 0; steps--) {
		long step = random() % 16;
		int which = (int)(random() % 2);

		if (random() % 2)
			choose_data(random() % 3);
		if (step < 4)
			load(which);
		else if (step < 10)
			map_over(which, step < 8 ? PROT_READ | PROT_EXEC : PROT_READ);
		else if (step < 12)
			generate(which);
		else if (step < 14)
			move(which);
		else if (step == 14)
			exec_again(argv, steps - 1);
		else if (fork())
			return wait(NULL) < 0;
		else
			write_map();
	}
	rest();
	return 0;
}
