/* A disk by HTTP. The input is its URI, and then the server's answers, with a NUL before each. */
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/shutdown.h>
#include "fetch/web_peer.h"
#include "net_fuzz.h"
#include "san/fake_drives.h"

#define MOST_ANSWER_BYTES 4096

static struct span answers;

/* Each is sent with as many zeroes after it as its first byte says, in KiB. */
static void answer(const char *request)
{
	static const uint8_t zeroes[64 * KIB];
	struct span text = span_take_field(&answers, 0);
	uint8_t kib = 0;

	(void)request;
	span_take_u8(&text, &kib);
	web_peer_send(span_of(text.data, MIN(text.len, MOST_ANSWER_BYTES)));
	web_peer_send(span_of(zeroes, kib % 65 * KIB));
	web_peer_close();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, NULL);
	unsigned int drive = 0x80;
	uint8_t bytes[100];

	answers = span_of(data, size);

	char *uris[] = { mem_string_of(span_take_field(&answers, 0)), NULL };

	web_peer_start(net);
	web_peer.answer = answer;
	settings_set("san-retries", "1");
	if (!san_hook(&drive, uris, false)) {
		struct san_disk *disk = san_find(drive);

		san_read(disk, disk->sectors * disk->sector_bytes - sizeof(bytes), bytes,
			 sizeof(bytes));
	}
	shutdown_prepare(SHUTDOWN_EXIT);
	settings_set("san-retries", "");
	web_peer_stop();
	mem_free(uris[0]);
	return net_fuzz_end(net);
}
