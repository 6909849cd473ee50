#include <ipxe/shutdown.h>

bool shutdown_keeps_cards;

void shutdown_prepare(enum shutdown_kind kind)
{
	table_for_each(shutdown_hooks, hook)
		hook->prepare(kind);
}
