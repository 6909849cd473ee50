#include "fabric/queue.h"

#include <stdlib.h>
#include <string.h>

enum {
	QUEUE_LIMIT = 16384
};

bool lab_queue_put(struct lab_queue *queue, unsigned int port, const uint8_t *bytes, size_t len)
{
	struct lab_queued *entry = NULL;

	if (queue->count < QUEUE_LIMIT)
		entry = malloc(sizeof(*entry) + len);
	if (!entry)
		return false;
	*entry = (struct lab_queued){ .port = port, .len = len };
	memcpy(entry->bytes, bytes, len);
	if (queue->first)
		queue->last->next = entry;
	else
		queue->first = entry;
	queue->last = entry;
	queue->count++;
	return true;
}

struct lab_queued *lab_queue_take(struct lab_queue *queue)
{
	struct lab_queued *entry = queue->first;

	if (entry) {
		queue->first = entry->next;
		queue->count--;
	}
	return entry;
}

void lab_queue_clear(struct lab_queue *queue)
{
	while (queue->first)
		free(lab_queue_take(queue));
}
