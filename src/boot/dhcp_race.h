/* DHCP on several ports at once. */
#pragma once

#include <ipxe/netdev.h>

struct racer {
	struct netdev_id id;
	struct netdev *device; /* NULL if it is gone. See race_find_ports */
	bool out;	       /* takes no part */
	bool lost_link;	       /* in mid-boot, which earns it one more try */
	bool had_cable;	       /* when race_run last returned */
	struct error failure;  /* rc is 0 until it has failed */

	struct race *race;
	struct task *task;
	deadline_t cable_deadline;
	bool was_open, waits_its_turn;
	uint8_t stage_told;
};

struct race {
	size_t count;
	uint64_t began_at;
	deadline_t deadline;
	struct event finish;
	struct racer *winner;
	struct racer racers[];
};

/* Of the `count` devices; of all, if that is 0. */
int race_create(struct netdev *const *devices, size_t count, struct race **race);
/* Until one has a lease, which becomes race->winner. Those that lose stay open. */
int race_run(struct race *race, deadline_t deadline);
/* After an image has run, which may have stopped the cards. A port that is gone is out. */
void race_find_ports(struct race *race);
/* Closes what the race opened, but `keep`. */
void race_destroy(struct race *race, const struct netdev *keep);
