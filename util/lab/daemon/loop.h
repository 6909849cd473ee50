/* The program's clock, its sleep, and its ways of ending. */
#ifndef LAB_DAEMON_LOOP_H
#define LAB_DAEMON_LOOP_H

#include <stdint.h>
#include <time.h>

enum {
	LAB_EXIT_FAILED = 1,
	LAB_EXIT_BROKEN_RULE = 3
};

struct lab_watch {
	int fd;
	void (*readable)(void *context);
	void *context;
};

uint64_t lab_clock_ns(clockid_t clock);
/* Returns a descriptor that stands for the loop. */
int lab_loop_create(void);
/* The watch must stay in place. Closing its descriptor ends it. */
void lab_loop_watch(int loop, struct lab_watch *watch);
/* Sleeps until input comes, but not past `until_ns` on the monotonic clock, and handles it. */
void lab_loop_turn(int loop, uint64_t until_ns);

void lab_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Both end the program with a message on standard error. */
_Noreturn void lab_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *lab_allocate(size_t count, size_t size);

#endif
