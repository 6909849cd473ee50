/* Packets that wait for the next run. */
#ifndef LAB_FABRIC_QUEUE_H
#define LAB_FABRIC_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lab_queued {
	struct lab_queued *next;
	unsigned int port;
	size_t len;
	uint8_t bytes[];
};

/* All zeros is an empty queue. */
struct lab_queue {
	struct lab_queued *first, *last;
	unsigned int count;
};

/* Copies the packet. Returns false, and loses it, if the queue is full. */
bool lab_queue_put(struct lab_queue *queue, unsigned int port, const uint8_t *bytes, size_t len);
/* Returns NULL if the queue is empty. The caller frees the packet. */
struct lab_queued *lab_queue_take(struct lab_queue *queue);
void lab_queue_clear(struct lab_queue *queue);

#endif
