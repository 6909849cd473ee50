#include <ipxe/sink.h>
#include <ipxe/string.h>

int sink_write(struct sink *sink, struct span bytes)
{
	while (bytes.len) {
		uint8_t *room;
		size_t len;
		int rc = sink->reserve(sink, &room, &len);

		if (rc)
			return rc;
		len = MIN(len, bytes.len);
		if (room != bytes.data)
			memmove(room, bytes.data, len);
		span_take(&bytes, len, NULL);
		rc = sink->commit(sink, len);
		if (rc)
			return rc;
	}
	return 0;
}
