/* What the workload known tells a stand-in PMU, which cannot see for itself. */
#ifndef KNOWN_H
#define KNOWN_H

enum work {
	SPIN,
	NEAR_LOAD,
	FAR_LOAD,
	SHARED_STORE,
	SYSTEM_CALL,
};

/* Called after each round, with the address of its data or else of its function. */
void observe(enum work work, unsigned long address);

#endif
