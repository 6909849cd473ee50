/* The first byte chooses no CHAP, CHAP or mutual CHAP. The rest is all that a target sends. */
#include <ipxe/settings.h>
#include "platform/host/host.h"
#include "san/iscsi/iscsi.h"
#include "scsi/scripted_peer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span script = span_of(data, size);
	uint8_t chap = 0;

	host_clock_fake(NULL);
	host_set_entropy(true);
	span_take_u8(&script, &chap);
	settings_set("initiator-iqn", "iqn.node");
	settings_set("username", chap ? "node" : "");
	settings_set("password", chap ? "one" : "");
	settings_set("reverse-username", chap > 1 ? "head" : "");
	settings_set("reverse-password", chap > 1 ? "other" : "");
	scripted_visit(&iscsi_transport, "iscsi:192.0.2.1:::1:iqn.disk", script);
	return 0;
}
