/* All that a target sends, in the pieces of scripted_peer.h. They include the SCSI answers. */
#include "platform/host/host.h"
#include "san/srp/srp.h"
#include "scsi/scripted_peer.h"

#define ID "0002c90300fe0000"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	host_clock_fake(NULL);
	scripted_visit(&srp_transport, "ib_srp::::" ID ID "::" ID "::" ID ":" ID,
		       span_of(data, size));
	return 0;
}
