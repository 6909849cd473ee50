#include "wire/link.h"

void lab_link_init(struct lab_link *end, const struct lab_link_ops *ops, void *owner)
{
	*end = (struct lab_link){ .ops = ops, .owner = owner };
}

bool lab_link_is_up(const struct lab_link *end)
{
	return end->enabled && end->peer && end->peer->enabled;
}

static void announce(struct lab_link *one, struct lab_link *other)
{
	if (one->ops->changed)
		one->ops->changed(one);
	if (other->ops->changed)
		other->ops->changed(other);
}

void lab_link_disconnect(struct lab_link *end)
{
	struct lab_link *peer = end->peer;
	bool was_up = lab_link_is_up(end);

	if (!peer)
		return;
	end->peer = NULL;
	peer->peer = NULL;
	if (was_up)
		announce(end, peer);
}

void lab_link_connect(struct lab_link *one, struct lab_link *other)
{
	lab_link_disconnect(one);
	lab_link_disconnect(other);
	one->peer = other;
	other->peer = one;
	if (lab_link_is_up(one))
		announce(one, other);
}

void lab_link_enable(struct lab_link *end, bool enabled)
{
	bool was_up = lab_link_is_up(end);

	end->enabled = enabled;
	if (end->peer && lab_link_is_up(end) != was_up)
		announce(end, end->peer);
}

bool lab_link_send(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	if (!lab_link_is_up(end))
		return false;
	end->peer->ops->receive(end->peer, bytes, len);
	return true;
}
